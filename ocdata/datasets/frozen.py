"""A dataset version's files, and its fingerprint."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from oc.schemas.tables import FORMAT_COLUMNS, QUALITY_COLUMNS
from ocdata.core.digests import value_digest
from ocdata.core.errors import OcError
from ocdata.manifest.labels import joined_rows
from ocdata.manifest.manifest import Manifest, Table, key_of
from ocdata.storage.transactions import Transaction
from ocdata.tables.writer import csv_text, read_own_csv

HEADER = "version.json"
# Where a recording came from and how it was stored is not content: its ID covers its samples.
NOT_CONTENT = {"take", "audio", "channel", "start", "end", "original", "file_hash"}.union(
    FORMAT_COLUMNS, QUALITY_COLUMNS
)


@dataclass
class Frozen:
    header: dict[str, Any]
    manifest: Manifest
    labels: Table

    @classmethod
    def read(cls, folder: Path) -> "Frozen":
        damaged = "A version never changes: restore the file from a backup."
        try:
            header = json.loads((folder / HEADER).read_text(encoding="utf-8"))
            for name, digest in header["files"].items():
                if value_digest((folder / name).read_text(encoding="utf-8")) != digest:
                    raise OcError(f"datasets/{folder.name}/{name} was altered. {damaged}")
        except (FileNotFoundError, ValueError, KeyError) as error:
            raise OcError(f"datasets/{folder.name} is damaged ({error}). {damaged}") from None
        rows = read_own_csv(folder / "labels.csv").to_dict("records")
        labels = [{str(column): cell for column, cell in row.items() if cell} for row in rows]
        return cls(header, Manifest.read_frozen(folder), {key_of("visits", r): r for r in labels})

    def stage(self, transaction: Transaction) -> None:
        columns = ["speaker", "visit", *sorted({c for row in self.labels.values() for c in row})]
        rows = [self.labels[key] for key in sorted(self.labels)]
        labels = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
        files = self.manifest.files() | {"labels.csv": csv_text(labels)}
        self.header["files"] = {name: value_digest(text) for name, text in files.items()}
        files[HEADER] = json.dumps(self.header, indent=1, ensure_ascii=False) + "\n"
        for name, text in files.items():
            transaction.write_text(f"datasets/{self.header['name']}/{name}", text)

    def keep_only(self, recordings: set[str]) -> None:
        """Drop the other recordings, and whatever only they refer to."""
        tables = self.manifest.tables
        kept = [row for row in self.manifest.rows("recordings") if row["recording"] in recordings]
        for table in ("recordings", "speakers", "visits", "stimuli"):
            used = {key_of(table, row) for row in kept}
            tables[table] = {key: row for key, row in tables[table].items() if key in used}
        tables["responses"] = {
            k: r for k, r in tables["responses"].items() if k[:2] in tables["visits"]
        }
        self.labels = {key: row for key, row in self.labels.items() if key in tables["visits"]}


def fingerprint(manifest: Manifest, labels: Table, answers: list[list[object]]) -> str:
    rows = [
        {column: value for column, value in row.items() if column not in NOT_CONTENT}
        for row in joined_rows(manifest, labels)
    ]
    return value_digest([sorted(rows, key=lambda row: row["recording"]), answers])
