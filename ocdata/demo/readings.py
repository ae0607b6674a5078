"""A few synthetic long recordings, just enough to show cutting and a profile by sound."""

from pathlib import Path

import numpy as np

from ocdata.core.arguments import StrPath
from ocdata.demo.clinic import NOTICE, PROMPTS, record_visit
from ocdata.tables.writer import csv_lines

SEED = 2026
# The clinic's prompts have too few of the corner vowels for a vowel space.
TEXTS = PROMPTS | {"zin7": "Piet doet die hoed niet af."}
# A speaker, the visit, the group, espeak-ng's voice, and how dull the /s/ is, from 0 to 1.
VISITS = (
    ("HC1", "1", "control", "f1", 0.0),
    ("HC2", "1", "control", "f3", 0.0),
    ("HC3", "1", "control", "f4", 0.0),
    ("HC4", "1", "control", "f5", 0.0),
    ("PT1", "1", "OC", "f2", 0.0),
    ("PT1", "2", "OC", "f2", 1.0),
)


def write_demo_readings(into: StrPath) -> None:
    """Write six synthetic long recordings of Dutch prompts, and their tables. It needs espeak-ng.

    They are of four controls, and of a patient whose /s/ is dull at the second of two visits.

    Args:
        into: The folder to make.

    Raises:
        UsageError: If espeak-ng is not installed.
    """
    folder, random = Path(into), np.random.default_rng(SEED)
    speakers = [["speaker", "visit", "sex", "group", "origin"]]
    for speaker, visit, group, variant, severity in VISITS:
        path = folder / f"{speaker}_{visit}.wav"
        record_visit(path, list(TEXTS.values()), variant, severity, random)
        speakers.append([speaker, visit, "F", group, "synthetic"])
    prompts = [["stimulus", "text"], *map(list, TEXTS.items())]
    (folder / "speakers.csv").write_text(csv_lines(speakers), encoding="utf-8")
    (folder / "prompts.csv").write_text(csv_lines(prompts), encoding="utf-8")
    (folder / "README.txt").write_text(NOTICE, encoding="utf-8")
