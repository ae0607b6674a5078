import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import task_of
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from ocmodels.evaluation.metrics import all_metrics
from ocmodels.evaluation.predictions import FoldResult, Predictions
from ocmodels.evaluation.scoring import Evaluation
from ocmodels.evaluation.splits import Fold, make_folds


def evaluation_of(task, folds, scores):
    results = [FoldResult(np.asarray(own, float), np.asarray(own, float)) for own in scores]
    return Evaluation(task, folds, Predictions.of(task, folds, results), 0)


def one_fold(task, scores):
    """Everyone is tested by one model, which trained on the last speaker."""
    fold = Fold(np.arange(len(task.speakers) - 1), np.array([len(task.speakers) - 1]))
    return evaluation_of(task, [fold], [scores])


def values_of(evaluation):
    estimates = evaluation.metrics(evaluation.speakers)
    return {name: estimate.value for name, estimate in estimates.items()}


def two_columns(scores):
    return np.column_stack([1 - np.array(scores), scores])


@given(st.integers(2, 4), st.integers(0, 999))
def test_metrics_are_scikit_learns_under_any_speaker_weights(classes, seed):
    random = np.random.default_rng(seed)
    task = task_of([*range(classes)] * 4 + [0], tuple("abcd"[:classes]), recordings=2)
    scores = random.integers(1, 6, (len(task.y) - 2, classes)).astype(float)
    rows = one_fold(task, scores / scores.sum(axis=1, keepdims=True)).recordings
    weights = random.integers(1, 4, (1, len(task.speakers))).astype(float)
    ours = {name: metric.value for name, metric in all_metrics(rows, weights).items()}

    y, called, same = rows.y, rows.predicted, {"sample_weight": weights[0, rows.speaker]}
    ranked, average = (rows.scores[:, 1], "binary") if classes == 2 else (rows.scores, "macro")
    unknown = np.nan if classes == 2 else 0
    theirs = {
        "auc": metrics.roc_auc_score(y, ranked, multi_class="ovr", **same),
        "accuracy": metrics.accuracy_score(y, called, **same),
        "uar": metrics.balanced_accuracy_score(y, called, **same),
        "precision": metrics.precision_score(
            y, called, average=average, zero_division=unknown, **same
        ),
        "f1": metrics.f1_score(y, called, average=average, **same),
    }
    if classes == 2:
        recalls = metrics.recall_score(y, called, average=None, **same)
        theirs["specificity"], theirs["sensitivity"] = recalls
        false, true, _ = metrics.roc_curve(y, ranked, drop_intermediate=False, **same)
        theirs["eer"] = np.interp(0, false + true - 1, false)
        theirs["brier"] = metrics.brier_score_loss(y, ranked, **same)
    assert ours == pytest.approx(theirs, nan_ok=True)


def test_values_worked_out_on_paper():
    # A threshold of 0.55 lets one of four controls through and misses one of four patients.
    task = task_of([0, 0, 0, 0, 1, 1, 1, 1, 0])
    found = values_of(one_fold(task, two_columns([0.1, 0.2, 0.3, 0.7, 0.4, 0.6, 0.8, 0.9])))
    assert (found["eer"], found["auc"], found["accuracy"]) == (0.25, 14 / 16, 0.75)


def test_precision_and_f1_of_two_classes_are_of_the_positive_one():
    found = values_of(one_fold(task_of([0] * 3 + [1] * 9 + [0]), two_columns([0.9] * 12)))
    assert (found["precision"], found["f1"]) == pytest.approx((9 / 12, 18 / 21))


def test_probabilities_that_are_twice_too_bold_have_a_calibration_slope_of_a_half():
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.5, 2000)
    y = (random.random(2000) < expit(logits)).astype(int)
    found = values_of(one_fold(task_of([*y.tolist(), 0]), two_columns(expit(2 * logits))))
    line = LogisticRegression(C=np.inf).fit(2 * logits[:, None], y)
    assert found["calibration_slope"] == pytest.approx(line.coef_.item(), abs=1e-3)
    assert found["calibration_slope"] == pytest.approx(0.5, abs=0.05)


def test_a_speaker_is_the_mean_of_the_recordings_that_share_a_class():
    evaluation = one_fold(task_of([(0, 1, 1), 0, 1]), two_columns([0.1, 0.5, 0.9, 0.3]))
    assert evaluation.speakers.scores[:, 1] == pytest.approx([0.1, 0.7, 0.3])


def test_auc_is_taken_within_folds_and_a_perfect_score_has_a_wide_interval():
    task = task_of([0] * 5 + [1] * 5, recordings=20)
    folds = make_folds(task, "kfold", None, 1, 0)
    # Each fold's model ranks its pair rightly, on a scale of its own. Pooled, this is not 1.
    scores = [
        two_columns(0.15 * number + 0.1 * task.y[task.rows_of(fold.test)])
        for number, fold in enumerate(folds)
    ]
    evaluation = evaluation_of(task, folds, scores)
    by_speaker, by_recording = evaluation.headline(), evaluation.headline(evaluation.recordings)
    assert by_speaker.value == 1 and 0.5 < by_speaker.low < 0.7
    assert by_recording.low == pytest.approx(by_speaker.low)


def test_regression_metrics_are_scipys():
    random = np.random.default_rng(0)
    y = random.normal(20, 8, 31)
    predicted = 0.7 * y[:30] + random.normal(8, 4, 30)
    found = values_of(one_fold(task_of(y.tolist(), ()), predicted[:, None]))
    y, error = y[:30], predicted - y[:30]
    covariance = np.cov(y, predicted, ddof=0)[0, 1]
    assert found == pytest.approx(
        {
            "r": stats.pearsonr(y, predicted).statistic,
            "pearson": stats.pearsonr(y, predicted).statistic,
            "spearman": stats.spearmanr(y, predicted).statistic,
            "mae": metrics.mean_absolute_error(y, predicted),
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "ccc": 2 * covariance / (y.var() + predicted.var() + error.mean() ** 2),
            "bias": error.mean(),
            "agreement_low": error.mean() - 1.96 * error.std(),
            "agreement_high": error.mean() + 1.96 * error.std(),
        }
    )


def test_predicting_the_training_mean_has_no_fold_centred_correlation():
    task = task_of([1.0, 2, 4, 8, 16, 32], ())
    folds = make_folds(task, "speaker", None, 1, 0)
    means = [task.y[fold.train].mean(keepdims=True)[None] for fold in folds]
    found = values_of(evaluation_of(task, folds, means))
    assert (found["r"], found["pearson"]) == pytest.approx((0, -1))
