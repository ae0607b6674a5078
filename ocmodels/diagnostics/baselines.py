"""Confound baselines: predicting the label from a covariate alone, on the model's own folds."""

from dataclasses import replace

import numpy as np

from ocdata import Array
from ocmodels.diagnostics.covariates import label_columns, standardised
from ocmodels.evaluation.predictions import Predictions, training_means
from ocmodels.evaluation.scoring import Evaluation
from ocmodels.evaluation.task import balancing_weights

PENALTY = 1.0


def baseline_predictions(values: Array, evaluation: Evaluation) -> Predictions:
    """Ridge regression on a covariate's (unit, column) values.

    It is solved here, as scikit-learn's overhead on hundreds of tiny fits would show in each run.
    """
    task, tested = evaluation.task, evaluation.speakers
    targets, scores = label_columns(task), np.zeros_like(tested.scores)
    for rows in tested.by_fold():
        train = np.isin(task.unit_speaker, evaluation.folds[tested.fold[rows.start]].train)
        if not train.any():
            continue
        weights = balancing_weights(
            task.unit_speaker[train], task.unit_y[train] if task.classes else None
        )
        x = standardised(values, train) / np.sqrt(values.shape[1])
        x -= np.average(x[train], axis=0, weights=weights)
        mean = np.average(targets[train], axis=0, weights=weights)
        weighted = x[train].T * weights
        gram = weighted @ x[train] + PENALTY * np.eye(x.shape[1])
        slopes = np.linalg.solve(gram, weighted @ (targets[train] - mean))
        scores[rows] = np.round(x[tested.item[rows]] @ slopes + mean, 10)
    return replace(mean_predictions(evaluation), scores=scores)


def mean_predictions(evaluation: Evaluation) -> Predictions:
    """Always predicting the mean of the fold's training speakers."""
    means = training_means(evaluation.task, evaluation.folds)[evaluation.speakers.fold]
    return replace(evaluation.speakers, scores=means[:, None], training_mean=means)
