import itertools
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_audio, write_text

import ocdata
from ocdata.datasets.matching import match


def test_a_later_ingest_leaves_a_version_and_its_arrays_as_they_were(filled, corpus, oc):
    before = filled.dataset("v1")
    arrays, shards = (
        before.features("ltas"),
        {p: p.read_bytes() for p in filled.root.glob("features/*/*")},
    )
    write_audio(corpus / "audio/PT4/s0.wav", 400)
    correction = write_text(corpus / "fix.csv", "speaker,group", "HC1,OC", "PT4,OC")
    ocdata.ingest_files(filled, corpus / "audio", speakers=correction, replace=True)
    ocdata.create_dataset(filled, "v2").features("ltas")
    after = filled.dataset("v1")
    assert after.fingerprint == before.fingerprint
    pd.testing.assert_frame_equal(after.recordings, before.recordings)
    assert after.features("ltas").identical(arrays)
    assert all(path.read_bytes() == content for path, content in shards.items())
    difference = oc("dataset", "diff", "v1", "v2", "--json").json
    assert (difference["speakers_added"], len(difference["recordings_added"])) == (["PT4"], 1)
    assert {(c["column"], c["new"]) for c in difference["changed"]} == {
        ("group", "OC"),
        ("control", "no"),
    }


def test_the_fingerprint_depends_on_content_alone(filled, corpus, tmp_path):
    rows = []
    for number, row in enumerate(filled.recordings().itertuples()):
        shutil.copy(corpus / "audio" / row.original, tmp_path / f"{number}.wav")
        rows.append(f"{number}.wav,{row.speaker},{row.stimulus},{row.sex},{row.group},{row.age},7")
    other = ocdata.create_study(tmp_path / "other")
    table = write_text(
        tmp_path / "flat.csv", "file,speaker,stimulus,sex,group,age,take", *rows[::-1]
    )
    ocdata.ingest_files(other, recordings=table)
    assert ocdata.create_dataset(other, "x").fingerprint == filled.dataset("v1").fingerprint
    ocdata.ingest_files(other, shi=write_text(tmp_path / "shi.csv", "speaker,total", "PT1,20"))
    assert ocdata.create_dataset(other, "y").fingerprint != filled.dataset("v1").fingerprint


def test_a_name_is_never_reused_for_other_content(filled):
    assert ocdata.create_dataset(filled, "v1").fingerprint == filled.dataset("v1").fingerprint
    for name in ("v1", "V1"):
        with pytest.raises(ocdata.OcError, match="never changes"):
            ocdata.create_dataset(filled, name, where=["sex=F"])
    shutil.rmtree(filled.root / "datasets/v1")
    with pytest.raises(ocdata.OcError, match="not used again"):
        ocdata.create_dataset(filled, "v1", where=["sex=F"])
    with pytest.raises(ocdata.UsageError):
        ocdata.create_dataset(filled, "../v1")


def test_a_version_that_was_edited_does_not_open(filled):
    path = filled.root / "datasets/v1/visits.csv"
    path.write_text(path.read_text().replace("CON", "OC"))
    with pytest.raises(ocdata.OcError, match="was altered"):
        filled.dataset("v1")


def test_a_speaker_with_all_227_recordings_has_202_in_a_version(tmp_path):
    study = ocdata.create_study(tmp_path / "s", template="monen2022")
    stimuli = study.manifest().table("stimuli")
    takes = [
        (row.stimulus, t)
        for row in stimuli.itertuples()
        for t in range(5 if row.source == "custom" else 1)
    ]
    for seed, (stimulus, take) in enumerate(takes):
        write_audio(tmp_path / f"in/PT1/{stimulus}_{take + 1}.wav", seed, seconds=0.11)
    assert (
        ocdata.ingest_files(study, tmp_path / "in", pattern="{speaker}/{stimulus}_{take}.wav").added
        == 227
    )
    about = ocdata.create_dataset(study, "v1").summary()
    assert (about["recordings"], about["left_out"][0]["recordings"]) == (202, 25)
    assert len(ocdata.create_dataset(study, "all", include_sources=["custom"]).recordings) == 227


@pytest.mark.parametrize(
    ("where", "speakers"),
    [
        (["sex=vrouw", "age>=55"], ["HC3", "PT3"]),
        (["Group = oc", "speaker!=PT1,PT2"], ["PT3"]),
        (["control=yes", "age<55", "surgery!=jaw"], ["HC1"]),
        (["surgery=unknown", "age=55"], ["HC2", "PT2"]),
    ],
)
def test_conditions_select(filled, where, speakers):
    version = ocdata.create_dataset(filled, "part", where=where, parent="v1")
    assert version.recordings["speaker"].unique().tolist() == speakers


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("__import__('os').getcwd()", "not a condition"),
        ("aeg>3", "Did you mean age"),
        ("group!=CO", "Did you mean CON"),
        ("group>3", "holds text"),
        ("age>3 or 1", "not a number"),
        ("shi>3", "No recording is left.*shi unknown"),
    ],
)
def test_bad_conditions_are_explained(filled, condition, message):
    with pytest.raises(ocdata.OcError, match=message):
        ocdata.create_dataset(filled, "part", where=[condition])


@given(st.lists(st.tuples(st.sampled_from("FM"), st.integers(50, 62)), min_size=8, max_size=8))
def test_matching_is_optimal(people):
    table = pd.DataFrame(people, columns=["sex", "age"]).assign(speaker=list("ABCDEFGH"), visit="1")
    table["control"] = pd.array([False] * 4 + [True] * 4, "boolean")

    def merit(pairs):
        close = [(a, b) for a, b in pairs if a[0] == b[0] and abs(a[1] - b[1]) <= 3]
        return len(close), -sum((a[1] - b[1]) ** 2 for a, b in close)

    best = max(
        merit(zip(people[:4], order, strict=True)) for order in itertools.permutations(people[4:])
    )
    if not best[0]:
        with pytest.raises(ocdata.OcError, match="No patient has a control"):
            match(table, ["sex", "age"], {"age": 3})
        return
    members = [
        people["ABCDEFGH".index(s)] for s, _ in match(table, ["sex", "age"], {"age": 3}).sets
    ]
    assert (len(members) // 2, merit(zip(members[::2], members[1::2], strict=True))) == (
        best[0],
        best,
    )


def test_a_matched_version_has_its_sets_and_its_balance(filled, tmp_path, oc):
    older = write_text(tmp_path / "s.csv", "speaker,age", "PT3,80")
    ocdata.ingest_files(filled, speakers=older, replace=True)
    about = oc("dataset", "create", "m", "--match", "sex,age", "--json").json
    age = about["balance"][0]
    assert (age["before"]["patients"], age["after"]["difference"]) == (pytest.approx(61.667), 0)
    sets = filled.dataset("m").recordings.groupby("match_set")["speaker"].unique().map(list)
    assert sets.tolist() == [["HC1", "PT1"], ["HC2", "PT2"]]
    assert (
        oc("dataset", "create", "w", "--match", "sex,age", "--tolerance", "age=25", "--json").json[
            "speakers"
        ]
        == 6
    )
