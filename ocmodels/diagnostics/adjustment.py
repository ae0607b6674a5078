"""The model's metric, adjusted for covariates.

The part of each score that splines of the covariates explain is taken out. For classes, the splines
are fitted within the classes, as in an analysis of covariance, so that they take no true effect.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import fdtrc
from sklearn.preprocessing import SplineTransformer

from ocdata import Array
from ocmodels.diagnostics.balance import corrected_p_values
from ocmodels.diagnostics.covariates import is_quantity, label_columns, standardised
from ocmodels.evaluation.intervals import ALPHA, Estimate
from ocmodels.evaluation.metrics import correlation
from ocmodels.evaluation.ranking import auc
from ocmodels.evaluation.scoring import Evaluation
from ocmodels.evaluation.task import Task

UNITS_FOR_CUBIC_SPLINES = 60
MAX_VARIANCE_INFLATION = 10  # past this, the classes hardly overlap in the covariates
MIN_RESIDUAL_DEGREES = 4


def adjusted_metric(
    evaluation: Evaluation, confounds: Sequence[Array], others: Sequence[Array]
) -> Estimate | None:
    """The adjusted AUC or the partial correlation. None if too few speakers are alike.

    A speaker for whom one of the `confounds` is unknown is left out. The `others` are imputed.
    """
    task, rows, bootstrap = evaluation.task, evaluation.speakers, evaluation.bootstrap
    is_known = np.all([np.isfinite(values).any(axis=1) for values in confounds], axis=0)
    rows = rows.take(is_known[rows.item])
    if not len(rows):
        return None
    design = spline_design([*confounds, *others])
    n_parameters = int(np.linalg.matrix_rank(design[np.unique(rows.item)]))
    if rows.n_speakers - n_parameters < MIN_RESIDUAL_DEGREES:
        return None

    if task.is_regression:
        y, predicted = _residuals(np.c_[rows.y, rows.centred], design[rows.item]).T
        partial = correlation(rows, y, predicted, bootstrap.weights)
        return bootstrap.estimate(replace(partial, n_speakers=rows.n_speakers - n_parameters + 1))

    if len(np.unique(task.unit_y[is_known])) < len(task.classes):
        return None
    labels, design = label_columns(task)[rows.item], design[rows.item]
    # The better the covariates predict the class, the less certain the adjustment is.
    variance_inflation = np.max(
        labels.var(axis=0) / _residuals(labels, design).var(axis=0).clip(1e-9)
    )
    if variance_inflation > MAX_VARIANCE_INFLATION:
        return None
    slopes = np.linalg.lstsq(np.hstack([design, labels[:, 1:]]), rows.scores)[0][: design.shape[1]]
    rows = replace(rows, scores=rows.scores - design @ slopes)
    bootstrap = replace(bootstrap, inflation=bootstrap.inflation + variance_inflation - 1)
    return bootstrap.estimate(auc(rows, bootstrap.weights))


def is_explained_by(proxy: Array, confounds: Sequence[Array], task: Task, seed: int) -> bool:
    """Whether a proxy goes with the label only because it follows the confounds.

    That takes evidence both ways: within the classes it follows them, and given them its link
    with the label is gone.
    """
    design, proxy = spline_design(confounds), standardised(proxy)
    labels = np.c_[np.ones(len(proxy)), label_columns(task)]
    both = np.hstack([labels, design])
    rank, rank_of_both = np.linalg.matrix_rank(labels), np.linalg.matrix_rank(both)
    degrees = len(task.speakers) - rank_of_both
    if degrees < MIN_RESIDUAL_DEGREES or rank_of_both == rank:
        return False
    summary = proxy @ np.sign(proxy.T @ standardised(labels[:, -1:]))
    without, given = (np.square(_residuals(summary, part)).sum() for part in (labels, both))
    f = (without - given) / (rank_of_both - rank) / max(given / degrees, 1e-12)
    follows = fdtrc(rank_of_both - rank, degrees, f) < ALPHA / 5
    remaining = corrected_p_values({"proxy": _residuals(proxy, design)}, task, seed)["proxy"]
    return bool(follows and remaining > ALPHA)


def spline_design(covariates: Sequence[Array]) -> Array:
    """(unit, column), with a constant. A quantity gets a spline; categories stay as they are."""
    parts = [np.ones((len(covariates[0]), 1))]
    for values in covariates:
        for column in values.T[:, :, None]:
            if values.shape[1] <= 4 and is_quantity(column):
                degree = 3 if len(column) >= UNITS_FOR_CUBIC_SPLINES else 2
                # More speakers can show a smaller bias, so the spline must bend more.
                n_knots = max(degree + 1, int(len(column) ** (1 / 3)))
                spline = SplineTransformer(n_knots, degree, knots="quantile", include_bias=False)
                parts.append(spline.fit_transform(standardised(column)))
            else:
                parts.append(standardised(column))
    return np.hstack(parts)


def _residuals(values: Array, design: Array) -> Array:
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])
