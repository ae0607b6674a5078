"""A run: what it stores, and that nothing outside it can change it."""

import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from planted import codes, correct, quick_run
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from support import oc_process

import ocdata
import ocmodels
from ocmodels.estimators.models import MODELS
from ocmodels.reports.methods import methods_paragraph
from ocmodels.runs import defaults


def test_a_run_records_what_repeats_it_and_its_metrics_follow_from_its_predictions(planted, oc):
    words = ["train", "--dataset", "v1", "--task", "coin", "--features", "mfcc", "--json"]
    result = oc(*words, study=planted.study.root).json
    run = ocmodels.open_run(planted.study, result["run"])
    assert (run.spec.fingerprints, run.spec.options.seed) == ([planted.fingerprint], 0)
    assert "scikit-learn" in run.spec.libraries
    assert len(run.predictions) == 10 * 60

    by_speaker = run.predictions.groupby(["fold", "speaker", "label"])
    speakers = by_speaker[["score", "probability"]].mean().reset_index()
    is_positive = speakers["label"] == "yes"
    by_fold = [
        roc_auc_score(is_positive[rows.index], rows["score"])
        for _, rows in speakers.groupby("fold")
    ]
    assert result["speaker"]["auc"]["value"] == pytest.approx(np.mean(by_fold))
    sensitivity = recall_score(is_positive, speakers["probability"] > 0.5)
    assert result["speaker"]["sensitivity"]["value"] == pytest.approx(sensitivity)
    assert (result["conclusion"], result["positive_class"]) == ("chance", "yes")
    assert result["findings"][0]["remedy"] == "oc train --dataset v1 --task coin --model auto"
    assert all(finding["message"].endswith(finding["remedy"]) for finding in result["findings"])


def test_the_terminal_shows_the_result_in_a_screenful_and_the_tables_on_request(planted, oc):
    words = ["train", "--dataset", "v1", "--features", "mfcc", "--repeats", 1]
    short, full = (oc(*words, *more, study=planted.study.root).out for more in ([], ["--details"]))
    assert len(short.splitlines()) <= 24
    assert "Conclusion: effect" in short and "positive class is patient" in short
    assert "Confound baselines" in full and "Confound baselines" not in short


def test_the_same_seed_gives_the_same_run_on_any_number_of_cores(planted, own):
    first, second = quick_run(planted, jobs=2), quick_run(own.dataset("v1"), jobs=1)
    assert (first.name, first.result) == (second.name, second.result)
    assert first.predictions.equals(second.predictions)
    assert not first.predictions.equals(quick_run(planted, seed=1).predictions)
    assert (first.result.classes, codes(first)) == (["control", "patient"], [])


def test_a_killed_run_resumes_with_its_saved_folds(own, oc):
    words = ["train", "--dataset", "v1", "--features", "mfcc", "--model", "lightgbm", "--json"]
    process, deadline = oc_process(own.root, *words), time.monotonic() + 120
    while not (saved := list(own.root.glob("runs/*/folds/*.npz"))):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    process.kill()
    process.wait()
    written = saved[0].stat().st_mtime_ns
    assert [run["state"] for run in oc("runs", "--json").json] == ["unfinished"]
    resumed = oc(*words)
    assert "Resuming" in resumed.err
    assert saved[0].stat().st_mtime_ns == written
    shutil.rmtree(own.root / "runs")
    assert oc(*words).json == resumed.json


def test_editing_the_settings_does_not_invert_a_finished_run(own, tmp_path):
    run = quick_run(own.dataset("v1"), "group")
    settings = own.root / "oc.toml"
    settings.write_text(
        'control_groups = ["OC"]\n' + settings.read_text().replace("\ncontrol_", "\n#")
    )
    study = ocdata.open_study(own.root)
    assert study.settings.is_control("OC")
    again = ocmodels.open_run(study, run.name)
    assert (again.evaluation.headline().value, again.result.positive_class) == (1, "OC")
    assert again.predictions.equals(run.predictions)
    assert ocmodels.predict(again, tmp_path / "11-0.wav")[0].predicted == "OC"


def test_a_changed_model_or_a_part_of_a_version_gets_a_run_of_its_own(own, monkeypatch):
    version = own.dataset("v1")
    part = quick_run(version.only(version.recordings["recording"][:36]))
    whole = quick_run(version)
    assert (part.result.recordings, whole.result.recordings) == (36, 60)
    assert len(ocmodels.open_run(own, part.name).predictions) == 36
    monkeypatch.setitem(MODELS, "svm", replace(MODELS["svm"], version=99))
    assert quick_run(version).name not in (part.name, whole.name)


def test_auto_chooses_inside_the_folds_and_keeps_its_candidates(own, monkeypatch):
    monkeypatch.setattr("ocdata.core.extras.find_spec", lambda name: None)
    run = quick_run(own.dataset("v1"), "coin", (), "auto")
    monkeypatch.undo()
    assert sum(run.result.chosen["features"].values()) == 5
    assert "chance-level" in codes(run)
    assert not any("auto" in finding["remedy"].split("-")[0] for finding in run.findings)
    with_extras = ocmodels.open_run(own, run.name)
    assert len(with_extras.experiment.candidates) == 4  # svm and lr, on mfcc and ltas


@pytest.mark.parametrize(
    ("model", "is_scaled", "is_weighted"),
    [("svm", True, True), ("lightgbm", False, True), ("gmm", True, False)],
)
def test_the_methods_say_what_was_fitted(planted, model, is_scaled, is_weighted):
    params = {"n_components": 2} if model == "gmm" else {}
    text = methods_paragraph(quick_run(planted, model=model, params=params, folds=2), 3)
    assert ("standardised inputs" in text, "weighted equally" in text) == (is_scaled, is_weighted)
    assert "3 runs on this version" in text


def test_a_test_version_must_share_nobody(planted):
    young = ocdata.create_dataset(planted.study, "young", where="age<56")
    old = ocdata.create_dataset(planted.study, "old", where="age>=56")
    run = quick_run(young, test_dataset=old)
    assert set(run.predictions["speaker"]) == set(old.recordings["speaker"])
    assert run.headline.value == 1
    with pytest.raises(ocdata.OcError, match="share speakers"):
        quick_run(planted, test_dataset=old)


def test_a_model_that_is_reversed_on_a_test_version_is_called_so(own):
    correct(own, "ill", lambda n: ("no", "yes")[(n % 2) ^ (n >= 10)])
    young = ocdata.create_dataset(own, "young", where="age<55")
    run = quick_run(young, "ill", test_dataset=ocdata.create_dataset(own, "old", where="age>=55"))
    assert (run.headline.value, run.result.conclusion) == (0, "below-chance")
    assert "chance-level" not in codes(run)
    assert "reversed" in run.result.verdict[0]


@pytest.mark.parametrize("split", ["speaker", "pairs", "holdout"])
def test_other_splits_run_and_can_be_read_from_their_file(planted, split):
    run = quick_run(planted, model="lr", split=split)
    assert run.headline.value == 1
    if split != "speaker":
        again = quick_run(planted, model="lr", split=run.folder / "folds.csv")
        assert again.predictions.equals(run.predictions)


@pytest.mark.parametrize(("balance", "remedy"), [(True, ", model='auto'"), (False, "")])
def test_a_model_that_always_says_the_same_is_a_finding(planted, balance, remedy):
    params, classes = {"alpha": 50, "balance": balance}, ["healthy", "cancer"]
    run = quick_run(planted, "diagnosis", "ltas", "lasso", classes=classes, params=params)
    remedies = {finding["code"]: finding["remedy"] for finding in run.findings}
    assert remedies["constant-prediction"].endswith(f"classes={classes!r}{remedy})`")


def test_sustained_vowels_keep_mfcc_and_connected_speech_says_what_it_lacks(
    filled, demo, oc, monkeypatch
):
    assert not defaults.is_connected_speech(filled.dataset("v1"))
    assert oc("train", "--dataset", "v1", "--repeats", 1, "--json").json["features"] == ["mfcc"]

    sentences = ocdata.open_study(demo[0]).dataset("v1")
    assert defaults.default_features(sentences)[0] == ["embedding"]
    monkeypatch.setattr("ocdata.core.extras.find_spec", lambda name: None)
    weaker = oc("train", "--dataset", "v1", "--repeats", 1, "--json", study=demo[0])
    assert weaker.json["features"] == ["mfcc"]
    assert 'pip install ".[pretrained]"' in weaker.json["feature_choice"]
    assert weaker.err.startswith("This is connected speech, but the run uses mfcc")


def test_arrays_and_folds_drop_into_scikit_learn(planted):
    x, y, folds = ocmodels.speaker_folds(planted, features="ltas")
    assert cross_val_score(LogisticRegression(), x, y, cv=folds, scoring="roc_auc").mean() > 0.95
    for train, test in folds:
        assert not set(x["speaker"].values[train]) & set(x["speaker"].values[test])
    assert "20 speakers" in planted._repr_html_()
    assert "<table" in quick_run(planted)._repr_html_()
