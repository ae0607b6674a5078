"""AUC and EER. Both compare only what one fitted model scored: within a fold, then averaged."""

from collections.abc import Callable

import numpy as np

from ocdata.core.arrays import Array, run_starts
from ocmodels.metrics.intervals import Resampled, effective_number
from ocmodels.metrics.predictions import Scored

ROWS_A_BLOCK = 1000

# Whether each of some rows (down) may be compared with each of some others (across).
Comparable = Callable[[Array, Array], Array]


def auc(scored: Scored, weights: Array, comparable: Comparable | None = None) -> Resampled:
    """With more than two classes, the mean of each class against the rest."""
    labels = range(scored.scores.shape[1]) if scored.scores.shape[1] > 2 else [1]
    parts = [class_auc(scored, label, weights, comparable) for label in labels]
    parts = [part for part in parts if np.isfinite(part.value)] or parts
    worth = len(parts) ** 2 / sum(1 / max(part.speakers, 1e-9) for part in parts)
    mean = np.mean([part.values for part in parts], axis=0)
    return Resampled(mean, "share", min(worth, len(np.unique(scored.speaker))), 0.5)


def class_auc(
    scored: Scored, label: int, weights: Array, comparable: Comparable | None = None
) -> Resampled:
    """Wins and contests are summed for each pair of speakers, so a resample is a matrix product."""
    is_positive = scored.y == label
    positives, down = np.unique(scored.speaker[is_positive], return_inverse=True)
    negatives, across = np.unique(scored.speaker[~is_positive], return_inverse=True)
    place = np.empty(len(scored), int)
    place[is_positive], place[~is_positive] = down, across
    wins, contests = np.zeros((2, len(positives), len(negatives)))
    score, everything = scored.scores[:, label], np.arange(len(scored))
    for fold in scored.by_fold():
        rows = everything[fold][scored.in_auc[fold]]
        ours, theirs = rows[is_positive[rows]], rows[~is_positive[rows]]
        if not len(ours) or not len(theirs):
            continue
        share = 1 / (len(ours) * len(theirs))
        for first in range(0, len(ours), ROWS_A_BLOCK):
            block = ours[first : first + ROWS_A_BLOCK]
            outcome = (np.sign(score[block, None] - score[theirs]) + 1) / 2
            counted = comparable(block, theirs) if comparable else np.ones(outcome.shape)
            row_starts, column_starts = (run_starts(place[side]) for side in (block, theirs))
            cells = np.ix_(place[block][row_starts], place[theirs][column_starts])
            for total, part in ((wins, outcome * counted), (contests, counted.astype(float))):
                if (len(row_starts), len(column_starts)) != part.shape:
                    part = np.add.reduceat(np.add.reduceat(part, column_starts, 1), row_starts, 0)
                total[cells] += share * part
    won, held = (
        ((weights[:, positives] @ m) * weights[:, negatives]).sum(axis=1) for m in (wins, contests)
    )
    sides = [effective_number(contests.sum(axis=axis)) for axis in (0, 1)]
    with np.errstate(invalid="ignore"):
        return Resampled(won / held, "share", 4 * sides[0] * sides[1] / max(sum(sides), 1))


def eer(scored: Scored, weights: Array) -> Resampled:
    """Where the ROC curve, with straight lines between its points, has equal error rates."""
    rates = []
    for fold in scored.by_fold():
        y, score = scored.y[fold], scored.scores[fold, 1]
        if scored.in_auc[fold].all() and 0 < y.sum() < len(y):
            rates.append(_crossing(*roc(y, score, weights[:, scored.speaker[fold]])))
    stacked = np.reshape(rates, (len(rates), len(weights)))
    sides = [len(np.unique(scored.speaker[scored.y == label])) for label in (0, 1)]
    with np.errstate(invalid="ignore"):
        mean = np.nansum(stacked, axis=0) / np.isfinite(stacked).sum(axis=0)
    return Resampled(mean, "share", 4 * sides[0] * sides[1] / sum(sides))


def roc(is_positive: Array, score: Array, weights: Array) -> tuple[Array, Array]:
    """False and true positive rates, (resample, threshold), starting at the origin."""
    order = np.argsort(-score, kind="stable")
    last_of_ties = np.diff(score[order], append=-np.inf) != 0
    rates = []
    for side in (is_positive[order] == 0, is_positive[order] != 0):
        reached = np.cumsum(weights[:, order] * side, axis=1)[:, last_of_ties]
        with np.errstate(invalid="ignore"):
            rates.append(np.hstack([np.zeros((len(weights), 1)), reached / reached[:, -1:]]))
    return rates[0], rates[1]


def mean_roc(scored: Scored, label: int, grid: Array) -> Array:
    """The true positive rate at each false positive rate, averaged over folds."""
    curves = []
    for fold in scored.by_fold():
        y = scored.y[fold] == label
        if scored.in_auc[fold].all() and 0 < y.sum() < len(y):
            false, true = roc(y, scored.scores[fold, label], np.ones((1, len(y))))
            curves.append(np.interp(grid, false[0], true[0]))
    return np.asarray(np.mean(curves, axis=0)) if curves else np.full(len(grid), np.nan)


def _crossing(false: Array, true: Array) -> Array:
    gap, each = false + true - 1, np.arange(len(false))
    after = np.maximum((gap >= 0).argmax(axis=1), 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        along = gap[each, after - 1] / (gap[each, after - 1] - gap[each, after])
    return np.asarray(
        false[each, after - 1] + along * (false[each, after] - false[each, after - 1])
    )
