from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import task_of
from support import write_text

import ocdata
from ocmodels.evaluation.splits import Fold, Speakers, inner_folds, make_folds

labels = st.lists(st.sampled_from([0, 1, 0, 1, (0, 1), (1, 0)]), max_size=20).map(
    lambda more: [0, 1, 0, 1, *more]
)


@given(
    labels,
    st.sampled_from(["kfold", "speaker", "pairs", "holdout"]),
    st.integers(0, 99),
    st.booleans(),
)
def test_no_speaker_or_matched_set_is_ever_on_both_sides(labels, split, seed, is_matched):
    sets = [str(n // 2) if is_matched and n < 4 else None for n in range(len(labels))]
    task = task_of(labels, match_set=np.array(sets, object)) if is_matched else task_of(labels)
    speakers = Speakers.of(task)
    try:
        folds = make_folds(task, split, None, 2, seed)
    except ocdata.OcError:
        assert split in ("speaker", "pairs")
        return
    for fold in folds:
        inner = inner_folds(speakers.among(fold.train), 3, seed)
        for each in (fold, *inner):
            assert not set(task.group[each.test]) & set(task.group[each.train])
            assert speakers.classes(each.train) == {0, 1}
        assert all({*each.test, *each.train} <= set(fold.train) for each in inner)
    if split != "holdout":
        assert {speaker for fold in folds for speaker in fold.test} == set(range(len(labels)))


@given(st.integers(2, 30), st.integers(2, 30), st.integers(0, 99))
def test_kfold_is_stratified_and_has_fewer_folds_if_it_must(controls, patients, seed):
    task = task_of([0] * controls + [1] * patients)
    folds = make_folds(task, "kfold", None, 1, seed)
    assert len(folds) == min(5, controls, patients)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(controls + patients))
    for label in (0, 1):
        sizes = [np.sum(task.y[fold.test] == label) for fold in folds]
        assert 1 <= min(sizes) >= max(sizes) - 1


def test_a_fold_with_a_speaker_on_both_sides_cannot_be_made():
    with pytest.raises(ValueError, match="both sides"):
        Fold(np.array([1]), np.array([0, 1]))


def test_pairs_are_all_pairs_or_else_test_everyone_evenly():
    few = make_folds(task_of([0] * 5 + [1] * 5), "pairs", None, 1, 0)
    assert {tuple(fold.test) for fold in few} == {(a, b) for a in range(5) for b in range(5, 10)}
    many = make_folds(task_of([0] * 40 + [1] * 120), "pairs", None, 1, 0)
    tested = Counter(speaker for fold in many for speaker in fold.test)
    assert (len(many), {tested[s] for s in range(40)}, {tested[s] for s in range(40, 160)}) == (
        120,
        {3},
        {1},
    )


def test_leave_one_out_takes_its_auc_from_pairs():
    task = task_of([0, 0, 1, 1, 1])
    folds = make_folds(task, "speaker", None, 1, 0)
    assert {tuple(np.bincount(task.y[fold.train])) for fold in folds} == {(1, 2)}
    assert Counter((fold.use, len(fold.test)) for fold in folds) == {
        ("counts", 1): 5,
        ("auc", 2): 6,
    }


def test_folds_come_from_a_file(tmp_path):
    task = task_of([0, 1, 0, 1])

    def folds(*lines):
        found = make_folds(task, str(write_text(tmp_path / "f.csv", *lines)), None, 1, 0)
        return [(fold.test.tolist(), fold.train.tolist()) for fold in found]

    assert folds("Speaker;Fold", "S0;1", "S1;1", "S2;2", "S3;2") == [
        ([0, 1], [2, 3]),
        ([2, 3], [0, 1]),
    ]
    assert folds("speaker,fold", "S0,train", "S1,train", "S2,test", "S3,Test") == [([2, 3], [0, 1])]
    with pytest.raises(ocdata.Refusal, match="S0 is on both sides"):
        folds("speaker,fold", "S0,train", "S0,test")
    with pytest.raises(ocdata.OcError, match="no fold for S2, S3"):
        folds("speaker,fold", "S0,1", "S1,1")


@pytest.mark.parametrize(
    "written", ["S0,1", "s0,01", "S0,1.0", "S0,\uff11", "S0,N/A", "S0,about 1"]
)
def test_a_fold_table_is_read_as_meant_or_refused(tmp_path, written):
    table = write_text(tmp_path / "f.csv", "Speaker,Fold", written, "S1,1", "S2,2", "S3,2")
    if written.endswith(("N/A", "about 1")):
        with pytest.raises(ocdata.Refusal, match=r"row 2, fold.*is not a fold"):
            make_folds(task_of([0, 1, 0, 1]), str(table), None, 1, 0)
    else:
        folds = make_folds(task_of([0, 1, 0, 1]), str(table), None, 1, 0)
        assert [fold.test.tolist() for fold in folds] == [[0, 1], [2, 3]]
