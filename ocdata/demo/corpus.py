"""A synthetic corpus in the shape of Monen's, as a clinic would hand it over."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from ocdata.demo.synthesiser import RATE, Room, Voice, sentence
from ocdata.manifest.creation import template_manifest
from ocdata.questionnaires.definition import shipped_questionnaires
from ocdata.tables.writer import csv_lines

SEED = 2022
CUSTOM_TAKES = 2
# Made up: the thesis publishes neither ages nor who had which surgery.
AGES = {"HC1": 66, "HC2": 52, "HC3": 74, "HC4": 59, "HC5": 61}
AGES |= {"PT1": 58, "PT2": 72, "PT3": 63, "PT4": 49, "PT5": 68, "PT6": 64}
SURGERIES = {
    "PT1": "tongue",
    "PT2": "jaw",
    "PT3": "jaw",
    "PT4": "jaw",
    "PT5": "tongue",
    "PT6": "tongue",
}
FIRST_DATE = "2021-03-24"
FOLLOWED = "PT6"
FOLLOW_UP = {"2": ("2021-09-22", 22), "3": ("2022-03-23", 9)}  # a visit's date and SHI total
NOTICE = (
    "Everything here is synthetic, made by oc demo. Only the codes, sexes, groups and first "
    "SHI\ntotals follow Monen (2022).\n"
)


def write_demo_corpus(into: str | Path, *, hum: bool = False) -> None:
    """Write first/, second/ and follow-up/ recordings, and tables. Only patients get `hum`."""
    folder = Path(into)
    template, random = (
        template_manifest("monen2022", published_speakers=True),
        np.random.default_rng(SEED),
    )
    totals = {
        row["speaker"]: int(row["answer"]) for row in template.rows("responses") if "answer" in row
    }
    by_source: dict[str, list[str]] = {}
    for row in template.rows("stimuli"):
        by_source.setdefault(row["source"], []).append(row["stimulus"])
    custom = by_source.pop("custom")[:2]
    first, second = ([stimuli[number] for stimuli in by_source.values()] for number in (0, 1))
    text_seeds = {name: number for number, name in enumerate([*first, *second, *custom])}

    def record(place: str, stimuli: Sequence[str], voice: Voice, room: Room) -> None:
        (folder / place).mkdir(parents=True)
        for stimulus in stimuli:
            for take in range(CUSTOM_TAKES if stimulus in custom else 1):
                samples = sentence(voice, room, text_seeds[stimulus], random)
                with (folder / place / f"{stimulus}_{take + 1}.wav").open("wb") as file:
                    soundfile.write(file, samples, RATE, format="WAV")

    speakers = [["speaker", "sex", "group", "surgery", "age", "date", "origin"]]
    for visit in template.rows("visits"):
        speaker = visit["speaker"]
        sex = template["speakers"][speaker,]["sex"]
        surgery = SURGERIES.get(speaker, "none")
        speakers.append(
            [speaker, sex, visit["group"], surgery, str(AGES[speaker]), FIRST_DATE, "synthetic"]
        )
        voice = _voice(sex, totals.get(speaker), random)
        room = Room(random.normal(-24, 2), random.normal(-66, 1.5), hum and speaker in totals)
        record(f"first/{speaker}", [*first, *custom], voice, room)
        record(f"second/{speaker}", second, voice, room)
        for name, (_, total) in FOLLOW_UP.items() if speaker == FOLLOWED else ():
            record(
                f"follow-up/{speaker}/{name}",
                first,
                replace(voice, impairment=_impairment(total)),
                room,
            )

    items = shipped_questionnaires()["shi15-nl"].items
    forms = [
        [speaker, *_answers(total, items, speaker == "PT2", random)]
        for speaker, total in totals.items()
    ]
    later = [
        [
            FOLLOWED,
            name,
            "OC",
            SURGERIES[FOLLOWED],
            str(AGES[FOLLOWED]),
            date,
            "synthetic",
            *_answers(total, items, False, random),
        ]
        for name, (date, total) in FOLLOW_UP.items()
    ]
    for name, rows in (
        ("speakers.csv", speakers),
        ("shi.csv", [["speaker", *items], *forms]),
        ("follow-up.csv", [["speaker", "visit", *speakers[0][2:], *items], *later]),
    ):
        (folder / name).write_text(csv_lines(rows), encoding="utf-8")
    (folder / "README.txt").write_text(NOTICE, encoding="utf-8")


def _voice(sex: str, shi: int | None, random: np.random.Generator) -> Voice:
    return Voice(
        pitch_hz=(195 if sex == "F" else 115) * random.normal(1, 0.08),
        tract_scale=(1.07 if sex == "F" else 0.97) * random.normal(1, 0.025),
        breathiness=random.uniform(0.01, 0.02),
        pace=random.normal(1, 0.06),
        impairment=random.uniform(0, 0.08) if shi is None else _impairment(shi),
    )


def _impairment(shi: int) -> float:
    return 0.35 + shi / 50


def _answers(
    total: int, items: Sequence[str], is_pt2: bool, random: np.random.Generator
) -> list[str]:
    """Made-up answers with this sum. PT2 left E4 blank, and gave the other E items 0 or 1."""
    fixed = {"E1": 1, "E2": 0, "E3": 1, "E4": 0, "E5": 0} if is_pt2 else {}
    free = [item for item in items if item not in fixed]
    points = random.multivariate_hypergeometric([4] * len(free), total - sum(fixed.values()))
    answers = fixed | dict(zip(free, points.tolist(), strict=True))
    return ["" if is_pt2 and item == "E4" else str(answers[item]) for item in items]
