"""The layer probe, on synthetic columns with planted effects."""

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from ocmodels.estimators.layers import LayerProbeClassifier, LayerProbeRegressor, column_blocks
from ocmodels.estimators.speaker_out_ridge import SpeakerOutRidge

LAYERS, WIDTH = 6, 30
COLUMNS = {
    "feature": [f"c{number}" for number in range(LAYERS * WIDTH)],
    "layer": np.repeat(range(LAYERS), WIDTH).tolist(),
    "statistic": ["mean"] * (LAYERS * WIDTH),
}


def planted(seed, speakers, rows_each=1, effect=0.6):
    """Layer 2 follows the class. Layer 4 holds each speaker's voice, and nothing of the class."""
    random = np.random.default_rng(seed)
    groups = np.repeat(range(speakers), rows_each)
    y = groups % 2
    X = random.normal(size=(len(y), LAYERS, WIDTH))
    X[:, 2] += effect * y[:, np.newaxis]
    X[:, 4] += 5 * random.normal(size=(speakers, WIDTH))[groups]
    return X.reshape(len(y), -1).astype(np.float32), y, groups


@pytest.mark.parametrize("estimator", [LayerProbeClassifier(), LayerProbeRegressor()])
def test_scikit_learns_conventions(estimator):
    reason = "Without groups, a repeated row counts as another speaker."
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    check_estimator(estimator, expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("width", [4, 50])
def test_the_closed_form_equals_refitting_ridge_without_each_speaker(width):
    random = np.random.default_rng(0)
    speakers = random.permutation(np.repeat(range(7), [1, 1, 2, 3, 3, 4, 6]))
    weights = random.uniform(0.3, 2, 20)
    X, y = random.normal(size=(20, width)), random.normal(size=(20, 2))
    X, y = (values - np.average(values, axis=0, weights=weights) for values in (X, y))
    coefficients, left_out = SpeakerOutRidge(y, weights, speakers).fit(X, 3.0)
    np.testing.assert_allclose(coefficients, Ridge(3.0).fit(X, y, weights).coef_)
    for speaker in range(7):
        others = speakers != speaker
        expected = Ridge(3.0).fit(X[others], y[others], weights[others]).predict(X[~others])
        mean = np.average(y[others], axis=0, weights=weights[others])
        np.testing.assert_allclose(left_out[~others], expected - mean, atol=1e-10)


def test_the_weight_goes_to_the_layer_that_predicts_other_speakers():
    X, y, groups = planted(0, 30, rows_each=8)
    probe = LayerProbeClassifier().fit(X, y, groups=groups, columns=COLUMNS)
    assert dict(zip(probe.blocks_, probe.block_weights_, strict=True))["layer 2 mean"] > 0.95
    X, y, _ = planted(1, 400)
    assert roc_auc_score(y, probe.predict_proba(X)[:, 1]) > 0.97  # the best possible is 0.99


def test_recognising_a_speaker_earns_no_weight():
    weights = []
    for seed in range(20):
        X, y, groups = planted(seed, 16, rows_each=6, effect=0)
        fits = (LayerProbeRegressor().fit(X, y, None, g, COLUMNS) for g in (groups, None))
        weights.append([fit.block_weights_[4] for fit in fits])
    by_speaker, by_row = np.mean(weights, axis=0)
    assert by_speaker < 0.3 and by_row > 0.95  # an equal share is 0.17


@pytest.mark.parametrize(("effect", "low", "high"), [(0, 0.48, 0.52), (1, 0.95, 1)])
def test_four_training_speakers_a_side(effect, low, high):
    found = []
    for seed in range(40):
        X, y, groups = planted(seed, 108, effect=effect)
        probe = LayerProbeClassifier().fit(X[:8], y[:8], groups=groups[:8], columns=COLUMNS)
        found.append(roc_auc_score(y[8:], probe.predict_proba(X[8:])[:, 1]))
    assert low < np.mean(found) <= high


@pytest.mark.parametrize("speakers", [1, 2, 3])
def test_too_few_speakers_to_compare_layers_give_equal_weights(speakers):
    X, _, groups = planted(0, speakers, rows_each=2)
    probe = LayerProbeRegressor().fit(X, np.arange(len(X)), groups=groups, columns=COLUMNS)
    np.testing.assert_allclose(probe.block_weights_, 1 / LAYERS)
    assert np.isfinite(probe.predict(X)).all()


def test_more_rows_of_the_same_speakers_are_no_more_evidence():
    X, y, groups = planted(0, 12)
    once = LayerProbeRegressor().fit(X, y, groups=groups, columns=COLUMNS)
    rows = np.tile(groups, 5)  # more rows than a block has columns, so solved the other way
    often = LayerProbeRegressor().fit(X[rows], y[rows], groups=rows, columns=COLUMNS)
    np.testing.assert_allclose(often.predict(X), once.predict(X), atol=1e-4)


def test_a_joined_feature_counts_as_much_as_all_the_layers_together():
    X, y, _ = planted(0, 30)
    same = np.tile(X[:, 2 * WIDTH : 3 * WIDTH], LAYERS)
    columns = COLUMNS | {"source": ["embedding"] * (5 * WIDTH) + ["voice"] * WIDTH}
    probe = LayerProbeRegressor().fit(same, y, columns=columns)
    np.testing.assert_allclose(probe.block_weights_, [0.1] * 5 + [0.5], atol=1e-4)


def test_three_classes():
    X, _, _ = planted(0, 150, effect=0)
    y = np.arange(150) % 3
    for label in range(3):
        X[y == label, 10 * label : 10 * label + 10] += 1.5
    names = np.array(["mild", "none", "severe"])[y]
    probe = LayerProbeClassifier().fit(X[:60], names[:60], columns=COLUMNS)
    assert probe.score(X[60:], names[60:]) > 0.9


def test_missing_and_constant_columns_say_nothing():
    X, y, _ = planted(0, 40)
    X[:, :WIDTH], X[:, WIDTH], X[::3, WIDTH + 1] = 0.1, np.nan, np.nan
    probe = LayerProbeRegressor().fit(X, y, columns=COLUMNS)
    assert probe.block_weights_[0] < 0.01
    changed = X.copy()
    changed[:, : WIDTH + 1] = 1000
    changed[::3, WIDTH + 1] = np.nanmean(X[:, WIDTH + 1])
    np.testing.assert_allclose(probe.predict(changed), probe.predict(X), atol=1e-6)


def test_joined_features_and_unlabelled_columns_are_blocks_of_their_own():
    columns = {
        "feature": list("abcdef"),
        "source": ["embedding"] * 3 + ["mfcc"] * 2 + ["voice"],
        "layer": [0.0, 0.0, 1.0, np.nan, np.nan, np.nan],
        "statistic": ["mean", "sd", "mean", "mean", "sd", ""],
    }
    assert {name: block.tolist() for name, block in column_blocks(columns, 7).items()} == {
        "embedding layer 0 mean": [0],
        "embedding layer 0 sd": [1],
        "embedding layer 1 mean": [2],
        "mfcc": [3, 4],
        "voice": [5],
        "other columns": [6],
    }


def test_a_fitted_probe_survives_skops():
    X, y, groups = planted(0, 20)
    probe = LayerProbeClassifier().fit(X, y, groups=groups, columns=COLUMNS)
    trusted = ["ocmodels.estimators.layers.LayerProbeClassifier"]
    loaded = skops.io.loads(skops.io.dumps(probe), trusted=trusted)
    np.testing.assert_array_equal(loaded.predict_proba(X), probe.predict_proba(X))
