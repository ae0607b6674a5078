"""Bringing a table of `oc segment` up to date with the corrections in its TextGrids."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ocdata.core.errors import OcError, Problem, Refusal, count, listing
from ocdata.ingest.segment_grids import labelled_cuts, read_grid, refuse_other_copies
from ocdata.ingest.segment_record import (
    ADVISORY_COLUMNS,
    RECORD_FILE,
    Cut,
    FileRecord,
    read_records,
)
from ocdata.ingest.span_times import read_time
from ocdata.tables.numbers import number_text
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import without_zeros

OF_ONE_CUT = ("stimulus", "take", "start", "end", "text", "source", "excluded")


@dataclass
class CutFile:
    """The rows that are now all the cuts of one recording, for the stimuli of its list."""

    textgrid: str
    stimuli: set[str]
    rows: list[Row] = field(default_factory=list)


class Merged(NamedTuple):
    """What a TextGrid's corrections do to the table."""

    added: list[Cut]
    removed: list[Cut]
    conflicts: list[tuple[list[Cut], list[Cut]]]  # what the table has there, and the TextGrid


def apply_corrections(sheet: Sheet, table: Path) -> list[CutFile]:
    """Give the sheet the corrected rows. Any other table of recordings is left as it is.

    Raises:
        Refusal: If a TextGrid cannot be read, or if it and the table were corrected differently.
    """
    folder = table.parent
    records = read_records(folder)
    rows_of = rows_by_record(sheet, records)
    is_marked = {"textgrid", "confidence"} <= set(sheet.columns)
    if not is_marked and not rows_of:
        return []
    if absent := [column for column in ("stimulus", "start", "end") if column not in sheet.columns]:
        if not is_marked:
            return []  # the user's own table of the same files
        message = f"it needs the column {absent[0]} to be compared with its TextGrids. Put it back."
        raise Refusal([Problem(sheet.name, message)])
    grids = {record.textgrid for record in records}
    cut_files, problems = [], []
    for record in records:
        rows = rows_of.get(record.file, [])
        try:
            others = grids - {record.textgrid}
            refuse_other_copies(folder, folder / record.file, record, others)
            corrected = _corrected(sheet, folder, record, rows)
        except Refusal as refusal:
            problems += refusal.problems
        except OcError as error:
            problems.append(Problem(sheet.name, str(error)))
        else:
            cut_files.append(CutFile(record.textgrid, set(record.texts), corrected))
    claimed = {row for rows in rows_of.values() for row in rows}
    unclaimed = [row for row in sheet.rows if row not in claimed]
    problems += _without_record(sheet, folder, unclaimed)
    if problems:
        raise Refusal(problems)
    sheet.rows = [row for cut_file in cut_files for row in cut_file.rows] + unclaimed
    for column in ADVISORY_COLUMNS:
        if column in sheet.columns:
            sheet.drop(column)
    return cut_files


def rows_by_record(sheet: Sheet, records: Sequence[FileRecord]) -> dict[str, list[Row]]:
    """By a record's file, its rows. The table may name the audio anew, after it was moved."""
    by_file = {record.file: record for record in records}
    by_grid = {record.textgrid: record for record in records}
    rows: dict[str, list[Row]] = {}
    for row in sheet.rows:
        if record := by_file.get(row["file"].replace("\\", "/")) or by_grid.get(row["textgrid"]):
            rows.setdefault(record.file, []).append(row)
    return rows


def cut_of(row: Row, stimuli: Collection[str]) -> Cut:
    """Raises Refusal if the row has no times."""
    times = []
    for column in ("start", "end"):
        try:
            # With no unit in the header, there is always a time.
            times.append(read_time(row[column], None, lambda: None) or 0.0)
        except ValueError as error:
            raise Refusal([Problem(row.file, str(error), row.number, column)]) from None
    label = row["stimulus"]
    if label not in stimuli:  # a spreadsheet saves 001 as 1
        meant = [one for one in stimuli if without_zeros(one) == without_zeros(label)]
        label = meant[0] if len(meant) == 1 else label
    return Cut.rounded(times[0], times[1], label)


def _corrected(sheet: Sheet, folder: Path, record: FileRecord, rows: list[Row]) -> list[Row]:
    written = {segment.cut: segment for segment in record.segments}
    in_table = {row: cut_of(row, record.texts) for row in rows}
    in_grid = list(written)
    if (folder / record.textgrid).is_file():
        grid = read_grid(folder / record.textgrid, record)
        in_grid = grid.cuts
        sheet.notices += grid.notices
    else:
        sheet.notices.append(
            f"{record.textgrid} is not beside {sheet.name}, so the table alone gives its cuts."
        )
    added, removed, conflicts = merge_corrections(list(written), list(in_table.values()), in_grid)
    if conflicts:
        raise Refusal(_conflict(record.textgrid, sheet.name, *sides) for sides in conflicts)
    texts = dict(record.texts)
    for row, cut in in_table.items():
        was = max(written, key=cut.overlap, default=None)
        is_relabelled = was is not None and cut.overlap(was) > 0 and was.label != cut.label
        if was is not None and is_relabelled and row["text"] == record.texts[was.label]:
            row.values["text"] = ""
        elif row["text"] and row["text"] != record.texts.get(cut.label):
            texts[cut.label] = row["text"]
        # The ingest numbers the takes, so that they stay right when one is added or deleted.
        if was is not None and row["take"] == str(written[was].take):
            row.values["take"] = ""
        row.values["stimulus"] = cut.label
    corrected = [row for row, cut in in_table.items() if cut not in removed]
    corrected += [_new_row(cut, in_grid.index(cut) + 1, record, in_table) for cut in added]
    for row in corrected:
        if "text" in sheet.columns and row["text"] in ("", record.texts.get(row["stimulus"])):
            row.values["text"] = texts.get(row["stimulus"], "")
    if added or removed:
        changed = dict.fromkeys(cut.label for cut in sorted([*added, *removed]))
        sheet.notices.append(f"{record.textgrid}: your corrections are taken: {listing(changed)}.")
    return corrected


def merge_corrections(written: list[Cut], in_table: list[Cut], in_grid: list[Cut]) -> Merged:
    """Each stretch of the recording is taken from whichever of the two was changed there."""
    versions = [set(written), set(in_table), set(in_grid)]
    merged = Merged([], [], [])
    for stretch in _stretches(set.union(*versions) - set.intersection(*versions)):
        before, table, grid = (stretch & version for version in versions)
        if grid in (before, table):
            continue
        if table == before:
            merged.added.extend(sorted(grid - table))
            merged.removed.extend(sorted(table - grid))
        else:
            merged.conflicts.append((sorted(table), sorted(grid)))
    return merged


def _conflict(textgrid: str, table_name: str, table: list[Cut], grid: list[Cut]) -> Problem:
    message = (
        f"it was changed to {listing(grid) or 'nothing'}, where {table_name} was changed to "
        f"{listing(table) or 'nothing'}. Make the two agree, or undo one change."
    )
    return Problem(textgrid, message, code="contradiction")


def _stretches(cuts: set[Cut]) -> Iterator[set[Cut]]:
    """The groups of cuts that overlap."""
    group: set[Cut] = set()
    end = 0.0
    for cut in sorted(cuts):
        if group and cut.start >= end:
            yield group
            group = set()
        group.add(cut)
        end = max(end, cut.end)
    if group:
        yield group


def _new_row(cut: Cut, number: int, record: FileRecord, in_table: dict[Row, Cut]) -> Row:
    """With what the user added to the row that it corrects, or else to all rows of its file."""
    values = {"file": record.file, "channel": record.channel}
    nearest = max(in_table, key=lambda row: cut.overlap(in_table[row]), default=None)
    if nearest is not None and cut.overlap(in_table[nearest]) > 0:
        is_same = in_table[nearest].label == cut.label
        values = {c: v for c, v in nearest.values.items() if is_same or c not in OF_ONE_CUT}
        values["excluded"] = nearest["excluded"]
    elif nearest is not None:
        values |= {
            column: value
            for column, value in nearest.values.items()
            if column not in OF_ONE_CUT and all(row[column] == value for row in in_table)
        }
    times = {"start": number_text(cut.start), "end": number_text(cut.end)}
    return Row(record.textgrid, number, values | times | {"stimulus": cut.label})


def _without_record(sheet: Sheet, folder: Path, rows: list[Row]) -> Iterator[Problem]:
    """Without the record, a TextGrid can only be compared with the table."""
    by_grid: dict[str, list[Row]] = {}
    for row in rows:
        if row["textgrid"]:
            by_grid.setdefault(row["textgrid"], []).append(row)
    absent = [name for name in by_grid if not (folder / name).is_file()]
    if absent:
        sheet.notices.append(
            f"{count(len(absent), 'TextGrid')} not beside {sheet.name}, so no correction is read "
            f"from {listing(absent)}."
        )
    for name, own in by_grid.items():
        if name in absent:
            continue
        if set(labelled_cuts(folder / name)) != {cut_of(row, ()) for row in own}:
            yield Problem(
                name,
                f"it differs from {sheet.name}, and without {RECORD_FILE} oc cannot tell which "
                "was corrected. Put that file back, make the two agree, or move the TextGrid away.",
            )


def shorten_names(cut_files: Sequence[CutFile]) -> None:
    """Once the audio is located. How far away the table's folder lies says nothing about it."""
    for row in (row for cut_file in cut_files for row in cut_file.rows):
        parts = [part for part in PurePosixPath(row["file"]).parts if part != ".."]
        row.values["file"] = "/".join(parts)
