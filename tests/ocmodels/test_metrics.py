import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import task_of
from scipy import stats
from sklearn import metrics
from support import load_script

from ocmodels.metrics.figures import classification_figures, estimates
from ocmodels.metrics.intervals import Resampling
from ocmodels.metrics.predictions import scored_recordings
from ocmodels.metrics.predictions import tested_rows as rows_of
from ocmodels.splits import Fold, make_folds


def one_fold(task, scores):
    """Everyone is tested by one model, which trained on the last speaker."""
    fold = Fold(np.arange(len(task.speakers) - 1), np.array([len(task.speakers) - 1]))
    scored = scored_recordings(task, [fold], [np.asarray(scores, float)])
    return scored, Resampling.of(task, [fold], 0)


def two_columns(scores):
    return np.column_stack([1 - np.array(scores), scores])


@given(st.integers(2, 4), st.integers(0, 999))
def test_figures_are_scikit_learns_under_any_speaker_weights(classes, seed):
    random = np.random.default_rng(seed)
    task = task_of([*range(classes)] * 4 + [0], tuple("abcd"[:classes]), recordings=2)
    scores = random.integers(1, 6, (len(task.y) - 2, classes)).astype(float)
    scored, _ = one_fold(task, scores / scores.sum(axis=1, keepdims=True))
    weights = random.integers(1, 4, (1, len(task.speakers))).astype(float)
    ours = {name: figure.value for name, figure in classification_figures(scored, weights).items()}
    y, called, same = scored.y, scored.predicted, {"sample_weight": weights[0, scored.speaker]}
    ranked = scored.scores[:, 1] if classes == 2 else scored.scores
    theirs = {
        "auc": metrics.roc_auc_score(y, ranked, multi_class="ovr", **same),
        "accuracy": metrics.accuracy_score(y, called, **same),
        "uar": metrics.balanced_accuracy_score(y, called, **same),
        "precision": metrics.precision_score(y, called, average="macro", zero_division=0, **same),
        "f1": metrics.f1_score(y, called, average="macro", **same),
    }
    if classes == 2:
        theirs["specificity"], theirs["sensitivity"] = metrics.recall_score(
            y, called, average=None, **same
        )
        false, true, _ = metrics.roc_curve(y, ranked, drop_intermediate=False, **same)
        theirs["eer"] = np.interp(0, false + true - 1, false)
    assert ours == pytest.approx(theirs)


def test_values_worked_out_on_paper():
    # A threshold of 0.55 lets one of four controls through and misses one of four patients.
    scored, resampling = one_fold(
        task_of([0, 0, 0, 0, 1, 1, 1, 1, 0]), two_columns([0.1, 0.2, 0.3, 0.7, 0.4, 0.6, 0.8, 0.9])
    )
    found = estimates(scored, resampling)
    assert (found["eer"].value, found["auc"].value, found["accuracy"].value) == (
        0.25,
        14 / 16,
        0.75,
    )


def test_a_speaker_is_the_mean_of_the_recordings_that_share_a_class():
    task = task_of([(0, 1, 1), 0, 1], recordings=1)
    scored, _ = one_fold(task, two_columns([0.1, 0.5, 0.9, 0.3]))
    assert scored.pooled(task.unit).scores[:, 1] == pytest.approx([0.1, 0.7, 0.3])


def test_auc_is_taken_within_folds_and_a_perfect_score_has_a_wide_interval():
    task = task_of([0] * 5 + [1] * 5, recordings=20)
    folds = make_folds(task, "kfold", None, 1, 0)
    # Each fold's model ranks its pair rightly, on a scale of its own. Pooled, this is not 1.
    scores = [
        two_columns(0.15 * n + 0.1 * task.y[rows_of(task, fold)]) for n, fold in enumerate(folds)
    ]
    scored, resampling = scored_recordings(task, folds, scores), Resampling.of(task, folds, 0)
    by_recording, by_speaker = (
        estimates(rows, resampling)["auc"] for rows in (scored, scored.pooled(task.unit))
    )
    assert by_speaker.value == 1 and 0.5 < by_speaker.low < 0.7
    assert by_recording.low == pytest.approx(by_speaker.low)


def test_regression_figures_are_scipys():
    random = np.random.default_rng(0)
    y = random.normal(20, 8, 31)
    predicted = 0.7 * y[:30] + random.normal(8, 4, 30)
    found = estimates(*one_fold(task_of(y.tolist(), ()), predicted[:, None]))
    y, error = y[:30], predicted - y[:30]
    concordance = (
        2 * np.cov(y, predicted, ddof=0)[0, 1] / (y.var() + predicted.var() + error.mean() ** 2)
    )
    assert {name: figure.value for name, figure in found.items()} == pytest.approx(
        {
            "r": stats.pearsonr(y, predicted).statistic,
            "spearman": stats.spearmanr(y, predicted).statistic,
            "mae": metrics.mean_absolute_error(y, predicted),
            "rmse": metrics.root_mean_squared_error(y, predicted),
            "ccc": concordance,
            "bias": error.mean(),
            "agreement_low": error.mean() - 1.96 * error.std(),
            "agreement_high": error.mean() + 1.96 * error.std(),
        }
    )
    assert all(figure.low < figure.value < figure.high for figure in found.values())


def test_predicting_the_training_mean_correlates_with_nothing():
    task = task_of([1.0, 2, 4, 8, 16, 32], ())
    folds = make_folds(task, "speaker", None, 1, 0)
    scored = scored_recordings(
        task, folds, [task.y[fold.train].mean(keepdims=True)[None] for fold in folds]
    )
    assert stats.pearsonr(scored.y, scored.predicted).statistic == pytest.approx(-1)
    assert estimates(scored, Resampling.of(task, folds, 0))["r"].value == 0


def test_intervals_and_claims_hold_in_a_small_simulation():
    simulate = load_script("simulate_intervals").simulate
    none, strong = simulate(10, "none", 40), simulate(30, "strong", 10)
    assert none["estimate"] == pytest.approx(0.5, abs=0.1)
    assert min(none["covered"], strong["covered"], strong["claimed"]) >= 0.9
    assert max(none["claimed"], none["confound"]) <= 0.1
