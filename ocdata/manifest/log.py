"""log.csv: every change that a command made to the manifest, with the value it replaced."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from oc.schemas.tables import KEYS
from ocdata.manifest.manifest import Manifest
from ocdata.storage.transactions import Transaction
from ocdata.tables.writer import csv_lines, read_own_csv

LOG = "log.csv"


class Change(NamedTuple):
    action: str
    table: str
    speaker: str
    key: str
    column: str = ""
    old: str = ""
    new: str = ""


class Entry(NamedTuple):
    time: str
    command: str
    change: Change


def changes(before: Manifest, after: Manifest) -> Iterator[Change]:
    for table, rows in after.tables.items():
        for key in sorted(rows.keys() | before[table].keys()):
            old, new = before[table].get(key, {}), rows.get(key, {})
            if old == new:
                continue
            place = table, (new or old).get("speaker", ""), " / ".join(key)
            if not old:
                yield Change("added", *place)
                continue
            for column in old | new:
                if column not in KEYS[table] and old.get(column) != new.get(column):
                    action = "changed" if new else "removed"
                    yield Change(action, *place, column, old.get(column, ""), new.get(column, ""))
            if not new and len(old) == len(key):
                yield Change("removed", *place)


def read_log(root: Path) -> list[Entry]:
    if not (root / LOG).exists():
        return []
    rows = read_own_csv(root / LOG).to_numpy(dtype=object).tolist()
    return [Entry(time, command, Change(*change)) for time, command, *change in rows]


def stamped(command: str, made: list[Change]) -> list[Entry]:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return [Entry(now, command, change) for change in made]


def write_log(transaction: Transaction, entries: list[Entry], earlier: str = "") -> None:
    header = earlier or csv_lines([("time", "command", *Change._fields)])
    lines = csv_lines((time, command, *change) for time, command, change in entries)
    transaction.write_text(LOG, header + lines)


def append_to_log(root: Path, transaction: Transaction, command: str, made: list[Change]) -> None:
    earlier = (root / LOG).read_text(encoding="utf-8") if (root / LOG).exists() else ""
    write_log(transaction, stamped(command, made), earlier)
