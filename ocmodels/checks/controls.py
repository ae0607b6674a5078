"""The controls of a run: its baselines, what the model adds to them, and its strata."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ocdata.core.arrays import Array
from ocmodels.checks.baselines import (
    DESCRIPTIONS,
    Unchecked,
    baseline_values,
    corrected_p_values,
    predict_from,
)
from ocmodels.metrics.figures import chance, correlation, deviations, headline, regression_figures
from ocmodels.metrics.intervals import Estimate, Resampled, Resampling
from ocmodels.metrics.predictions import Scored
from ocmodels.splits import Fold
from ocmodels.tasks import Task

ALPHA = 0.05
SMALLEST_EFFECT = 0.05  # in AUC over chance; twice this in r
ALIKE_SDS = 0.25  # two speakers are alike if the baselines score them this close
SPEAKERS_FOR_THREE_AGE_BANDS = 30


@dataclass(frozen=True)
class Baseline:
    name: str
    description: str
    figure: Estimate | None = None
    p: float | None = None  # corrected for the number of baselines
    is_confound: bool = False
    unchecked: str | None = None
    is_constant: bool = False


@dataclass(frozen=True)
class Stratum:
    name: str
    speakers: int
    figure: Estimate | None


@dataclass
class Controls:
    baselines: list[Baseline]
    together: Estimate | None = None  # all baselines in one model
    gain: Estimate | None = None  # the model's figure less that of `together`
    beyond: Estimate | None = None  # the model's figure once the baselines are held equal
    mean_mae: Estimate | None = None  # of predicting the training mean, in regression
    mae_gain: Estimate | None = None
    strata: list[Stratum] = field(default_factory=list)


def run_controls(
    task: Task,
    folds: Sequence[Fold],
    units: Scored,
    resampling: Resampling,
    pauses: Array | None,
    seed: int,
) -> Controls:
    weights, values = resampling.weights, baseline_values(task, pauses)
    usable = {name: part for name, part in values.items() if not isinstance(part, Unchecked)}
    p_values = corrected_p_values(usable, task, seed)
    floor = chance(task.is_regression) + SMALLEST_EFFECT * (1 + task.is_regression)
    controls = Controls([], strata=list(_strata(task, units, resampling)))
    for name, part in values.items():
        baseline = Baseline(name, DESCRIPTIONS[name])
        if isinstance(part, Unchecked):
            baseline = replace(baseline, unchecked=part.reason, is_constant=part.is_constant)
        else:
            figure = resampling.estimate(
                headline(predict_from([part], task, folds, units), weights)
            )
            is_confound = bool(figure and figure.value >= floor and p_values[name] <= ALPHA)
            baseline = replace(baseline, figure=figure, p=p_values[name], is_confound=is_confound)
        controls.baselines.append(baseline)
    if usable:
        together = predict_from(list(usable.values()), task, folds, units)
        joint = headline(together, weights)
        controls.together = resampling.estimate(joint)
        controls.gain = resampling.difference(headline(units, weights), joint)
        controls.beyond = resampling.estimate(_held_equal(units, together, weights))
    if task.is_regression:
        the_mean = replace(units, scores=units.training_mean[:, None])
        blind, own = (regression_figures(rows, weights)["mae"] for rows in (the_mean, units))
        controls.mean_mae = resampling.estimate(blind)
        controls.mae_gain = resampling.difference(blind, own)
    return controls


def _held_equal(units: Scored, baseline: Scored, weights: Array) -> Resampled:
    """AUC over the pairs that the baselines cannot tell apart, or the partial correlation."""
    if units.is_regression:
        design = np.column_stack([np.ones(len(units)), deviations(baseline)])
        both = np.column_stack([units.y, deviations(units)])
        rest = both - design @ np.linalg.lstsq(design, both)[0]
        partial = correlation(units, rest[:, 0], rest[:, 1], weights)
        return replace(partial, speakers=partial.speakers - 1)
    scores = baseline.scores[:, int(baseline.scores.shape[1] == 2) :]
    reach = ALIKE_SDS * np.sqrt(scores.var(axis=0).sum() * scores.shape[1])
    return headline(
        units, weights, lambda a, b: np.linalg.norm(scores[a, None] - scores[b], axis=2) <= reach
    )


def _strata(task: Task, units: Scored, resampling: Resampling) -> Iterator[Stratum]:
    people = task.table.groupby(task.unit).agg({"sex": "first", "age": "mean"})
    members: dict[str, pd.Series] = {}
    if people["sex"].nunique() > 1 and task.column != "sex":
        members = {"women": people["sex"] == "F", "men": people["sex"] == "M"}
    if people["age"].nunique() > 3 and task.column != "age":
        bands = 3 if len(task.speakers) >= SPEAKERS_FOR_THREE_AGE_BANDS else 2
        band = pd.qcut(people["age"], bands, labels=False, duplicates="drop")
        for _, ages in people["age"].groupby(band):
            members[f"age {ages.min():.0f} to {ages.max():.0f}"] = people["age"].between(
                ages.min(), ages.max()
            )
    for name, is_member in members.items():
        rows = units.take(is_member.to_numpy(bool)[units.item])
        speakers = len(np.unique(rows.speaker))
        figure = resampling.estimate(headline(rows, resampling.weights)) if speakers > 2 else None
        yield Stratum(name, speakers, figure)
