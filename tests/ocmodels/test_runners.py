"""What every registered runner must do. A new one is picked up from the registry."""

import numpy as np
import pytest
from planted import EFFECT_FROM_HZ
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ocdata
import ocmodels
from ocmodels.examples import Examples
from ocmodels.metrics.figures import headline
from ocmodels.runners.images import as_image_coordinates
from ocmodels.runners.registry import RUNNERS, make_runners, presets, runner_class
from ocmodels.training.experiment import quiet_fitting
from ocmodels.training.options import Options
from ocmodels.training.plan import Plan
from ocmodels.training.saved_model import load_model, save_model

CLASSIFIERS = [name for name in RUNNERS if runner_class(name).classifies]
REGRESSORS = [name for name in RUNNERS if runner_class(name).regresses]
# Small inputs, so that the networks train in seconds.
FEATURES = {
    "cnn1d": ocdata.derive_feature("coarse", {"from": "ltas", "window_seconds": 0.002}),
    "dilated-resnet": ocdata.derive_feature(
        "frames", {"from": "ltas", "window_seconds": 0.002, "pool": False, "hop_seconds": 0.03}
    ),
}
PARAMS = {
    "cnn1d": {"epochs": 6, "batch_size": 8},
    "dilated-resnet": {"epochs": 6},
    "resnet50": {"epochs": 15, "batch_size": 8},
}


def plan_for(dataset, model, task="detection", **options):
    own = [FEATURES[model]] if model in FEATURES else []
    options = {
        "features": [f.name for f in own],
        "params": PARAMS.get(model, {}),
        "folds": 2,
        "repeats": 1,
    } | options
    return Plan([dataset], Options(task=task, model=model, **options), own)


def figure(plan):
    with quiet_fitting():
        units = plan.experiment.cross_validate(plan.folds)
    return headline(units, np.ones((1, len(plan.task.speakers)))).value


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_it_learns_a_planted_effect_on_unseen_speakers(planted, model):
    assert figure(plan_for(planted, model)) >= 0.8


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_it_stays_at_chance_when_only_speakers_differ(planted, model):
    """Had it heard its test speakers, it would score near 1: see the test below."""
    assert figure(plan_for(planted, model, "coin")) <= 0.76


def test_speakers_of_the_planted_study_are_easy_to_recognise(planted):
    x, table = planted.features("mfcc").values[:, :20], planted.recordings
    heard = (table["stimulus"] != "s0").to_numpy()
    model = make_pipeline(StandardScaler(), SVC(C=10)).fit(x[heard], table["coin"][heard])
    assert model.score(x[~heard], table["coin"][~heard]) >= 0.9


@pytest.mark.parametrize("model", REGRESSORS)
def test_it_follows_a_planted_number(planted, model):
    assert figure(plan_for(planted, model, "rating")) >= 0.75


@pytest.mark.parametrize("model", RUNNERS)
def test_it_sees_training_speakers_only_repeats_itself_and_survives_saving(
    planted, model, tmp_path
):
    """Wrecking the test speakers' inputs and labels moves no scaler, tuning or stopping."""
    short = {"params": PARAMS[model] | {"epochs": 2}} if model in PARAMS else {}
    task = "diagnosis" if runner_class(model).classifies else "rating"
    plan, other = (plan_for(planted, model, task, **short) for _ in range(2))
    fold, wrecked = plan.folds[0], other.experiment
    is_tested = np.isin(plan.task.speaker, fold.test)
    inputs = wrecked.candidates[0].inputs
    for row in np.flatnonzero(is_tested[inputs.recording]):
        if inputs.vectors is None:
            inputs.sequences[row] = None
        else:
            inputs.vectors[row] = 1e9
    wrecked = wrecked.with_labels(np.where(is_tested, 0, plan.task.y))
    with quiet_fitting():
        (chosen, honest), (chosen_too, blind) = (
            plan.experiment.fit(fold.train),
            wrecked.fit(fold.train),
        )
    test = plan.experiment.examples(plan.experiment.candidates[0], fold.test).unlabelled()
    scores = honest.predict(test)
    assert (chosen, scores.shape) == (chosen_too, (len(test), len(plan.task.classes) or 1))
    np.testing.assert_array_equal(blind.predict(test), scores)
    if plan.task.classes:
        np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)
    (tmp_path / "scratch").mkdir()
    save_model(tmp_path, tmp_path / "scratch", chosen, honest)
    np.testing.assert_allclose(load_model(tmp_path)[1].predict(test), scores, rtol=1e-5)


def test_early_stopping_holds_whole_speakers_aside(planted):
    plan = plan_for(planted, "mlp")
    train = plan.experiment.examples(plan.experiment.candidates[0], plan.folds[0].train)
    fitted, held = train.held_aside(0)
    assert set(fitted.speakers) | set(held.speakers) == set(plan.folds[0].train)
    assert not set(fitted.speakers) & set(held.speakers)


@pytest.mark.parametrize(
    ("model", "plain"),
    [
        ("monen-detection-lr", LogisticRegression(solver="liblinear", C=0.009, max_iter=10000)),
        (
            "monen-severity-svm",
            make_pipeline(StandardScaler(), SVC(kernel="poly", gamma="auto", C=85)),
        ),
    ],
)
def test_the_thesis_presets_are_plain_scikit_learn(planted, model, plain):
    plan = plan_for(planted, model, "coin", features=["monen-ltas"])
    fold, x = plan.folds[0], planted.features("monen-ltas").values.astype(float)
    is_test = np.isin(plan.task.speaker, fold.test)
    theirs = plain.fit(x[~is_test], plan.task.y[~is_test]).decision_function(x[is_test])
    scores = plan.experiment.run_fold(fold).scores
    ours = np.log(scores[:, 1] / scores[:, 0]) / (2 if "svm" in model else 1)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_gamma_scale_means_what_it_does_in_scikit_learn(planted):
    plan = plan_for(planted, "svm", params={"scale": False, "balance": False})
    fold, x = plan.folds[0], planted.features("mfcc").values.astype(float)
    is_test = np.isin(plan.task.speaker, fold.test)
    theirs = SVC().fit(x[~is_test], plan.task.y[~is_test]).decision_function(x[is_test])
    scores = plan.experiment.run_fold(fold).scores
    np.testing.assert_allclose(np.log(scores[:, 1] / scores[:, 0]) / 2, theirs, atol=1e-6)


def test_a_network_leaves_the_callers_random_numbers_alone(planted):
    plan = plan_for(planted, "cnn1d", params={"epochs": 1})
    np.random.seed(7)
    plan.experiment.fit(plan.folds[0].train)
    assert np.random.random() == np.random.RandomState(7).random()


def test_a_mixture_of_one_frame_is_refused(filled):
    few = ocdata.create_dataset(filled, "few", where=["stimulus=s0", "speaker!=HC3,PT3"])
    with pytest.raises(ocdata.OcError, match="one training frame"):
        ocmodels.train(
            few,
            features=ocdata.derive_feature("whole", {"from": "ltas", "chunk_seconds": 5}),
            model="gmm",
        )


def test_kims_image_coordinates_keep_the_distances_between_real_images(planted):
    import torch

    inputs = plan_for(planted, "kim-svm", features=["kim-mfcc"]).experiment.candidates[0].inputs
    examples = Examples(inputs, np.arange(2), ())
    matrices = torch.tensor(examples.x.reshape(2, 1, 13, -1))
    scaled = [(m - m.min()) / (m.max() - m.min()) for m in matrices]
    images = torch.nn.functional.interpolate(torch.stack(scaled), (224, 224), mode="bilinear")
    ours = as_image_coordinates(examples)
    assert np.linalg.norm(ours[0] - ours[1]) == pytest.approx(
        float((images[0] - images[1]).norm()), rel=1e-4
    )


@pytest.mark.parametrize("model", ["lr", "svm", "mlp", "lightgbm", "lasso"])
def test_it_copes_with_measures_that_could_not_be_taken(planted, model):
    plan = plan_for(planted, model)
    vectors = plan.experiment.candidates[0].inputs.vectors
    if vectors is None:
        plan = plan_for(planted, model, features=["ltas"])
        vectors = plan.experiment.candidates[0].inputs.vectors
    vectors[:, -1], vectors[::4, -2] = np.nan, np.nan
    assert figure(plan) >= 0.8


@pytest.mark.parametrize("model", ["lasso", "lr", "svm", "cnn1d", "dilated-resnet"])
def test_explanations_point_at_the_planted_band(planted, model):
    params = PARAMS.get(model, {})
    run = ocmodels.train(
        planted,
        features=[FEATURES.get(model, "ltas")],
        model=model,
        params=params,
        folds=2,
        repeats=1,
    )
    explained = ocmodels.explain_run(run, with_map=False)
    strongest = next(iter(explained.strongest))
    assert float(strongest.partition("-")[0]) >= EFFECT_FROM_HZ
    table = explained.tables[explained.kind]
    if "hz" in table:
        sizes = table["value"].abs().groupby(table["hz"] >= EFFECT_FROM_HZ).mean()
        assert sizes[True] > 1.5 * sizes[False]


def test_settings_are_parsed_checked_and_tuned():
    assert [runner.C for runner in make_runners("svm", {"c": "0.1,1"})] == [0.1, 1]
    assert [runner.hidden for runner in make_runners("mlp", {"hidden": "32,8"})] == [(32, 8)]
    assert [runner.alpha for runner in make_runners("halpern-lasso", {"alpha": "0.5"})] == [0.5]
    assert all(make_runners(name, {}) for name in presets())
    for params, message in (
        ({"C": "-1"}, "greater than 0"),
        ({"kernal": "rbf"}, "Did you mean kernel"),
    ):
        with pytest.raises(ocdata.UsageError, match=message):
            make_runners("svm", params)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"model": "gmm", "features": ["ltas"]},
            "gmm goes with one of: mfcc.*ltas goes with: lr, svm",
        ),
        ({"model": "resnet50", "features": ["mfcc"]}, "goes with one of: kim-resnet50"),
        ({"model": "lr", "task": "rating"}, "cannot predict a number.*ridge"),
    ],
)
def test_a_misfit_names_what_does_fit(planted, options, message):
    with pytest.raises(ocdata.UsageError, match=message):
        ocmodels.train(planted, **options)
