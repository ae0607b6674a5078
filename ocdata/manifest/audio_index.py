"""audio-index.csv: where each recording's samples were stored, whatever became of its row since.

People edit the manifest, and nobody edits this file. It shows a span that was changed by hand, and
whose audio a file is after its rows were deleted by hand.
"""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ocdata.manifest.manifest import Values
from ocdata.storage.transactions import Transaction
from ocdata.tables.writer import csv_lines

AUDIO_INDEX = "audio-index.csv"
LOCATION = ("audio", "channel", "start", "end")
COLUMNS = ["recording", *LOCATION, "file_hash"]


@dataclass
class AudioIndex:
    rows: dict[str, Values] = field(default_factory=dict)

    @classmethod
    def read(cls, root: Path) -> "AudioIndex":
        """Empty if the file is missing or damaged. Rows are then checked against their audio."""
        try:
            with (root / AUDIO_INDEX).open(encoding="utf-8", newline="") as file:
                header, *lines = csv.reader(file)
            rows = [dict(zip(COLUMNS, line, strict=True)) for line in lines]
        except (FileNotFoundError, ValueError, csv.Error):
            return cls()
        index = cls()
        if header == COLUMNS:
            index.add(rows)
        return index

    def add(self, recordings: Iterable[Values]) -> None:
        for row in recordings:
            self.rows[row["recording"]] = {c: row[c] for c in COLUMNS if row.get(c)}

    def confirms(self, recording: Values) -> bool:
        stored = self.rows.get(recording["recording"])
        return stored is not None and all(stored.get(c) == recording.get(c) for c in LOCATION)

    def stage(self, transaction: Transaction) -> None:
        lines = ([row.get(c, "") for c in COLUMNS] for _, row in sorted(self.rows.items()))
        transaction.write_text(AUDIO_INDEX, csv_lines([COLUMNS, *lines]))
