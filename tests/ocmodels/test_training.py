import json
import shlex
import shutil
import time

import numpy as np
import pytest
import soundfile
from planted import planted_study, task_of
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from support import oc_process, write_text

import ocdata
import ocmodels
from ocmodels.analysis.permutation import Relabelling
from ocmodels.checks.baselines import corrected_p_values
from ocmodels.runners.scaling import Scaler
from ocmodels.training.saved_model import load_model


def codes(run):
    return [finding["code"] for finding in run.findings]


def study_of(dataset):
    return dataset.study


@pytest.fixture
def own(tmp_path):
    """A planted study that a test may change."""
    return planted_study(tmp_path)


def test_a_run_records_what_repeats_it_and_its_auc_follows_from_its_predictions(planted, oc):
    result = oc(
        "train", "--dataset", "v1", "--task", "coin", "--json", study=planted.study.root
    ).json
    run = ocmodels.open_run(study_of(planted), result["run"])
    assert (run.settings["fingerprints"], run.options.seed) == ([planted.fingerprint], 0)
    assert "scikit-learn" in run.settings["libraries"]
    assert len(run.predictions) == 10 * 60
    speakers = run.predictions.groupby(["fold", "speaker", "label"])["score"].mean().reset_index()
    by_fold = [
        roc_auc_score(rows["label"] == "b", rows["score"]) for _, rows in speakers.groupby("fold")
    ]
    assert result["speaker"]["auc"]["value"] == pytest.approx(np.mean(by_fold))
    assert "chance-level" in codes(run)
    assert all(finding["message"].endswith(finding["remedy"]) for finding in run.findings)


def test_the_same_seed_gives_the_same_run_and_another_does_not(planted, own):
    first, second = (
        ocmodels.train(planted, repeats=2),
        ocmodels.train(own.dataset("v1"), repeats=2, jobs=1),
    )
    assert (first.name, first.result) == (second.name, second.result)
    assert first.predictions.equals(second.predictions)
    assert not first.predictions.equals(ocmodels.train(planted, repeats=2, seed=1).predictions)
    assert first.result["classes"] == ["control", "patient"]
    assert codes(first) == []


def test_a_killed_run_resumes_with_its_saved_folds(own, oc, tmp_path):
    words = ["train", "--dataset", "v1", "--model", "lightgbm", "--repeats", "6", "--json"]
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


def test_classes_can_be_chosen_and_numbers_taken_as_classes(planted, oc):
    def train(*words):
        return oc(
            "train", "--dataset", "v1", "--repeats", 1, "--json", *words, study=planted.study.root
        )

    assert train("--task", "diagnosis").json["classes"] == ["healthy", "benign", "cancer"]
    assert train("--task", "diagnosis", "--classes", "cancer,benign").json["speakers"] == 10
    assert train("--task", "age", "--classes", "--model", "lr").json["classes"][:2] == ["50", "51"]
    assert "Nobody in v1 has a known severity" in train("--task", "severity").err
    assert "Too few have rating" in train("--task", "rating", "--classes").err


def test_regression_has_its_figures_and_a_mean_baseline(planted):
    run = ocmodels.train(planted, "rating", repeats=1)
    assert (run.result["model"], run.headline[0]) == ("ridge", "r")
    assert (
        run.result["speaker"]["mae"]["value"] < 3 < 7 < run.result["controls"]["mean_mae"]["value"]
    )
    assert ocmodels.write_report(run).stat().st_size > 20_000


def test_a_test_version_must_share_nobody(planted):
    study = study_of(planted)
    young, old = (
        ocdata.create_dataset(study, name, where=[c])
        for name, c in (("young", "age<56"), ("old", "age>=56"))
    )
    run = ocmodels.train(young, test_dataset=old)
    assert set(run.predictions["speaker"]) == set(old.recordings["speaker"])
    assert run.headline[1].value == 1
    with pytest.raises(ocdata.OcError, match="share speakers"):
        ocmodels.train(planted, test_dataset=old)


@pytest.mark.parametrize("split", ["speaker", "pairs", "holdout"])
def test_other_splits_run_and_can_be_read_from_their_file(planted, split):
    run = ocmodels.train(planted, model="lr", split=split)
    assert run.headline[1].value == 1
    if split != "speaker":
        again = ocmodels.train(planted, model="lr", split=run.folder / "folds.csv")
        assert again.predictions.equals(run.predictions)
        assert len(again.plan.folds) == len(run.folds)


def test_auto_chooses_inside_the_folds(planted):
    run = ocmodels.train(planted, "coin", ["mfcc", "ltas"], "auto", repeats=1)
    assert sum(run.result["chosen"]["features"].values()) == 5
    assert "chance-level" in codes(run)
    assert not any("--model auto" in finding["remedy"] for finding in run.findings)


@pytest.mark.parametrize(("balance", "remedy"), [(True, " --model auto"), (False, "")])
def test_a_model_that_always_says_the_same_is_a_finding(planted, balance, remedy):
    params, classes = {"alpha": 50, "balance": balance}, ["healthy", "cancer"]
    run = ocmodels.train(
        planted, "diagnosis", model="lasso", classes=classes, params=params, repeats=1
    )
    remedies = {finding["code"]: finding["remedy"] for finding in run.findings}
    same_task = "oc train --dataset v1 --task diagnosis --classes healthy,cancer"
    assert remedies["constant-prediction"] == same_task + remedy


@pytest.mark.parametrize(
    ("column", "values", "code", "remedy"),
    [
        ("age", lambda n: 40 + 14 * (n % 2) + n, "confound-age", "--match sex,age"),
        ("sex", lambda n: "FM"[n % 2], "confound-sex", "card v2"),
        ("site", lambda n: ("clinic", "lab")[n % 2], "confound-recording", "card v2"),
    ],
)
def test_a_planted_confound_is_found_and_its_remedy_runs(
    own, oc, tmp_path, column, values, code, remedy
):
    table = write_text(
        tmp_path / "c.csv", f"speaker,{column}", *(f"S{n},{values(n)}" for n in range(20))
    )
    ocdata.ingest_files(own, speakers=table, replace=True)
    run = ocmodels.train(ocdata.create_dataset(own, "v2"), repeats=2)
    assert codes(run) == [code]
    command = run.findings[0]["remedy"]
    assert command.endswith(remedy)
    assert oc(*shlex.split(command)[1:], study=own.root).status == 0
    assert "cannot be read as an effect of the disease alone" in " ".join(run.result["verdict"])


def test_groups_that_read_different_texts_are_a_finding(own, tmp_path):
    for row in (
        own.recordings()
        .query("(group == 'OC' and stimulus == 's0') or (group == 'CON' and stimulus == 's1')")
        .itertuples()
    ):
        ocdata.exclude(own, "recording", row.recording, "planted")
    (finding,) = ocmodels.train(ocdata.create_dataset(own, "v2"), repeats=1).findings
    assert (finding["code"], finding["remedy"].split()[-1]) == ("confound-stimulus", "stimulus=s2")


def test_a_difference_within_speakers_is_a_confound_too():
    task = task_of([(0, 1)] * 12)
    noise = np.random.default_rng(0).standard_normal((24, 2))
    found = corrected_p_values(
        {"room": noise[:, :1] + 4 * task.y[:, None], "other": noise[:, 1:]}, task, 0
    )
    assert found["room"] < 0.01 < 0.1 < found["other"]


def test_the_clean_demo_has_no_confound_and_a_faint_hum_is_one(demo, tmp_path, oc):
    folder, printed = demo
    assert "SYNTHETIC" in printed
    assert "mfcc     77        77" in printed
    assert codes(ocmodels.open_run(ocdata.open_study(folder), "v2-detection-mfcc-svm")) == [
        "few-speakers"
    ]
    ocdata.write_demo_corpus(tmp_path / "hum", hum=True)
    oc("init", tmp_path / "study", "--template", "monen2022", "--published-speakers")
    oc("ingest", tmp_path / "hum/first", "--pattern", "{speaker}/{stimulus}_{take}.wav")
    oc("dataset", "create", "v1")
    assert "confound-silence" in [
        f["code"] for f in oc("train", "--dataset", "v1", "--json").json["findings"]
    ]


def test_permutations_move_whole_speakers_and_respect_matched_sets():
    task = task_of([(0, 0), (0, 0), (1, 1), (0, 1)], recordings=2)
    relabelling = Relabelling(task)
    draws = {tuple(y) for y in relabelling.draws(relabelling.count() - 1, 0)}
    assert (relabelling.count(), len(draws)) == (12, 11)
    assert all(y[::2] == y[1::2] for y in draws)
    before_and_after = Relabelling(task_of([(0, 1)] * 3))
    assert len({tuple(y) for y in before_and_after.draws(before_and_after.count() - 1, 0)}) == 7
    matched = Relabelling(task_of([0, 1] * 3, match_set=list("aabbcc")))
    assert (matched.count(), matched.is_symmetric()) == (8, True)
    assert all((y[::2] != y[1::2]).all() for y in matched.draws(7, 0))


def test_an_audit_of_severity_is_exact_and_reads_pt2_both_ways(demo):
    run = ocmodels.train(ocdata.open_study(demo[0]).dataset("v2"), "severity", repeats=2)
    found = ocmodels.audit(run)
    assert "uncertain-label" in codes(run)
    test = found["permutation"]
    assert (test["is_exact"], test["permutations"], test["smallest_p"]) == (True, 19, 0.1)
    assert test["p"] >= 0.1
    assert [(r["speaker"], r["label"], r["other"]) for r in found["uncertain_labels"]] == [
        ("PT2", "1", "2")
    ]
    assert [row["surgery"] for row in found["by_surgery"]] == ["jaw", "tongue"]
    assert (len(found["by_source"]), len(found["influence"])) == (7, 6)


def test_an_audit_tells_an_effect_from_none_and_names_a_mislabelled_speaker(own, tmp_path):
    ocdata.ingest_files(
        own, speakers=write_text(tmp_path / "c.csv", "speaker,group", "S19,CON"), replace=True
    )
    version = ocdata.create_dataset(own, "v2")
    real, none = (
        ocmodels.audit(ocmodels.train(version, task, model="lr", repeats=3), permutations=39)
        for task in ("detection", "coin")
    )
    assert real["permutation"]["p"] <= 0.05 < none["permutation"]["p"]
    assert real["influence"][0]["speaker"] == "S19"
    assert len(real["learning_curve"]) == 4


def test_runs_are_compared_in_pairs_and_the_best_is_marked_down(planted, oc):
    noise = [
        ocmodels.train(planted, "coin", [f], m, repeats=2)
        for f in ("mfcc", "ltas")
        for m in ("lr", "svm")
    ]
    found = ocmodels.compare(noise)
    values = [run.headline[1].value for run in noise]
    assert [pair["difference"]["value"] for pair in found["differences"]] == pytest.approx(
        [v - values[0] for v in values[1:]]
    )
    assert (
        found["best"]["corrected"]["value"]
        < found["best"]["figure"]["value"]
        == pytest.approx(max(values))
    )
    assert not found["best"]["is_clearly_best"]
    with pytest.raises(ocdata.OcError, match="different things"):
        ocmodels.compare([noise[0], ocmodels.train(planted, repeats=2)])
    earlier = ocmodels.train(
        ocdata.create_dataset(study_of(planted), "young", where=["age<56"]), repeats=2
    )
    printed = oc(
        "compare", earlier.name, ocmodels.train(planted, repeats=2).name, study=planted.study.root
    ).out
    assert "8 speakers added, 24 recordings added" in " ".join(printed.split())


@pytest.mark.parametrize("name", ["mfcc", "kaldi-ltas", "kim-mfcc"])
def test_a_file_gets_the_features_that_the_store_holds_for_it(planted, name):
    path = planted.study.root.parent / planted.recordings["original"][5]
    analysed = ocdata.analyse_file(path, [planted.feature(name)])
    np.testing.assert_array_equal(analysed.arrays[name].values(0), planted.arrays(name).values(5))


def test_a_moved_study_predicts_in_a_new_process_and_says_what_is_odd(own, tmp_path):
    names = [
        ocmodels.train(own.dataset("v1"), task, repeats=2).name for task in ("detection", "rating")
    ]
    moved = own.root.rename(tmp_path / "moved")
    patient, rate = soundfile.read(tmp_path / "11-0.wav")
    control = soundfile.read(tmp_path / "10-0.wav")[0]
    odd = {
        "backwards": (patient[::-1], rate),
        "long": (np.tile(control, 8), rate),
        "telephone": (control[::2], rate // 2),
        "noisy": (control + 0.05 * np.random.default_rng(0).standard_normal(len(control)), rate),
    }
    for name, (samples, own_rate) in odd.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, own_rate)
    files = [tmp_path / f"{name}.wav" for name in ("10-0", *odd)]
    found = json.loads(oc_process(moved, "predict", names[0], *files, "--json").communicate()[0])
    assert [[warning["code"] for warning in p["warnings"]] for p in found] == [
        *[["training-recording"], [], ["unlike-length"], ["unlike-bandwidth"], ["unlike-noise"]]
    ]
    assert found[0]["probability"] < 0.2 < 0.8 < found[1]["probability"]
    assert "not diagnosis" in found[0]["notice"]
    run = ocmodels.open_run(ocdata.open_study(moved), names[1])
    shutil.rmtree(run.folder / "model")
    (rated,) = ocmodels.predict(run, [files[1]])
    assert rated.low < 15.5 < rated.high < rated.low + 15


def test_a_model_file_with_foreign_objects_is_not_loaded(own):
    import skops.io

    run = ocmodels.train(own.dataset("v1"), repeats=1)
    skops.io.dump(
        {"model": shutil.rmtree, "scaler": Scaler(0, 1, True, [])}, run.folder / "model/model.skops"
    )
    with pytest.raises(ocdata.OcError, match=r"shutil\.rmtree"):
        load_model(run.folder)


def test_arrays_and_folds_drop_into_scikit_learn_and_tf_data(planted):
    import tensorflow as tf

    x, y, folds = ocmodels.speaker_folds(planted, features="ltas")
    assert cross_val_score(LogisticRegression(), x, y, cv=folds, scoring="roc_auc").mean() > 0.95
    for train, test in folds:
        assert not set(x["speaker"].values[train]) & set(x["speaker"].values[test])
    batch, labels = next(iter(tf.data.Dataset.from_tensor_slices((x, y)).batch(4)))
    assert (batch.shape, labels.shape) == ((4, 514), (4,))
    assert "20 speakers" in planted._repr_html_()
    assert "<table" in ocmodels.train(planted, repeats=2)._repr_html_()
