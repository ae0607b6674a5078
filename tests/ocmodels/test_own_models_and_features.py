"""A user's own estimator, feature or table gets all that a built-in gets."""

from dataclasses import dataclass

import numpy as np
import pytest
from planted import quick_run
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import oc_process

import ocdata
import ocmodels


@dataclass(frozen=True)
class Roughness(ocdata.Extractor):
    order: int = 2

    def extract(self, samples, rate):
        return np.float32([np.log(np.diff(samples, self.order).std() / samples.std())])

    def columns(self, rate):
        return {"feature": ["roughness"]}


class Witness(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None):
        self.classes_, self.groups_, self.weights_, self.y_ = np.unique(y), groups, sample_weight, y
        return self

    def predict(self, X):
        return (X[:, 1] > X[:, 1].mean()).astype(int)


@pytest.fixture
def table(planted):
    return planted.features("mfcc").to_pandas().iloc[:, :6]


def check_audit_compare_and_report(run, planted):
    """On the run as another process would find it."""
    run = ocmodels.open_run(planted.study, run.name)
    assert (run.headline.value > 0.9, run.result.conclusion) == (True, "effect")
    assert ocmodels.audit(run, permutations=3).permutation.p == 0.25
    assert ocmodels.compare([quick_run(planted), run]).differences[0].shared_speakers == 20
    page = ocmodels.write_report(run).read_text("utf-8")
    assert "Permutation test" in page and "Confound baselines" in page
    return run


def test_a_random_forest(planted):
    run = quick_run(planted, features="ltas", model=RandomForestClassifier(10), folds=2)
    run = check_audit_compare_and_report(run, planted)
    assert ocmodels.predict(run, planted.study.root.parent / "11-0.wav")[0].predicted == "patient"
    assert (
        quick_run(planted, features="ltas", model=RandomForestClassifier(10), folds=2).name
        == run.name
    )
    assert (
        quick_run(planted, features="ltas", model=RandomForestClassifier(11), folds=2).name
        != run.name
    )


def test_a_feature(planted, tmp_path):
    feature = ocdata.Feature("roughness", "High over low frequencies", Roughness(12))
    run = check_audit_compare_and_report(quick_run(planted, features=feature, folds=2), planted)
    assert ocmodels.predict(run, planted.study.root.parent / "19-0.wav")[0].predicted == "patient"
    # A process that lacks the class reports from the stored arrays.
    assert oc_process(planted.study.root, "report", run.name).wait() == 0


def test_a_data_frame_in_any_order(planted, table):
    run = quick_run(planted, features=table, folds=2)
    assert quick_run(planted, features=table[::-1], folds=2).name == run.name
    run = check_audit_compare_and_report(run, planted)
    with pytest.raises(ocdata.OcError, match="cannot compute for a new file"):
        ocmodels.predict(run, planted.study.root.parent / "11-0.wav")


def test_the_command_line_takes_a_class_and_a_table_as_excel_saves_it(planted, table, oc, tmp_path):
    def train(name):
        model = ["--model", "sklearn.ensemble.RandomForestClassifier", "--param", "n_estimators=5"]
        words = ["--dataset", "v1", "--features", tmp_path / name, *model, "--repeats", 1]
        return oc("train", *words, "--json", study=planted.study.root).json["speaker"]

    table.round(4).to_csv(tmp_path / "plain.csv")
    by_file = table.round(4).set_axis(planted.recordings["original"].rename("File"))
    by_file.to_csv(tmp_path / "dutch.csv", sep=";", decimal=",", encoding="utf-8-sig")
    assert train("dutch.csv") == train("plain.csv")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table[1:], "no row for 1 recording"),
        (lambda table: table.iloc[[0, *range(60)]], "repeats"),
        (lambda table: table.assign(note="hoarse"), 'holds text, such as "hoarse"'),
        (lambda table: table.assign(Group=1), "which is the label"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(planted, table, spoil, message):
    with pytest.raises(ocdata.OcError, match=message):
        quick_run(planted, features=spoil(table))


def test_groups_and_weights_reach_the_last_step_of_a_pipeline(planted):
    model = make_pipeline(StandardScaler(), Witness())
    run = quick_run(planted, "diagnosis", model=model, classes="healthy,cancer", folds=2)
    witness = run.experiment.fit(np.arange(15)).estimator[-1]
    assert np.unique(witness.groups_, return_counts=True)[1].tolist() == [3] * 15
    assert np.bincount(witness.y_, witness.weights_) == pytest.approx([22.5, 22.5])


def test_a_search_of_the_users_own_is_given_folds_of_whole_speakers(planted):
    """With random rows, the nearest neighbour would be the same speaker, and always be right."""
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=3)
    run = quick_run(planted, "coin", model=search, folds=2)
    fitted = run.experiment.fit(np.arange(20)).estimator
    speaker = run.task.speaker
    assert all(not set(speaker[train]) & set(speaker[test]) for train, test in fitted.cv)
    assert fitted.best_score_ < 0.7


def test_a_classifier_cannot_be_given_a_number(planted):
    with pytest.raises(ocdata.UsageError, match="cannot predict a number"):
        quick_run(planted, "rating", model=LogisticRegression())
