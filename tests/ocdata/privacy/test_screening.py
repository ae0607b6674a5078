from itertools import cycle, islice

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, needs_real_data, write_audio, write_text

import ocdata
from ocdata.tables.screening import Reason, reason_to_leave_out

SPEAKERS = [f"PT{number}" for number in range(1, 13)]
NAMES = [f"{stem}{end}" for stem in ("Jans", "Pieters", "Müll") for end in ("en", "er", "e", "ma")]


def repeated(*values):
    return list(islice(cycle(values), len(SPEAKERS)))


def counted(template, first=0, step=1):
    return [template.format(first + step * number) for number in range(len(SPEAKERS))]


def judge(name, values, rows_each=1):
    return reason_to_leave_out(name, list(zip(SPEAKERS, values, strict=False)) * rows_each)


KEPT = {
    "expert_score": counted("1.{}7", 10),
    "rating": counted("{}", 40, 5),
    "cpp": counted("{},25", 3),
    "gewicht": counted("{} kg", 60),
    "opening": [*counted("{}", 20)[:9], "Refused", "not done", "<5"],
    "mpt": [*counted("{}", 5)[:9], "?", "n/a", "999999"],
    "bmi": repeated("21", "#REF!", "#DIV/0!", "#N/B"),
    "f2": counted("{}", 1100, 37),
    "dose_cgy": counted("{}", 5000, 100),
    "n_samples": counted("{}", 160000, 311),
    "year": repeated("2020", "2021"),
    "ward": repeated("A", "B", "C"),
    "clinic": [*repeated("Amsterdam", "Den Haag")[:11], "Leiden"],
    "education": repeated("primary school", "secondary school", "university"),
    "peg": [*repeated("yes", "no")[:11], "removed"],
    "dropout": ["x", *[""] * 11],
    "tnm": counted("T{}N0M0"),
    "diagnosis": counted("carcinoma of the floor of the mouth, second primary, grade {}"),
    "tumour_site": NAMES,
    "surgery_date": counted("2021-03-{}", 10),
    "match_set": counted("m{}"),
    "origin": repeated("synthetic"),
}
LEFT_OUT = {
    "fname": (repeated("Jan", "Piet"), Reason.HEADER),
    "anschrift": (repeated("Hauptstraße 1"), Reason.HEADER),
    "fallnummer": (counted("{}", 1), Reason.HEADER),
    "nazwisko": (NAMES, Reason.UNIQUE_TEXT),
    "фамилия": (counted("Иванов{}"), Reason.UNIQUE_TEXT),
    "familie": (repeated(*NAMES[:6]), Reason.UNIQUE_TEXT),
    "mantelzorger": ([*["geen"] * 10, "Anna Visser", "Els"], Reason.UNIQUE_TEXT),
    "origin": (NAMES, Reason.UNIQUE_TEXT),
    "pc": (counted("10{} AB", 10), Reason.UNIQUE_TEXT),
    "remarks": (repeated("tired", "hoarse"), Reason.FREE_TEXT),
    "obs": ([*repeated("hoarse", "tired")[:11], "Mrs Visser"], Reason.FREE_TEXT),
    "verloop": ([*repeated("goed")[:11], "belde op 3 mei 2021"], Reason.FREE_TEXT),
    "score": ([*counted("{}")[:11], "ask Anna Visser"], Reason.UNIQUE_TEXT),
    "hn": (counted("{}", 204813, 17), Reason.ID_NUMBERS),
    "ref": (counted("{}.0", 48213, 17), Reason.ID_NUMBERS),
    "lab": (counted("00{}", 10), Reason.ID_NUMBERS),
    "volgnr": (counted("{}", 1), Reason.ID_NUMBERS),
    "jahrgang": (counted("{}", 1941, 2), Reason.ID_NUMBERS),
    "total": (counted("{}", 31612345678), Reason.ID_NUMBERS),
    "zh": (counted("ZH{}", 204813), Reason.CONTACT_DETAILS),
    "bereikbaar": (repeated("06-12 34 56 78"), Reason.CONTACT_DETAILS),
    "treatment": (repeated("RT", "ask a.visser@example.org"), Reason.CONTACT_DETAILS),
    "fodt": (counted("{}-03-1951", 13), Reason.DATES),
}


@pytest.mark.parametrize("rows_each", [1, 20])
def test_measurements_categories_and_clinical_columns_are_kept_and_nothing_else(rows_each):
    found = {name: judge(name, values, rows_each) for name, values in KEPT.items()}
    assert found == dict.fromkeys(KEPT)
    found = {name: judge(name, values, rows_each) for name, (values, _) in LEFT_OUT.items()}
    assert found == {name: reason for name, (_, reason) in LEFT_OUT.items()}


def test_too_few_speakers_keep_only_known_columns_and_measurements():
    assert judge("ward", ["A"] * 4, rows_each=50) is Reason.FEW_SPEAKERS
    assert judge("hn", ["48213"]) is Reason.ID_NUMBERS
    for name, value in (("rating", "3"), ("smoker", "former"), ("mic", "headset")):
        assert judge(name, [value]) is None


def test_a_phone_and_a_words_number_are_not_a_persons():
    for name, values in (("phone", ["AH0", "t", "ʃ"]), ("word_number", "123")):
        assert reason_to_leave_out(name, [("PT1", value) for value in values]) is None
    assert judge("phone", repeated("4711")) is Reason.HEADER


def test_first_names_that_many_speakers_share_are_no_category():
    cells = [(f"PT{number}", f"Name{number % 60}") for number in range(300)]
    assert reason_to_leave_out("imie", cells) is Reason.UNIQUE_TEXT


def test_a_word_that_each_speaker_reads_is_kept():
    words = [f"word {first}{second}" for first in "abcdefgh" for second in "abcdefgh"]
    cells = [(speaker, word) for speaker in SPEAKERS for word in words]
    assert reason_to_leave_out("target", cells) is None


@given(st.lists(st.from_regex(r"[A-Z][a-z]{3}sen", fullmatch=True), min_size=1, unique=True))
def test_a_name_for_each_speaker_is_never_kept(names):
    cells = [(f"PT{number}", name) for number, name in enumerate(names)]
    assert reason_to_leave_out("x", cells * 3) is not None


@needs_real_data
def test_the_real_tables_keep_their_columns():
    tables = [*DATA.glob("*/recordings.csv"), *DATA.glob("*/matched.csv")]
    judged = set()
    for path in tables:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        for name in {"diagnosis", "match_set", "expert_score"}.intersection(table):
            cells = zip(table["speaker"], table[name], strict=True)
            assert reason_to_leave_out(name, cells) is None
            judged.add(name)
    assert len(judged) == 3


def write_speakers(path, speakers=SPEAKERS, **columns):
    pd.DataFrame({"speaker": speakers, **columns}).to_csv(path, index=False)
    return path


def stored_columns(study):
    return study.manifest().further_columns("visits")


def test_ingest_says_what_it_kept_and_left_out_and_keep_overrules_it(oc, study, tmp_path):
    table = write_speakers(tmp_path / "s.csv", Ward=KEPT["ward"], Nazwisko=NAMES, Remarks=NAMES)
    result = oc("ingest", "--speakers", table)
    said = " ".join(f"{result.out} {result.err}".split())
    assert "further columns stored: Ward." in said
    assert "Nazwisko (text that speakers do not share); Remarks (free text)" in said
    assert "--keep" in said
    assert stored_columns(study) == ["ward"]
    assert oc("ingest", "--speakers", table, "--keep", "remarks").status == 0
    assert stored_columns(study) == ["remarks", "ward"]
    mistyped = oc("ingest", "--speakers", table, "--keep", "Remark")
    assert (mistyped.status, "Did you mean Remarks?" in mistyped.err) == (2, True)


def test_a_sheet_of_one_new_speaker_is_judged_with_what_the_study_holds(study, tmp_path):
    table = write_speakers(tmp_path / "s.csv", ward=KEPT["ward"], buddy=NAMES)
    ocdata.ingest_files(study, speakers=table, keep=["buddy"])
    newcomer = write_speakers(tmp_path / "new.csv", ["PT13"], ward=["D"], buddy=["Visser"])
    ocdata.ingest_files(study, speakers=newcomer)
    assert study.manifest()["visits"]["PT13", "1"] == {"speaker": "PT13", "visit": "1", "ward": "D"}


def test_a_patterns_fields_are_judged_and_set_values_are_not(study, tmp_path):
    for seed, name in enumerate(NAMES[:2]):
        write_audio(tmp_path / f"in/PT{seed}/headset/{name}_zin1.wav", seed)
    report = ocdata.ingest_files(
        study, tmp_path / "in", pattern="{speaker}/{mic}/{wie}_{stimulus}", fixed={"batch": "red"}
    )
    assert study.manifest().further_columns("recordings") == ["batch", "mic"]
    assert any("not stored" in notice and "wie" in notice for notice in report.notices)


def test_a_table_of_stimuli_keeps_what_describes_them(study, tmp_path):
    table = write_text(tmp_path / "s.csv", "stimulus,gloss,notes", "s1,cat,by Els", "s2,a dog,")
    ocdata.ingest_files(study, stimuli=table)
    assert study.manifest().further_columns("stimuli") == ["gloss"]
