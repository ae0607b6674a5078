"""A synthetic clinic's raw material: each visit as one long recording, and the tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, sosfiltfilt

from ocdata.alignment.espeak import synthesise
from ocdata.alignment.phonetics import describe_phone
from ocdata.core.arguments import StrPath
from ocdata.core.arrays import Array
from ocdata.questionnaires.definition import shipped_questionnaires
from ocdata.tables.writer import csv_lines

SEED = 2025
LANGUAGE = "nl"
PROMPTS = {
    "zin1": "Sanne zoekt zes sokken in de kast.",
    "zin2": "De kat ligt stil op het warme dak.",
    "zin3": "Wij fietsen samen naar het station.",
    "zin4": "Kees bakt een taart met kersen.",
    "zin5": "Mijn buurman leest soms de krant.",
    "zin6": "Op dinsdag eten we soep met kaas.",
}
REMARK = "Goed zo, gaat u maar verder."
NOISE_DBFS = -66
NOTICE = "Everything here is synthetic: the voices are espeak-ng's, and the people are made up.\n"


@dataclass(frozen=True)
class Reader:
    speaker: str
    sex: str
    age: int
    variant: str  # of espeak-ng's voice
    severity: float | None = None  # from 0 to 1; None for a control


READERS = (
    Reader("HC1", "M", 66, "m1"),
    Reader("HC2", "F", 52, "f1"),
    Reader("HC3", "M", 71, "m3"),
    Reader("HC4", "F", 59, "f3"),
    Reader("HC5", "M", 61, "m4"),
    Reader("PT1", "M", 58, "m2", 0.9),
    Reader("PT2", "F", 72, "f2", 0.3),
    Reader("PT3", "M", 63, "m6", 0.7),
    Reader("PT4", "F", 55, "f4", 0.5),
    Reader("PT5", "M", 68, "m7", 1.0),
)
FIRST_DATE = "2025-03-03"
# Another patient, before surgery and three times after it: each visit's date and severity.
FOLLOWED = Reader("PT6", "F", 64, "f5")
FOLLOW_UP = {"2025-01-13": 0.1, "2025-02-24": 1.0, "2025-05-19": 0.8, "2025-11-10": 0.55}
LISTENER_BIASES = {"L1": -4, "L2": 0, "L3": 5}


def write_demo_clinic(into: StrPath) -> None:
    """Write synthetic long recordings of Dutch prompts, to practise on. It needs espeak-ng.

    `visits/` has one file each for five controls and five patients, who are described in
    speakers.csv, shi.csv and ratings.csv. `follow-up/` has four visits of a sixth patient, with
    their forms in follow-up.csv. Patients speak more slowly, and with a duller /s/.

    Args:
        into: The folder to make.

    Raises:
        UsageError: If espeak-ng is not installed.
    """
    folder, random = Path(into), np.random.default_rng(SEED)
    items = shipped_questionnaires()["shi15-nl"].items
    speakers = [["speaker", "sex", "age", "group", "date", "origin"]]
    forms, ratings = [["speaker", *items]], [["listener", "speaker", "intelligibility"]]
    for reader in READERS:
        texts, severity = list(PROMPTS.values()), reader.severity or 0
        if reader.speaker == "PT2":
            del texts[3]  # a prompt that was skipped
        if reader.speaker == "PT3":
            texts[1:2] = [texts[1], REMARK, texts[1]]  # a retake
        path = folder / "visits" / f"{reader.speaker}.wav"
        record_visit(path, texts, reader.variant, severity, random)
        group = "control" if reader.severity is None else "OC"
        speakers.append(
            [reader.speaker, reader.sex, str(reader.age), group, FIRST_DATE, "synthetic"]
        )
        if reader.severity is not None:
            forms.append([reader.speaker, *_answers(severity, len(items), random)])
        for listener, bias in LISTENER_BIASES.items():
            rating = np.clip(88 - 55 * severity + bias + random.normal(0, 7), 0, 100)
            ratings.append([listener, reader.speaker, f"{rating:.0f}"])
    later_forms = [["speaker", "date", "sex", "group", "origin", *items]]
    for date, severity in FOLLOW_UP.items():
        path = folder / "follow-up" / f"{FOLLOWED.speaker}_{date}.wav"
        record_visit(path, list(PROMPTS.values()), FOLLOWED.variant, severity, random)
        answers = _answers(severity, len(items), random)
        later_forms.append([FOLLOWED.speaker, date, FOLLOWED.sex, "OC", "synthetic", *answers])
    tables = {
        "prompts.csv": [["stimulus", "text"], *map(list, PROMPTS.items())],
        "speakers.csv": speakers,
        "shi.csv": forms,
        "ratings.csv": ratings,
        "follow-up.csv": later_forms,
    }
    for name, rows in tables.items():
        (folder / name).write_text(csv_lines(rows), encoding="utf-8")
    (folder / "README.txt").write_text(NOTICE, encoding="utf-8")


def record_visit(
    path: Path, texts: Sequence[str], variant: str, severity: float, random: np.random.Generator
) -> None:
    """Write the texts as one file, with pauses. `REMARK` is said by the examiner."""
    parts, tempo = [], random.normal(160, 7) - 35 * severity
    for text in texts:
        # No two readings are alike, or ingest would take them for copies.
        reading = synthesise(
            text,
            LANGUAGE,
            variant="m5" if text == REMARK else variant,
            words_a_minute=round(tempo + random.normal(0, 3)),
            pitch=int(random.integers(42, 58)),
        )
        samples, sample_rate = 0.4 * reading.samples.astype(float), reading.sample_rate
        dull = sosfiltfilt(butter(6, 1500, fs=sample_rate, output="sos"), samples)
        for phone in reading.phones:
            if text != REMARK and describe_phone(phone.phone).is_sibilant:
                span = slice(round(phone.start * sample_rate), round(phone.end * sample_rate))
                kept = 10 ** (-2 * severity)  # up to 40 dB less hiss
                samples[span] = kept * samples[span] + (1 - kept) * dull[span]
        parts += [_pause(sample_rate, random), samples]
    sound = np.concatenate([*parts, _pause(sample_rate, random)])
    sound += random.normal(0, 10 ** (NOISE_DBFS / 20), len(sound))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, sound, sample_rate, format="WAV")


def _pause(sample_rate: int, random: np.random.Generator) -> Array:
    return np.zeros(round(random.uniform(0.8, 1.4) * sample_rate))


def _answers(severity: float, items: int, random: np.random.Generator) -> list[str]:
    answers = random.binomial(4, 0.05 + 0.6 * severity, items)
    answers[-1] = 0  # which shows that the form counts from 0
    return list(map(str, answers))
