import pytest
from planted import codes, correct, quick_run, task_of

import ocdata
import ocmodels
from ocmodels.diagnostics.permutation import Relabelling


def test_permutations_move_whole_speakers_and_respect_matched_sets():
    relabelling = Relabelling(task_of([(0, 0), (0, 0), (1, 1), (0, 1)], recordings=2))
    draws = {tuple(y) for y in relabelling.draws(relabelling.count() - 1, 0)}
    assert (relabelling.count(), len(draws)) == (12, 11)
    assert all(y[::2] == y[1::2] for y in draws)
    before_and_after = Relabelling(task_of([(0, 1)] * 3))
    assert len({tuple(y) for y in before_and_after.draws(before_and_after.count() - 1, 0)}) == 7
    matched = Relabelling(task_of([0, 1] * 3, match_set=list("aabbcc")))
    assert (matched.count(), matched.is_symmetric()) == (8, True)
    assert all((y[::2] != y[1::2]).all() for y in matched.draws(7, 0))


def test_an_audit_of_severity_is_exact_and_reads_pt2_both_ways(demo):
    run = quick_run(ocdata.open_study(demo[0]).dataset("v2"), "severity")
    audit = ocmodels.audit(run, jobs=1)
    assert "uncertain-label" in codes(run)
    test = audit.permutation
    assert (test.is_exact, test.permutations, test.smallest_p) == (True, 19, 0.1)
    assert test.p >= 0.1
    assert [(r.speaker, r.label, r.other) for r in audit.uncertain_labels] == [("PT2", "1", "2")]
    assert [row.surgery for row in audit.by_surgery] == ["jaw", "tongue"]
    assert (len(audit.by_source), len(audit.influence)) == (7, 6)
    assert ocmodels.audit(run, jobs=2) == audit


def test_an_audit_tells_an_effect_from_none_and_names_a_mislabelled_speaker(own):
    version = correct(own, "group", lambda n: "OC" if n % 2 and n != 19 else "CON")
    real, none = (
        ocmodels.audit(quick_run(version, task, model="lr", repeats=3), permutations=39)
        for task in ("detection", "coin")
    )
    assert real.permutation.p <= 0.05 < none.permutation.p
    assert real.influence[0].speaker == "S19"
    assert len(real.learning_curve) == 4


def test_runs_are_compared_in_pairs_and_the_best_is_marked_down(planted):
    noise = [quick_run(planted, "coin", f, m) for f in ("mfcc", "ltas") for m in ("lr", "svm")]
    found = ocmodels.compare(noise)
    values = [run.headline.value for run in noise]
    differences = [pair.difference.value for pair in found.differences]
    assert differences == pytest.approx([value - values[0] for value in values[1:]])
    assert found.best.corrected.value < found.best.metric.value == pytest.approx(max(values))
    assert not found.best.is_clearly_best
    with pytest.raises(ocdata.OcError, match="different things"):
        ocmodels.compare([noise[0], quick_run(planted)])


def test_a_comparison_says_what_the_data_changed(planted, oc):
    earlier = quick_run(ocdata.create_dataset(planted.study, "young", where="age<56"))
    words = ["compare", earlier.name, quick_run(planted).name]
    printed = oc(*words, study=planted.study.root).out
    assert "8 speakers added, 24 recordings added" in " ".join(printed.split())
    best = oc(*words, "--json", study=planted.study.root).json["best"]
    assert best.keys() >= {"run", "figure", "corrected", "is_clearly_best"}
