"""Whether each metric's 95 % interval holds the truth.

The truth is what the models of the first folds give, on average, on 1,000 fresh speakers. A mean
of slopes would be ruled by any model that knows nothing, so the true calibration slope is that of
all their predictions together.
"""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from benchmarks.claims.simulation import Required, Simulation
from benchmarks.claims.studies import DETECTION, SHI, Speakers, folds_of, seeded, two_groups
from ocmodels.evaluation.calibration import calibration_line
from ocmodels.evaluation.metrics import all_metrics
from ocmodels.evaluation.predictions import FoldResult, Predictions
from ocmodels.evaluation.scoring import Evaluation
from ocmodels.evaluation.splits import Fold
from ocmodels.reports.tables import METRIC_TITLES

FRESH = 500  # speakers a side
MODELS_IN_THE_TRUTH = 5
COVERS = Required(at_least=0.92)
CLASS_METRICS = (
    *("auc", "uar", "accuracy", "sensitivity", "specificity", "eer", "precision", "f1", "brier"),
    *("calibration_slope", "calibration_intercept"),
)
NUMBER_METRICS = (
    *("r", "pearson", "spearman", "mae", "rmse", "ccc", "bias", "agreement_low", "agreement_high"),
)


def claim(metric):
    return f"covers: {METRIC_TITLES.get(metric, metric.replace('_', ' '))}"


def coverage(draw, target, size, random):
    experiment = draw(size).experiment(target, random, calibrate=bool(target.classes))
    fresh = draw(FRESH)
    task, inputs = fresh.task(target), fresh.inputs(random)
    # The last speaker stands in for the training side, and is not scored.
    fresh_fold = Fold(np.arange(len(fresh.y) - 1), np.array([len(fresh.y) - 1]))

    folds, results, of_models = folds_of(experiment), [], []
    for fold in folds:
        model = experiment.fit(fold.train)
        scores = experiment.scores(model, fold.test)
        results.append(FoldResult(scores, model.probabilities(scores)))
        if len(of_models) < MODELS_IN_THE_TRUTH:
            scores = model.scores(inputs, task.rows_of(fresh_fold.test), len(target.classes))
            result = FoldResult(scores, model.probabilities(scores))
            of_models.append(Predictions.of(task, [fresh_fold], [result]).pooled(task.unit))

    evaluation = Evaluation(
        experiment.task, folds, Predictions.of(experiment.task, folds, results), 0
    )
    outcome, truths = {}, [true_metrics(speakers) for speakers in of_models]
    for metric, estimate in evaluation.metrics(evaluation.speakers).items():
        values = [truth.get(metric, np.nan) for truth in truths]
        if metric == "calibration_slope":
            values = [true_slope(of_models)]
        if np.isfinite(values).all():
            outcome[claim(metric)] = not estimate.excludes(np.mean(values))
    return outcome


def true_metrics(speakers):
    everyone = np.ones((1, speakers.speaker.max() + 1))
    metrics = all_metrics(speakers, everyone)
    if not speakers.is_regression:
        metrics |= calibration_line(speakers, 1)
    return {name: metric.value for name, metric in metrics.items()}


def true_slope(of_models):
    probabilities = np.concatenate([speakers.probabilities[:, 1:] for speakers in of_models])
    y = np.concatenate([speakers.y for speakers in of_models])
    return LogisticRegression(C=1e9).fit(logit(probabilities.clip(1e-6, 1 - 1e-6)), y).coef_.item()


def classes(size, random):
    effect, controls_a_patient = random.uniform(0, 3), random.choice([1, 3])

    def draw(patients):
        y = two_groups(patients, patients * controls_a_patient)
        return Speakers.draw(y, random).add(effect * y)

    return coverage(lambda n: draw(n if n < FRESH else n // 2), DETECTION, size, random)


def numbers(size, random):
    effect, is_skewed = random.uniform(0, 2), random.random() < 0.5

    def draw(half):
        z = random.standard_normal(2 * half)
        if is_skewed:
            z = (random.gamma(4, size=2 * half) - 4) / 2
        return Speakers.draw(25 + 10 * z, random).add(effect * z)

    return coverage(draw, SHI, size, random)


SIMULATIONS = [
    Simulation(
        "Two classes, 0 to 3 SD apart, with one or three controls a patient",
        seeded(classes),
        dict.fromkeys(map(claim, CLASS_METRICS), COVERS),
    ),
    Simulation(
        "A number, normal or skewed, with an effect of 0 to 2 SD",
        seeded(numbers),
        dict.fromkeys(map(claim, NUMBER_METRICS), COVERS),
    ),
]
