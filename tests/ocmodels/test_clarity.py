import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import stats
from scipy.signal import butter, sosfilt
from support import DATA, needs_real_data
from tiny_models import save_wav2vec2

import ocdata
import ocmodels
from ocmodels.measures.distance import directions, distances, warped_distance
from ocmodels.measures.hearing import Hearing
from ocmodels.measures.scoring import score_visits

SYMBOLS = ["A", "S", "T", "|"]


def spoken(text, certainty):
    """Synthetic posteriors: a frame a symbol, each followed by a blank frame."""
    posteriors = np.zeros((2 * len(text), len(SYMBOLS)))
    posteriors[np.arange(len(text)) * 2, [*map(SYMBOLS.index, text)]] = certainty
    return posteriors


def scored(*rows):
    """From rows of speaker, visit, stimulus, whether a control, and posteriors."""
    table = pd.DataFrame([r[:4] for r in rows], columns=["speaker", "visit", "stimulus", "control"])
    heard = [Hearing.of(row[4]) for row in rows]
    visits = score_visits(table.assign(group="any"), heard, SYMBOLS, [np.empty(0)] * len(rows))
    return {(visit.speaker, visit.visit): visit for visit in visits}


def test_clarity_is_the_mean_top_posterior_where_the_blank_loses():
    frames = [[0.9, 0.1], [0.7, 0.0], [0.3, 0.1], [0.2, 0.5], [0.0, 0.0]]
    heard = Hearing.of(np.array(frames))
    assert heard.clarity == pytest.approx((0.9 + 0.7 + 0.5) / 3)
    assert heard.counts.tolist() == [1, 1]
    assert heard.strengths.tolist() == [0.9, 0.5]


@pytest.mark.parametrize("frames", [0, 5])
def test_nothing_recognised_is_missing_and_not_zero(frames):
    (visit,) = scored(("P", "1", "s", False, np.zeros((frames, 4)))).values()
    assert np.isnan([visit.clarity, visit.low, visit.high]).all()
    assert visit.little_speech
    assert visit.weakest == []


def test_the_interval_is_over_recordings_or_else_over_stretches_of_sounds():
    values = [0.7, 0.8, 0.75]
    visits = scored(
        *(("P", "1", f"s{n}", False, spoken("AST", value)) for n, value in enumerate(values)),
        ("P", "2", "s0", False, spoken("ASTA" * 3, np.repeat(values, 4))),
    )
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    for visit, over in zip(visits.values(), ("recordings", "sounds"), strict=True):
        assert visit.interval_over == over
        assert (visit.low, visit.high) == pytest.approx(expected)


def test_controls_count_on_the_same_stimuli_and_never_against_themselves():
    visits = scored(
        *((f"C{n}", "1", "hard", True, spoken("A", v)) for n, v in enumerate([0.7, 0.8, 0.9])),
        *((f"C{n}", "1", "easy", True, spoken("A", 1)) for n in range(3)),
        ("P", "before", "hard", True, spoken("A", 0.99)),
        ("P", "after", "hard", False, spoken("A", 0.6)),
        ("Q", "1", "other", False, spoken("A", 0.6)),
    )
    controls = visits["P", "after"].controls
    assert (controls.speakers, controls.same_stimuli) == (3, True)
    assert (controls.mean, controls.difference, controls.z) == pytest.approx((0.8, -0.2, -2))
    assert controls.high == pytest.approx(0.8 + 4.3027 * 0.1 * (4 / 3) ** 0.5, abs=1e-4)
    assert visits["C0", "1"].controls.mean == pytest.approx(((0.8 + 0.9 + 0.99) / 3 + 1) / 2)
    assert not visits["Q", "1"].controls.same_stimuli


def test_a_lone_control_has_nobody_to_be_compared_with():
    visits = scored(("C", "1", "s", True, spoken("A", 1)), ("P", "1", "s", False, spoken("A", 0.6)))
    assert visits["C", "1"].controls is None
    assert visits["P", "1"].controls.difference == pytest.approx(-0.4)
    assert np.isnan(visits["P", "1"].controls.z)


def test_a_sound_that_is_confidently_replaced_is_the_weakest():
    control = ("C", "1", "s", True, spoken("SAS|SAT", 1))
    (weak,) = scored(control, ("P", "1", "s", False, spoken("TASTAT", 1)))["P", "1"].weakest
    assert (weak.sound, weak.strength, weak.against) == ("S", pytest.approx(1 / 3), "controls")


def test_without_controls_the_least_certain_sound_is_the_weakest():
    (visit,) = scored(("P", "1", "s", False, spoken("SAT|", [0.8, 1, 0.6, 0.6]))).values()
    assert [(w.sound, w.against) for w in visit.weakest] == [("T", "certainty"), ("S", "certainty")]


def test_the_distance_is_the_textbook_recursion_and_ignores_pace():
    random = np.random.default_rng(0)
    first, second = (directions(random.standard_normal((n, 8), np.float32)) for n in (300, 41))
    costs = 1 - (first @ second.T).astype(float)
    total = np.full((301, 42), np.inf)
    total[0, 0] = 0
    for (i, j), cost in np.ndenumerate(costs):
        total[i + 1, j + 1] = cost + min(total[i, j + 1], total[i + 1, j], total[i, j] + cost)
    assert warped_distance(first, second) == pytest.approx(total[-1, -1] / 341)
    assert warped_distance(second, second.repeat(3, axis=0)) == pytest.approx(0, abs=1e-6)


def test_distances_are_to_other_controls_who_read_the_same():
    class Frames:
        def row_counts(self):
            return np.full(5, 20)

        def values(self, position):
            return np.random.default_rng([0, 0, 1, 1, 1][position]).standard_normal((20, 64))

    table = pd.DataFrame(
        {
            "recording": [*"abcde"],
            "speaker": ["C1", "C1", "C2", "P", "P"],
            "stimulus": ["s", "s", "s", "s", "t"],
            "control": [True, True, True, False, False],
            "sex": "F",
        }
    )
    found = distances(table, Frames())
    assert [len(apart) for apart in found] == [1, 1, 1, 2, 0]
    assert min(found[0][0], found[1][0], found[2][0], found[3][0]) > 0.5
    assert found[3][1] == pytest.approx(0, abs=1e-6)


def test_the_command_reports_every_visit(filled, oc):
    pytest.importorskip("transformers")
    save_wav2vec2(filled.root / "models/tiny")
    visits = oc("score", "--dataset", "v1", "--model", "models/tiny", "--json").json
    assert [visit["speaker"] for visit in visits] == ["HC1", "HC2", "HC3", "PT1", "PT2", "PT3"]
    assert [visit["controls"]["speakers"] for visit in visits] == [2, 2, 2, 3, 3, 3]
    for visit in visits:
        assert 0 <= visit["low"] < visit["clarity"] < visit["high"] <= 1
        assert visit["distance"] > 0
    text = oc("score", "--dataset", "v1", "--model", "models/tiny").out
    assert f"{visits[0]['clarity']:.3f}" in text
    assert "for research, not diagnosis" in text
    assert "cannot tell which languages" in text


def test_english_stands_in_aloud_when_the_languages_model_cannot_be_had(filled, oc, monkeypatch):
    pytest.importorskip("transformers")
    save_wav2vec2(filled.root / "models/english-960h")
    speech = "ocdata.features.pretrained.speech"
    monkeypatch.setattr(f"{speech}.ENGLISH_LETTERS", "models/english-960h")
    monkeypatch.setattr(
        "ocdata.features.extractors.posteriors.Posteriors.multilingual_model", "models/absent"
    )
    (filled.root / "oc.toml").write_text('format = 1\nlanguage = "nl"\n')
    visit = oc("score", "--json").json[0]
    assert visit["model"] == "models/english-960h"
    assert "stands in" in visit["notes"][0]
    assert "only English" in visit["notes"][1]
    named = oc("score", "--model", "models/absent")
    assert named.status == 1
    assert "--model" in named.err


def test_the_missing_extra_is_named(filled, oc, monkeypatch):
    monkeypatch.setattr("ocdata.core.extras.find_spec", lambda module: None)
    result = oc("score", "--dataset", "v1")
    assert result.status == 2
    assert '"pretrained" extra' in result.err


@needs_real_data
def test_muffled_speech_is_less_clear_and_further_from_a_control(tmp_path):
    pytest.importorskip("transformers")
    samples, rate = soundfile.read(min(DATA.glob("librispeech/audio/1998/*.flac")), 48000)
    muffled = sosfilt(butter(8, 800, fs=rate, output="sos"), samples)
    rows = ["file,speaker,group,stimulus"]
    for name, sound in {"control": samples, "quiet": samples / 30, "muffled": muffled}.items():
        soundfile.write(tmp_path / f"{name}.wav", sound, rate, "FLOAT")
        rows.append(f"{name}.wav,{name},{name},s")
    (tmp_path / "files.csv").write_text("\n".join(rows))
    study = ocdata.create_study(tmp_path / "study", language="en")
    ocdata.ingest_files(study, recordings=tmp_path / "files.csv")
    control, muffled, quiet = ocmodels.score_clarity(ocdata.draft_dataset(study)).visits
    assert quiet.clarity == pytest.approx(control.clarity, abs=1e-4)
    assert muffled.clarity < control.clarity - 0.05
    assert quiet.distance < 1e-4 < 0.1 < muffled.distance
