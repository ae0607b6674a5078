"""Runs side by side: paired differences, what new data changed, and the price of picking."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import ocdata
from ocdata.core.arrays import Array
from ocdata.core.errors import OcError, UsageError
from ocdata.core.json_values import to_json
from ocmodels.metrics.figures import headline
from ocmodels.metrics.intervals import Resampled, Resampling
from ocmodels.notices import SYNTHETIC
from ocmodels.training.run import Run

ALPHA = 0.05
MIN_SHARED_SPEAKERS = 4


def compare(runs: Sequence[Run]) -> dict[str, Any]:
    """Each run against the first, on the speakers that they both tested."""
    runs = list({run.name: run for run in runs}.values())
    if len(runs) < 2:
        raise UsageError("Name two different runs or more. oc runs lists them.")
    first = runs[0]
    for run in runs:
        if (run.task.column, run.task.classes) != (first.task.column, first.task.classes):
            raise OcError(
                f"{first.name} and {run.name} predict different things, so they cannot be compared."
            )
    # The intervals hold together: each is widened for the number of comparisons.
    pairs = [_pair(first, run, ALPHA / (len(runs) - 1)) for run in runs[1:]]
    summaries = [run.summary() | {"speakers": len(_tested(run))} for run in runs]
    return dict(
        to_json(
            {
                "metric": first.headline[0],
                "runs": summaries,
                "differences": pairs,
                "best": _best(runs),
                "notes": [SYNTHETIC] * any(run.is_synthetic for run in runs),
            }
        )
    )


def _pair(first: Run, other: Run, alpha: float) -> dict[str, Any]:
    shared = _tested(first) & _tested(other)
    found: dict[str, Any] = {
        "run": other.name,
        "against": first.name,
        "shared_speakers": len(shared),
        "difference": None,
    }
    if len(shared) >= MIN_SHARED_SPEAKERS:
        resampling = _resampling([first, other])
        figures = [_figure(run, first, resampling.weights, shared) for run in (other, first)]
        found["difference"] = resampling.difference(figures[0], figures[1], alpha)
        found["on_shared"] = [resampling.estimate(figure) for figure in reversed(figures)]
    old, new = first.versions[0], other.versions[0]
    if old.fingerprint != new.fingerprint:
        changes = ocdata.diff_datasets(old, new)
        added = _tested(other) - _tested(first)
        found["data"] = {
            name: len(value) if isinstance(value, list) else value
            for name, value in changes.items()
        }
        figure = _figure(other, other, other.resampling.weights, added) if len(added) > 2 else None
        found["on_new_speakers"] = figure and other.resampling.estimate(figure)
        found["only_data_differs"] = all(
            first.settings[n] == other.settings[n] for n in ("options", "feature_keys")
        )
    return found


def _best(runs: Sequence[Run]) -> dict[str, Any] | None:
    """Pick the winner on each resample, and score it on the speakers whom that resample left out.

    This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018).
    """
    shared = set.intersection(*map(_tested, runs))
    if len(shared) < MIN_SHARED_SPEAKERS:
        return None
    resampling = _resampling(runs)
    drawn = [_figure(run, runs[0], resampling.weights, shared) for run in runs]
    inside = np.array([figure.values for figure in drawn])
    outside = np.array(
        [_figure(run, runs[0], (resampling.weights == 0) * 1.0, shared).values for run in runs]
    )
    if np.isnan(inside[:, 0]).any():
        return None
    winner, picked = int(inside[:, 0].argmax()), np.nan_to_num(inside, nan=-np.inf).argmax(axis=0)
    each = np.arange(len(picked))
    # Measured against the mean of the runs, so that the small left-out samples' own bias cancels.
    usable = np.isfinite(outside).all(axis=0)
    edge = (outside[picked, each] - outside.mean(axis=0))[usable]
    value = min(float(inside[:, 0].mean() + (edge.mean() if len(edge) else 0)), drawn[winner].value)
    corrected = replace(drawn[winner], values=drawn[winner].values - drawn[winner].value + value)
    alpha = ALPHA / (len(runs) * (len(runs) - 1) / 2)  # any run could have won
    leads = [
        resampling.difference(drawn[winner], f, alpha) for n, f in enumerate(drawn) if n != winner
    ]
    return {
        "run": runs[winner].name,
        "speakers": len(shared),
        "figure": resampling.estimate(drawn[winner]),
        "corrected": resampling.estimate(corrected),
        "is_clearly_best": all(lead and lead.low > 0 for lead in leads),
    }


def _tested(run: Run) -> set[str]:
    return {run.task.speakers[speaker] for speaker in np.unique(run.speakers.speaker)}


def _resampling(runs: Sequence[Run]) -> Resampling:
    """The first run's resamples serve all, which is what pairs the figures."""
    return Resampling(runs[0].resampling.weights, max(run.resampling.inflation for run in runs))


def _figure(run: Run, owner: Run, weights: Array, speakers: set[str]) -> Resampled:
    """A run's figure on some speakers, under weights that are in the order of `owner`'s."""
    place = {name: number for number, name in enumerate(owner.task.speakers)}
    is_wanted = np.array([name in speakers for name in run.task.speakers])
    own = weights[:, [place.get(name, 0) for name in run.task.speakers]]
    return headline(run.speakers.take(is_wanted[run.speakers.speaker]), own)
