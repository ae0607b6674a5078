"""Cutting long recordings at the labelled intervals of Praat TextGrids."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ocdata.core.errors import OcError, UsageError, listing
from ocdata.tables.grids import MAX_MEGABYTES, read_text
from ocdata.tables.headers import Headers
from ocdata.tables.numbers import number_text
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import clean, keyword, slug

Interval = tuple[float, float, str]


def tier_columns(tiers: Sequence[str]) -> dict[str, str]:
    """The tier that gives each column. A tier named alone gives the stimulus."""
    columns = {}
    for option in tiers:
        name, _, tier = option.rpartition("=")
        column = (Headers().meaning(name) or [slug(name) or "stimulus"])[0]
        if column in columns:
            raise UsageError(f"Two tiers give {column}. Write --tier COLUMN=TIER.")
        columns[column] = tier
    return columns


def cut_by_tiers(sheet: Sheet, paths: dict[Row, Path], tiers: dict[str, str]) -> None:
    """Replace each row by its intervals on the first tier. Other tiers label those intervals."""
    rows = []
    for row in sheet.rows:
        if row not in paths:
            rows.append(row)
            continue
        try:
            grid = _textgrid_beside(paths[row])
            intervals = _read_tiers(grid, tiers)
        except OcError as error:
            row.refuse(None, str(error))
            rows.append(row)
            del paths[row]
            continue
        name = str(PurePosixPath(row["file"]).with_suffix(grid.suffix))
        for number, (start, end, _) in enumerate(next(iter(intervals.values())), start=1):
            labels = {c: _label_at((start + end) / 2, tier) for c, tier in intervals.items()}
            span = {"start": number_text(start), "end": number_text(end)}
            rows.append(Row(name, number, row.values | labels | span, list(row.problems)))
            paths[rows[-1]] = paths[row]
    sheet.rows = rows
    sheet.columns = list(dict.fromkeys([*sheet.columns, *tiers, "start", "end"]))


def _textgrid_beside(audio: Path) -> Path:
    for suffix in (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID"):
        if audio.with_suffix(suffix).is_file():
            return audio.with_suffix(suffix)
    raise OcError(f"there is no {audio.stem}.TextGrid beside it. Ingest it without --tier.")


def _read_tiers(path: Path, wanted: dict[str, str]) -> dict[str, list[Interval]]:
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise OcError(f"{path.name} is larger than {MAX_MEGABYTES} MB. Split the recording.")
    try:
        tiers = [
            (tier["name"], [(float(a), float(b), clean(label)) for a, b, label in tier["entries"]])
            for tier in parseTextgridStr(read_text(path))["tiers"]
            if tier["class"] == "IntervalTier"
        ]
    except (PraatioException, ValueError, IndexError, KeyError, TypeError, AttributeError):
        raise OcError(f"{path.name} cannot be read. Save it from Praat as a text file.") from None
    intervals = {}
    for column, name in wanted.items():
        named = [entries for tier, entries in tiers if keyword(tier) == keyword(name)]
        if len(named) != 1:
            names = listing(tier for tier, _ in tiers) or "none"
            raise OcError(f'{path.name} needs one interval tier "{name}". It has: {names}.')
        intervals[column] = sorted(interval for interval in named[0] if interval[2])
        if not intervals[column]:
            raise OcError(f'{path.name} has no labelled interval on tier "{name}".')
    return intervals


def _label_at(moment: float, intervals: list[Interval]) -> str:
    start, end, label = intervals[bisect_right(intervals, moment, key=lambda i: i[0]) - 1]
    return label if start <= moment <= end else ""
