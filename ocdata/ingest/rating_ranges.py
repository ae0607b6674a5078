"""Guarding a scale that nobody declared against a slip of the hand, or a second range."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from ocdata.core.errors import Problem
from ocdata.manifest.manifest import Manifest
from ocdata.manifest.rating_checks import declaration
from ocdata.questionnaires.scales import declared_scale
from ocdata.storage.settings import Settings
from ocdata.tables.sheet import Row

SHORT_SCALES_END_AT = (5, 7, 10)
MIN_VALUES = 5  # to tell a range by
MIN_VALUES_OF_A_LISTENER = 3
MAX_SHARE_OF_STRAYS = 0.1
STRAY_FACTOR = 1.5  # so that a 7 among ratings up to 5 is a rating, and a 9 a code for missing
MIN_MEDIAN_OF_A_LONG_SCALE = 20
STORED = "the study"


def refuse_other_ranges(rows: Sequence[Row], before: Manifest, settings: Settings) -> None:
    by_scale: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if not row.problems:
            by_scale[row["scale"]].append(row)
    by_source: dict[str, dict[tuple[str, str], list[float]]] = {n: {} for n in by_scale}
    for stored in before.rows("ratings"):
        if stored["scale"] in by_source:
            values = by_source[stored["scale"]].setdefault((stored["listener"], STORED), [])
            values.append(float(stored["value"]))
    for name, own in by_scale.items():
        if declared_scale(name, settings.scales) is None:
            sources = by_source[name]
            for row in own:
                sources.setdefault((row["listener"], row.file), []).append(float(row["value"]))
            if not _refuse_two_ranges(name, own, sources):
                _refuse_strays(name, own, [v for values in sources.values() for v in values])


def _refuse_two_ranges(
    name: str, rows: Sequence[Row], sources: dict[tuple[str, str], list[float]]
) -> bool:
    enough = {s: values for s, values in sources.items() if len(values) >= MIN_VALUES_OF_A_LISTENER}
    short = [s for s, values in enough.items() if 0 < max(values) <= SHORT_SCALES_END_AT[-1]]
    long = [s for s, values in enough.items() if median(values) >= MIN_MEDIAN_OF_A_LONG_SCALE]
    if not short or not long:
        return False
    low, high = short[-1], long[-1]
    message = (
        f"{name} seems to have two ranges: {low[0]} rates up to {max(sources[low]):g} in {low[1]}, "
        f"and {high[0]} up to {max(sources[high]):g} in {high[1]}. Give each range a scale of its "
        f"own or, if it is one scale, {declaration(name)}."
    )
    for row in rows:
        row.problems.append(Problem(row.file, message, code="off-scale"))
    return True


def _refuse_strays(name: str, rows: Sequence[Row], values: list[float]) -> None:
    for end in SHORT_SCALES_END_AT:
        strays = [value for value in values if value > end]
        are_few = len(strays) <= max(1, MAX_SHARE_OF_STRAYS * len(values))
        others = len(values) - len(strays)
        if strays and are_few and others >= MIN_VALUES and min(strays) > STRAY_FACTOR * end:
            for row in rows:
                if float(row["value"]) > end:
                    message = (
                        f'"{row["value"]}" stands out: the other {others:,} ratings of {name} are '
                        f"at most {end}. Correct it or, if it is right, {declaration(name)}."
                    )
                    row.refuse(row["header"], message, "off-scale")
            return
