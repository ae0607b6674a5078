"""Predicting the label from everything but the speech, on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ocdata.core.arrays import Array
from ocmodels.metrics.predictions import Scored
from ocmodels.runners.scaling import Scaler
from ocmodels.splits import Fold
from ocmodels.tasks import Task

# Each baseline's columns of the manifest, and its description.
FACTS = {
    "age": (("age",), "age"),
    "sex": (("sex",), "sex"),
    "site": (("site", "room", "recorder", "microphone"), "the site or equipment"),
    "rate": (("rate", "format", "channels", "bandwidth"), "the sampling rate and format"),
    "duration": (("duration",), "the duration"),
    "level": (("level",), "the recording level"),
    "noise_floor": (("noise_floor",), "the noise floor"),
    "stimulus": (("stimulus", "source"), "which texts were read"),
}
DESCRIPTIONS = {name: text for name, (_, text) in FACTS.items()} | {
    "pauses": "the sound of the pauses"
}
AS_CATEGORIES = ("rate", "channels", "site", "room", "recorder", "microphone")
MAX_CATEGORIES = 300
OUTLIER_SDS = 4.0
PENALTY = 1.0
PERMUTATIONS = 2000


@dataclass(frozen=True)
class Unchecked:
    reason: str
    is_constant: bool = False  # then it cannot be a confound, and nothing is missed


def baseline_values(task: Task, pauses: Array | None) -> dict[str, Array | Unchecked]:
    """Each baseline's (unit, column) values, with NaN where unknown, or why there are none."""
    found: dict[str, Array | Unchecked] = {}
    for name, (columns, _) in FACTS.items():
        present = [c for c in columns if c in task.table and task.table[c].notna().any()]
        if task.column in columns:
            found[name] = Unchecked("it is what the model predicts", is_constant=True)
        elif name == "noise_floor" and not has_pauses(task):
            found[name] = Unchecked("a noise floor needs real pauses, and there are too few")
        elif not present:
            found[name] = Unchecked("it is unknown")
        else:
            values = _per_unit(task, np.hstack([_numbers(task, column) for column in present]))
            if isinstance(values, Unchecked) and values.is_constant and _differs(task, present):
                values = replace(values, reason="what speakers share of it is the same for all")
            found[name] = values
    found["pauses"] = (
        Unchecked("there are too few pauses") if pauses is None else _per_unit(task, pauses)
    )
    return found


def has_pauses(task: Task) -> bool:
    """Whether at least half of the speakers of every class pause somewhere."""
    pausing = pd.Series(task.table["noise_floor"].notna().to_numpy()).groupby(task.unit).any()
    classes = np.zeros(len(pausing)) if task.is_regression else unit_labels(task)
    return bool(pausing.groupby(classes).mean().min() >= 0.5)


def unit_labels(task: Task) -> Array:
    means = np.bincount(task.unit, task.y) / np.bincount(task.unit)
    return means if task.is_regression else np.rint(means).astype(int)


def unit_speakers(task: Task) -> Array:
    return np.asarray(task.speaker[np.unique(task.unit, return_index=True)[1]])


def predict_from(
    values: Sequence[Array], task: Task, folds: Sequence[Fold], like: Scored
) -> Scored:
    """Ridge regression on these values, scored for the same units and folds as `like`.

    It is solved here, as scikit-learn's overhead on hundreds of tiny fits would show in each run.
    """
    x, labels, speaker = np.hstack(values), unit_labels(task), unit_speakers(task)
    # Each baseline weighs the same, however many columns it has.
    size = np.concatenate([np.full(part.shape[1], np.sqrt(part.shape[1])) for part in values])
    targets = labels[:, None] if task.is_regression else np.eye(len(task.classes))[labels]
    scores = np.empty_like(like.scores)
    for rows in like.by_fold():
        train = np.isin(speaker, folds[like.fold[rows.start]].train)
        z = _standardised(x, train) / size
        weights = (
            np.ones(train.sum())
            if task.is_regression
            else 1 / np.bincount(labels[train])[labels[train]]
        )
        weights *= len(weights) / weights.sum()
        z -= np.average(z[train], axis=0, weights=weights)
        mean = np.average(targets[train], axis=0, weights=weights)
        weighted = z[train].T * weights
        slopes = np.linalg.solve(
            weighted @ z[train] + PENALTY * np.eye(z.shape[1]), weighted @ (targets[train] - mean)
        )
        scores[rows] = np.round(z[like.item[rows]] @ slopes + mean, 10)
    return replace(like, scores=scores)


def corrected_p_values(values: Mapping[str, Array], task: Task, seed: int) -> dict[str, float]:
    """How often chance ties any of the baselines to the label as strongly as each one is tied.

    Labels move between speakers, and within a speaker whose label changes they are mirrored.
    Taking each permutation's strongest baseline corrects for their number (Westfall and Young).
    """
    if not values:
        return {}
    random, speaker, labels = np.random.default_rng(seed), unit_speakers(task), unit_labels(task)
    targets = labels[:, None] if task.is_regression else np.eye(len(task.classes))[labels]
    everyone = np.ones(len(labels), bool)
    targets = _standardised(targets[:, int(len(task.classes) == 2) :].astype(float), everyone)
    x = _standardised(np.hstack(list(values.values())), everyone)
    share = 1 / np.bincount(speaker)[speaker, None]

    def by_speaker(rows: Array) -> Array:
        means = np.zeros((len(task.speakers), rows.shape[1]))
        np.add.at(means, speaker, rows * share)
        return means

    orders = np.tile(np.arange(len(task.speakers)), (PERMUTATIONS + 1, 1))
    orders[1:] = random.permuted(orders[1:], axis=1)
    signs = random.choice([-1.0, 1.0], orders.shape)
    signs[0] = 1
    x_between, y_between = by_speaker(x), by_speaker(targets)
    ties = np.zeros((PERMUTATIONS + 1, x.shape[1]))
    for target, between in zip(targets.T, y_between.T, strict=True):
        within = by_speaker((x - x_between[speaker]) * (target - between[speaker])[:, None])
        tie = (between - between.mean())[orders] @ x_between + signs @ within
        ties = np.maximum(ties, np.abs(tie) / np.maximum(np.sqrt(np.mean(tie**2, axis=0)), 1e-9))
    starts = np.cumsum([0, *(part.shape[1] for part in values.values())])[:-1]
    strength = np.maximum.reduceat(ties, starts, axis=1)
    strength /= np.maximum(np.quantile(strength, 0.95, axis=0), 1e-9)
    as_strong = strength.max(axis=1, keepdims=True) >= strength[0] - 1e-9
    return dict(zip(values, as_strong.mean(axis=0).tolist(), strict=True))


def _numbers(task: Task, column: str) -> Array:
    cells = task.table[column]
    if pd.api.types.is_numeric_dtype(cells) and column not in AS_CATEGORIES:
        return cells.to_numpy(float, na_value=np.nan)[:, None]
    # A value that one speaker alone has cannot tell anything about another.
    speakers = pd.Series(task.speaker).groupby(cells.to_numpy(object)).nunique()
    shared = (
        speakers[speakers > 1].sort_values(ascending=False, kind="stable").index[:MAX_CATEGORIES]
    )
    codes = shared.get_indexer(pd.Index(cells.to_numpy(object), dtype=object))
    indicators: Array = (codes[:, None] == np.arange(len(shared))).astype(np.float32)
    indicators[cells.isna().to_numpy()] = np.nan
    return indicators


def _differs(task: Task, columns: Sequence[str]) -> bool:
    """Whether some speaker lacks a value that another has."""
    having = (task.table.groupby(column)["speaker"].nunique() for column in columns)
    return any((speakers < len(task.speakers)).any() for speakers in having)


def _per_unit(task: Task, values: Array) -> Array | Unchecked:
    means = pd.DataFrame(values).groupby(task.unit).mean().to_numpy(float)
    if not means.shape[1]:
        return Unchecked("no two speakers share a value")
    known = np.isfinite(means).any(axis=1)
    classes = np.zeros(len(means), int) if task.is_regression else unit_labels(task)
    if np.bincount(classes[known], minlength=classes.max() + 1).min() < 2:
        return Unchecked("it is known for too few speakers of a class")
    varies = np.fmax.reduce(means, axis=0) - np.fmin.reduce(means, axis=0) > 1e-6
    return (
        means[:, varies] if varies.any() else Unchecked("it is the same for all", is_constant=True)
    )


def _standardised(x: Array, train: Array) -> Array:
    """By the training rows. What is unknown becomes their mean."""
    scaled = Scaler.fit(x[train], standardise=True)(x)
    return scaled[:, : x.shape[1]].clip(-OUTLIER_SDS, OUTLIER_SDS)
