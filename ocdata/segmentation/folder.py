"""The folder of cuts: a table, a TextGrid for each recording, and the record of both."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ocdata.alignment.textgrid import textgrid_text
from ocdata.core.errors import OcError, Refusal, UsageError
from ocdata.ingest.segment_grids import read_grid
from ocdata.ingest.segment_record import (
    CUTTING_TIER,
    NOTES_TIER,
    RECORD_FILE,
    TABLE_FILE,
    Cut,
    FileRecord,
    read_records,
    records_text,
)
from ocdata.ingest.segment_tables import cut_of, rows_by_record
from ocdata.storage.files import write_whole
from ocdata.tables.numbers import number_text
from ocdata.tables.reader import read_table
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import clean
from ocdata.tables.writer import csv_lines

COLUMNS = (
    *("file", "stimulus", "take", "start", "end", "confidence", "check"),
    *("text", "channel", "textgrid"),
)
NOT_THIS_FOLDER = "Choose another folder with `out`."


class CutFolder:
    """The folder as it is now. It is read again before each write, as it may be edited any time."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file. Name a folder with `out`.")
        self.path = path
        self.records = read_records(path)
        rows = [row for record in self.records for row in _rows_of(record)]
        self._sheet = Sheet(TABLE_FILE, list(COLUMNS), rows)
        for name in (TABLE_FILE, RECORD_FILE):
            if (path / name).exists() and not self.records:
                raise OcError(f"{path / name} exists, and would be overwritten. {NOT_THIS_FOLDER}")
        if (path / TABLE_FILE).exists():
            self._sheet = read_table(path / TABLE_FILE, [["file"], ["stimulus"]])
            if problems := [problem for row in self._sheet.rows for problem in row.problems]:
                raise Refusal(problems, "nothing was cut")
        self._rows = rows_by_record(self._sheet, self.records)

    def name_of(self, audio: Path) -> str:
        """The path from the table to the audio, so that the two can be moved together."""
        whole = audio.parent.resolve() / audio.name
        if whole.anchor != self.path.resolve().anchor:  # another drive
            return whole.as_posix()
        return Path(os.path.relpath(whole, self.path.resolve())).as_posix()

    def record_of(self, audio: Path) -> FileRecord | None:
        name = self.name_of(audio)
        return next((record for record in self.records if record.file == name), None)

    def textgrid_names(self, files: Sequence[Path]) -> dict[Path, str]:
        """Names that Praat offers again when it saves, and that differ in more than letter case."""
        taken = {record.textgrid.casefold() for record in self.records}
        names = {}
        for audio in files:
            if record := self.record_of(audio):
                names[audio] = record.textgrid
                continue
            stems = [audio.stem, f"{audio.parent.resolve().name}_{audio.stem}"]
            if sum(other.stem.casefold() == audio.stem.casefold() for other in files) > 1:
                del stems[0]
            stems += [f"{stems[-1]}_{number}" for number in range(2, len(taken) + 3)]
            free = (re.sub(r"[^\w+-]", "_", clean(stem)) + ".TextGrid" for stem in stems)
            names[audio] = name = next(name for name in free if name.casefold() not in taken)
            taken.add(name.casefold())
            if (self.path / name).exists():
                raise OcError(
                    f"{self.path / name} exists, and would be overwritten. {NOT_THIS_FOLDER}"
                )
        return names

    def is_corrected(self, record: FileRecord) -> bool:
        """Whether writing it again would lose anything that the user did."""
        written = [segment.cut for segment in record.segments]
        try:
            if (self.path / record.textgrid).exists():
                grid = read_grid(self.path / record.textgrid, record)
                if grid.cuts != written or grid.has_other_changes:
                    return True
            rows = sorted(self._rows.get(record.file, []), key=lambda r: cut_of(r, record.texts))
        except OcError:
            return True
        return [cut_of(row, record.texts) for row in rows] != written or any(
            row[column] != fresh[column]
            for row, fresh in zip(rows, _rows_of(record), strict=True)
            for column in set(self._sheet.columns) - {"stimulus", "start", "end", "confidence"}
        )

    def write(self, record: FileRecord) -> None:
        """Add one recording's cuts, or put them in the place of its uncorrected ones."""
        record = replace(record, notes=_notes(record))
        records = list(({r.file: r for r in self.records} | {record.file: record}).values())
        replaced = set(self._rows.get(record.file, ()))
        # The table first: a spreadsheet on Windows may hold it, and then nothing is written.
        self._write_table([r for r in self._sheet.rows if r not in replaced] + _rows_of(record))
        write_whole(self.path / RECORD_FILE, records_text(records))
        self._write_textgrid(record)

    def restore(self, record: FileRecord) -> None:
        """Write again what has been deleted."""
        if not (self.path / TABLE_FILE).exists():
            self._write_table(self._sheet.rows)
        if not (self.path / record.textgrid).exists():
            self._write_textgrid(record)

    def _write_table(self, rows: list[Row]) -> None:
        columns = list(dict.fromkeys([*self._sheet.columns, *COLUMNS]))
        header = [self._sheet.header(column) for column in columns]
        lines = csv_lines([header, *([row[column] for column in columns] for row in rows)])
        write_whole(self.path / TABLE_FILE, lines)

    def _write_textgrid(self, record: FileRecord) -> None:
        cuts = [segment.cut for segment in record.segments]
        tiers = {CUTTING_TIER: cuts, NOTES_TIER: record.notes}
        write_whole(self.path / record.textgrid, textgrid_text(record.seconds, tiers))


def _notes(record: FileRecord) -> list[Cut]:
    notes = []
    for segment in record.segments:
        note = record.texts[segment.stimulus] or "held sound"
        if segment.check:
            note = f"CHECK ({segment.check}) {note}"
        notes.append(segment.cut._replace(label=clean(note)))
    return notes


def _rows_of(record: FileRecord) -> list[Row]:
    of_file = {"file": record.file, "channel": record.channel, "textgrid": record.textgrid}
    return [
        Row(
            TABLE_FILE,
            None,
            {
                "stimulus": segment.stimulus,
                "take": str(segment.take),
                "start": number_text(segment.start),
                "end": number_text(segment.end),
                "confidence": number_text(segment.confidence),
                "check": segment.check,
                "text": record.texts[segment.stimulus],
            }
            | of_file,
        )
        for segment in record.segments
    ]
