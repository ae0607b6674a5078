import numpy as np
import pandas as pd
import pytest
import soundfile
from matplotlib.image import imread
from scipy import stats
from scipy.signal import sawtooth
from support import write_text
from tiny_models import save_wav2vec2

import ocdata
import ocmodels
from ocmodels.measures.series import form_series, speech_series
from ocmodels.measures.visits import Visit, in_order

COLUMNS = ["speaker", "visit", "stimulus", "value"]


def points(own, controls=()):
    """From rows of visit, stimulus and value; the controls' rows start with a speaker."""
    own = pd.DataFrame([("P", *row) for row in own], columns=COLUMNS)
    return speech_series("m", "", own, pd.DataFrame(controls, columns=COLUMNS)).points


def visit(name, values):
    return [(name, f"s{number}", value) for number, value in enumerate(values)]


@pytest.fixture
def base_install(monkeypatch):
    monkeypatch.setattr("ocdata.core.extras.find_spec", lambda module: None)


@pytest.fixture
def therapy(tmp_path):
    """A synthetic patient whose pitch rises by 40 Hz at the last recorded visit."""
    study = ocdata.create_study(tmp_path / "study", questionnaire="vhi30")
    random, rows = np.random.default_rng(0), ["file,speaker,visit,stimulus,date"]
    for name, month, hz in (("pre", 1, 120), ("post", 3, 120), ("late", 9, 160)):
        for number, shift in enumerate(np.roll([-2, 0, 1, 1], month)):
            tone = sawtooth(2 * np.pi * (hz + shift) * np.arange(6400) / 16000)
            sound = 0.3 * tone + 0.003 * random.standard_normal(6400)
            soundfile.write(tmp_path / f"{name}{number}.wav", sound, 16000)
            rows.append(f"{name}{number}.wav,PT1,{name},s{number},2021-0{month}-15")
    ocdata.ingest_files(study, recordings=write_text(tmp_path / "files.csv", *rows))
    dates = write_text(tmp_path / "visits.csv", "speaker,visit,date", "PT1,call,2021-06-15")
    ocdata.ingest_files(study, speakers=dates)
    totals = ("speaker,visit,total", "PT1,pre,60", "PT1,post,43", "PT1,call,25")
    ocdata.ingest_files(study, shi=write_text(tmp_path / "forms.csv", *totals))
    return study


def test_the_threshold_is_a_paired_t_tests():
    before, after = np.array([1.0, 5, 9, 2]), np.array([2.0, 6.5, 9.5, 3.2])
    change = points(visit("1", before) + visit("2", after))[1].since_previous
    low, high = stats.ttest_rel(after, before).confidence_interval()
    assert (change.change, change.threshold) == pytest.approx((1.05, (high - low) / 2))
    assert (change.basis, change.marked) == ("stimuli", True)


def test_noise_is_seldom_marked_and_a_planted_change_nearly_always():
    random, difficulty = np.random.default_rng(0), np.arange(6) * 10.0
    rows = [
        row
        for number in range(61)
        for row in visit(f"v{number}", difficulty + random.normal(3 * max(0, number - 40), 1, 6))
    ]
    marked = [point.since_previous.marked for point in points(rows)[1:]]
    assert sum(marked[:40]) <= 5
    assert sum(marked[40:]) >= 18


def test_many_stimuli_do_not_mark_a_trifle():
    after = np.tile([1.3, -0.7], 100)
    assert stats.ttest_1samp(after, 0).pvalue < 0.001
    assert not points(visit("1", np.zeros(200)) + visit("2", after))[1].since_previous.marked


def test_repeated_takes_of_one_stimulus_give_a_threshold():
    before, after = [1.0, 2, 3], [3.0, 4, 5, 4]
    rows = [(name, "a", value) for name, takes in (("1", before), ("2", after)) for value in takes]
    change = points(rows)[1].since_previous
    low, high = stats.ttest_ind(after, before).confidence_interval()
    assert (change.basis, change.threshold) == ("takes", pytest.approx((high - low) / 2))


def test_a_change_that_controls_show_between_visits_is_not_marked():
    own = visit("1", [0, 0, 0]) + visit("2", [1, 1.1, 0.9])
    controls = [
        (name, *row)
        for name, step in (("C1", 1), ("C2", -1), ("C3", 1))
        for row in visit("1", [5, 5, 5]) + visit("2", [5 + step] * 3)
    ]
    assert points(own)[1].since_previous.marked
    change = points(own, controls)[1].since_previous
    assert (change.basis, change.marked) == ("controls", False)
    assert change.threshold == pytest.approx(stats.t.ppf(0.975, 3))


def test_unknown_variability_marks_nothing():
    change = points(visit("1", [0]) + visit("2", [100]))[1].since_previous
    assert (change.change, change.basis, change.marked) == (100, None, False)


def test_only_like_stimuli_are_compared():
    rows = [*visit("1", [1, 2, 3, 90]), ("2", "vowel", 50), *visit("3", [1, 2, 3, np.nan])]
    first, apart, last = points([*rows, ("3", None, 70)])
    assert (first.value, last.value, last.since_previous.change) == (2, 2, 0)
    assert last.since_previous.since == "1"
    assert (apart.value, apart.comparable, apart.since_previous) == (50, False, None)
    assert not any(point.comparable for point in points([("1", None, 1), ("2", None, 2)]))


def test_a_form_is_marked_only_by_its_published_change():
    totals = {"1": 60, "2": 43, "3": 42}
    _, second, third = form_series("", totals, 18).points
    assert [second.since_previous.marked, third.since_previous.marked] == [False, False]
    assert third.since_first.marked
    assert not form_series("", totals, None).points[2].since_first.marked


def test_visits_follow_their_dates_and_else_their_names():
    dates = {"10": None, "2": "2021-05-01", "3": "2020-01-01", "1": None}
    ordered = in_order(Visit(name, date, None) for name, date in dates.items())
    assert [visit.visit for visit in ordered] == ["1", "3", "2", "10"]


def test_the_command_finds_a_planted_rise_in_pitch(therapy, oc):
    pytest.importorskip("parselmouth")
    pytest.importorskip("transformers")
    save_wav2vec2(therapy.root / "models/tiny")
    track = oc("track", "PT1", "--model", "models/tiny", "--json").json
    assert [visit["visit"] for visit in track["visits"]] == ["pre", "post", "call", "late"]
    measures = {series["measure"]: series["points"] for series in track["measures"]}
    assert [point["value"] for point in measures["f0-median"]] == pytest.approx(
        [120, 120, 160], 0.01
    )
    assert [p["since_previous"]["marked"] for p in measures["f0-median"][1:]] == [False, True]
    assert [point["visit"] for point in measures["clarity"]] == ["pre", "post", "late"]
    assert track["plot"] == str(therapy.root / "reports/track-PT1.png")
    is_vermilion = np.isclose(imread(track["plot"])[..., :3] * 255, [213, 94, 0], atol=1).all(-1)
    assert is_vermilion[: -len(is_vermilion) // 10].any()  # above the legend


@pytest.mark.parametrize("options", [(), ("--dataset", "v1")])
def test_the_base_install_shows_the_forms_and_names_the_extras(therapy, oc, base_install, options):
    ocdata.create_dataset(therapy, "v1")
    result = oc("track", "PT1", *options)
    assert result.status == 0
    (call,) = (line for line in result.out.splitlines() if "2021-06-15" in line)
    assert call.split()[:6] == ["call", "2021-06-15", "25", "-18", "(18)", "*"]
    for words in ('"pretrained" extra', '"voice" extra', "for research, not diagnosis"):
        assert words in result.out


def test_a_version_keeps_the_scores_that_it_froze(therapy, tmp_path, base_install):
    ocdata.create_dataset(therapy, "v1")
    corrected = write_text(tmp_path / "new.csv", "speaker,visit,total", "PT1,pre,10")
    ocdata.ingest_files(therapy, shi=corrected, replace=True)
    assert ocmodels.track_speaker(therapy, "PT1").visits[0].shi == 10
    assert ocmodels.track_speaker(therapy, "PT1", dataset="v1").visits[0].shi == 60


def test_odd_names_are_plain_text_and_stay_in_the_reports_folder(study, tmp_path, oc):
    speaker = r"../$\nonsense{$"
    rows = ("speaker,visit,total", rf"{speaker},$\frac$,20", f"{speaker},術後,10")
    people = write_text(tmp_path / "people.csv", *(row.rpartition(",")[0] for row in rows))
    ocdata.ingest_files(study, speakers=people, shi=write_text(tmp_path / "forms.csv", *rows))
    result = oc("track", speaker)
    assert result.status == 0
    assert "no recordings" in result.out
    assert len(list(study.root.glob("reports/track-*.png"))) == 1


def test_mistakes_get_a_message(therapy, oc, base_install):
    unknown = oc("track", "PT 1")
    assert (unknown.status, "Did you mean PT1?" in unknown.err) == (2, True)
    unfit = oc("track", "PT1", "--plot", "picture.doc")
    assert (unfit.status, ".png" in unfit.err) == (2, True)
