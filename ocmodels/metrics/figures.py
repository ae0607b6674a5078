"""Every figure of a run, under each resample of its speakers."""

import numpy as np

from ocdata.core.arrays import Array
from ocmodels.metrics.intervals import Estimate, Resampled, Resampling
from ocmodels.metrics.predictions import Scored
from ocmodels.metrics.ranking import Comparable, auc, eer

LIMITS_OF_AGREEMENT_SDS = 1.96


def estimates(scored: Scored, resampling: Resampling) -> dict[str, Estimate]:
    compute = regression_figures if scored.is_regression else classification_figures
    found = {
        name: resampling.estimate(f) for name, f in compute(scored, resampling.weights).items()
    }
    return {name: estimate for name, estimate in found.items() if estimate}


def headline(scored: Scored, weights: Array, comparable: Comparable | None = None) -> Resampled:
    """The one figure that checks and comparisons use: AUC, or r in regression."""
    if scored.is_regression:
        return correlation(scored, scored.y, deviations(scored), weights)
    return auc(scored, weights, comparable)


def headline_name(is_regression: bool) -> str:
    return "r" if is_regression else "auc"


def chance(is_regression: bool) -> float:
    return 0.0 if is_regression else 0.5


def confusions(scored: Scored, speakers: int) -> Array:
    """(speaker, true, predicted). An item that was tested several times counts once in all."""
    rows, classes = scored.take(scored.in_counts), scored.scores.shape[1]
    table = np.zeros((speakers, classes, classes))
    np.add.at(table, (rows.speaker, rows.y, rows.predicted), 1 / np.bincount(rows.item)[rows.item])
    return table


def classification_figures(scored: Scored, weights: Array) -> dict[str, Resampled]:
    by_speaker = confusions(scored, weights.shape[1])
    table = np.tensordot(weights, by_speaker, 1)
    right, actual, called = np.einsum("rii->ri", table), table.sum(axis=2), table.sum(axis=1)
    people = (by_speaker.sum(axis=2) > 0).sum(axis=0)
    tested, present = int(by_speaker.any(axis=(1, 2)).sum()), people > 0
    balanced = present.sum() ** 2 / (1 / people[present]).sum()
    with np.errstate(invalid="ignore"):
        recall, f1 = right / actual, np.nan_to_num(2 * right / (actual + called))
        precision, accuracy = np.nan_to_num(right / called), right.sum(axis=1) / actual.sum(axis=1)
    figures = {
        "auc": auc(scored, weights),
        "uar": Resampled(recall[:, present].mean(axis=1), "share", balanced, 1 / len(people)),
        "accuracy": Resampled(accuracy, "share", tested),
    }
    if len(people) == 2:
        figures["sensitivity"] = Resampled(recall[:, 1], "share", people[1])
        figures["specificity"] = Resampled(recall[:, 0], "share", people[0])
        figures["eer"] = eer(scored, weights)
    figures["precision"] = Resampled(precision[:, present].mean(axis=1), "share", balanced)
    figures["f1"] = Resampled(f1[:, present].mean(axis=1), "share", balanced)
    return figures


def regression_figures(scored: Scored, weights: Array) -> dict[str, Resampled]:
    from scipy.stats import rankdata

    y, predicted, error = scored.y, scored.predicted, scored.predicted - scored.y
    people = len(np.unique(scored.speaker))
    moments = _means(
        scored, [y, predicted, y * y, predicted**2, y * predicted, np.abs(error), error**2], weights
    )
    mean_y, mean_p, yy, pp, yp, absolute, squared = moments
    bias = mean_p - mean_y
    reach = LIMITS_OF_AGREEMENT_SDS * np.sqrt(np.maximum(squared - bias**2, 0))
    ranks = np.zeros((2, len(scored)))
    for repeat in np.unique(scored.repeat):
        own = scored.repeat == repeat
        ranks[:, own] = rankdata([y[own], deviations(scored)[own]], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        concordance = 2 * (yp - mean_y * mean_p) / (yy + pp - 2 * mean_y * mean_p)
    return {
        "r": headline(scored, weights),
        "spearman": correlation(scored, ranks[0], ranks[1], weights),
        "mae": Resampled(absolute.mean(axis=1), "positive", people),
        "rmse": Resampled(np.sqrt(squared).mean(axis=1), "positive", people),
        "ccc": Resampled(concordance.mean(axis=1), "correlation", people),
        "bias": Resampled(bias.mean(axis=1), "signed", people),
        "agreement_low": Resampled((bias - reach).mean(axis=1), "signed", people),
        "agreement_high": Resampled((bias + reach).mean(axis=1), "signed", people),
    }


def deviations(scored: Scored) -> Array:
    """Predictions less their fold's training mean.

    Leaving out high scorers lowers that mean, so pooled predictions of a model that knows nothing
    would correlate negatively with the truth.
    """
    return np.round(scored.predicted - scored.training_mean, 9)


def correlation(scored: Scored, a: Array, b: Array, weights: Array) -> Resampled:
    """Pearson's, within each repeat and then averaged. A constant has none with anything: 0."""
    a, b = a - a.mean(), b - b.mean()
    mean_a, mean_b, aa, bb, ab = _means(scored, [a, b, a * a, b * b, a * b], weights)
    spread = np.sqrt(np.maximum(aa - mean_a**2, 0) * np.maximum(bb - mean_b**2, 0))
    r = np.where(
        spread > 1e-9 * np.sqrt(aa * bb), (ab - mean_a * mean_b) / np.maximum(spread, 1e-300), 0
    )
    return Resampled(r.clip(-1, 1).mean(axis=1), "correlation", len(np.unique(scored.speaker)), 0)


def _means(scored: Scored, columns: list[Array], weights: Array) -> Array:
    """(column, resample, repeat)"""
    repeat = np.unique(scored.repeat, return_inverse=True)[1]
    sums = np.zeros((weights.shape[1], repeat.max() + 1, len(columns) + 1))
    np.add.at(sums, (scored.speaker, repeat), np.column_stack([*columns, np.ones(len(scored))]))
    totals = np.moveaxis(np.tensordot(weights, sums, 1), 2, 0)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals[:-1] / totals[-1])
