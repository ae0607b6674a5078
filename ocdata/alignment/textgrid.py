"""Praat TextGrids with interval tiers, in the long text format."""

from collections.abc import Mapping, Sequence

Interval = tuple[float, float, str]  # start, end, label
DECIMALS = 6


def textgrid_text(duration: float, tiers: Mapping[str, Sequence[Interval]]) -> str:
    """The text of a TextGrid, to be saved as UTF-8.

    Praat wants each tier to cover the whole sound, so gaps become empty intervals. An interval
    that overlaps the one before starts where that one ends, and one of no length is left out.
    """
    duration = round(float(duration), DECIMALS)
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        "xmin = 0",
        f"xmax = {_number(duration)}",
        "tiers? <exists>",
        f"size = {len(tiers)}",
        "item []:",
    ]
    for tier_number, (name, labelled) in enumerate(tiers.items(), start=1):
        intervals = _covering(labelled, duration)
        lines += [
            f"    item [{tier_number}]:",
            '        class = "IntervalTier"',
            f"        name = {_quoted(name)}",
            "        xmin = 0",
            f"        xmax = {_number(duration)}",
            f"        intervals: size = {len(intervals)}",
        ]
        for number, (start, end, label) in enumerate(intervals, start=1):
            lines += [
                f"        intervals [{number}]:",
                f"            xmin = {_number(start)}",
                f"            xmax = {_number(end)}",
                f"            text = {_quoted(label)}",
            ]
    return "\n".join(lines) + "\n"


def _covering(labelled: Sequence[Interval], duration: float) -> list[Interval]:
    intervals: list[Interval] = []
    covered = 0.0
    for start, end, label in sorted(labelled):
        start = max(round(float(start), DECIMALS), covered)
        end = min(round(float(end), DECIMALS), duration)
        if end <= start:
            continue
        if start > covered:
            intervals.append((covered, start, ""))
        intervals.append((start, end, label))
        covered = end
    if covered < duration:
        intervals.append((covered, duration, ""))
    return intervals


def _number(seconds: float) -> str:
    return f"{seconds:.{DECIMALS}f}".rstrip("0").removesuffix(".")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
