"""Runs the manual's recipes on files of the corpora's shapes."""

import re
import shlex
import struct
from pathlib import Path

import numpy as np
import pytest
from support import snapshot, voice, write_audio, write_text

MANUAL = Path(__file__).resolve().parents[3] / "docs/exchange.md"


@pytest.fixture
def follow(oc, study, tmp_path, monkeypatch):
    """Runs the commands of a section's code block, in the folder with the files."""
    monkeypatch.chdir(tmp_path)

    def run(heading, block=0):
        section = MANUAL.read_text(encoding="utf-8").partition(f"## {heading}")[2]
        commands = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[block]
        for command in commands.replace("\\\n", " ").splitlines():
            result = oc(*shlex.split(command)[1:])
            assert result.status == 0, result.err
        return study.recordings()

    return run


def write_nsp(path, seed):
    samples = np.round(voice(seed, 0.3, 50000) * 32767).astype("<i2")
    header = b"May 26 23:57:43 1998" + struct.pack("<IIHH", 50000, len(samples), 13000, 0xFFFF)
    chunks = {b"HEDR": header, b"SDA_": samples.tobytes()}
    body = b"".join(name + struct.pack("<I", len(data)) + data for name, data in chunks.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"FORMDS16" + struct.pack("<I", len(body)) + body)


def test_saarbruecken(follow, study, tmp_path):
    for session in (1, 713, 1580, 9999):
        write_nsp(tmp_path / f"svd/{session}/vowels/{session}-a_n.nsp", session)
        write_nsp(tmp_path / f"svd/{session}/vowels/{session}-a_n-egg.egg", session + 1)
    write_nsp(tmp_path / "svd/1/sentences/1-phrase.nsp", 5)
    write_text(
        tmp_path / "voice_data.csv",
        "AufnahmeID,AufnahmeTyp,AufnahmeDatum,Diagnose,SprecherID,Geburtsdatum,Geschlecht,"
        "Pathologien",
        "1,n,1997-11-20,,4,1976-12-03,w,",
        "713,n,1998-05-26,,1407,1940-02-01,m,",
        '1580,p,2001-05-26,Zustand nach OP,1407,1940-02-01,m,"Stimmlippenkarzinom, Dysphonie"',
    )
    table = follow("Saarbrücken")
    assert table[["speaker", "visit", "stimulus", "group", "sex", "age"]].values.tolist() == [
        ["4", "1", "a_n", "control", "F", 20],
        ["4", "1", "phrase", "control", "F", 20],
        ["1407", "713", "a_n", "control", "M", 58],
        ["1407", "1580", "a_n", "patient", "M", 61],
    ]
    assert table["diagnosis"].iloc[-1] == "Stimmlippenkarzinom, Dysphonie"
    assert not any(b"1940-02-01" in content for content in snapshot(study.root).values())


@pytest.fixture
def people(tmp_path):
    files = ["train/id001/01_1", "train/id001/03_1", "test/id002/04_1", "test/id10242/00001"]
    for seed, file in enumerate(files):
        write_audio(tmp_path / f"corpus/{file}.wav", seed)
    write_text(tmp_path / "corpus/feats.scp", "id001-01_1 /elsewhere/raw_mfcc.1.ark:11")
    write_text(tmp_path / "people.csv", "speaker,group", "id001,OC", "id002,OC", "id10242,CON")
    return files


def test_halpern_from_the_folders(follow, people):
    assert follow("Halpern")[["speaker", "partition", "control"]].values.tolist() == [
        ["id001", "train", False],
        ["id001", "train", False],
        ["id002", "test", False],
        ["id10242", "test", True],
    ]


def test_halpern_from_lists_whose_speakers_are_videos(follow, people, tmp_path):
    lists = tmp_path / "lists"
    lists.mkdir()
    write_text(lists / "wav.scp", *(f"{n} /data/lab/{people[n]}.wav" for n in range(3)))
    write_text(lists / "utt2spk", "0 01", "1 03", "2 04")
    write_text(lists / "spk2score", "01 3.00", "03 4.22", "04 4.06")
    assert follow("Halpern", 1)[["speaker", "visit", "score"]].values.tolist() == [
        ["id001", "01", 3],
        ["id001", "03", 4.22],
        ["id002", "04", 4.06],
    ]
