"""What changed between two dataset versions."""

from typing import Any

from ocdata.datasets.dataset import Dataset
from ocdata.datasets.frozen import NOT_CONTENT
from ocdata.manifest.log import changes
from ocdata.tables.text import natural_order


def diff_datasets(old: Dataset, new: Dataset) -> dict[str, Any]:
    found: dict[str, Any] = {"old": old.name, "new": new.name}
    found["same"] = old.fingerprint == new.fingerprint
    for table, column in (("speakers", "speaker"), ("recordings", "recording")):
        before, after = (version.manifest.distinct(table, column) for version in (old, new))
        found[f"{table}_added"] = sorted(after - before, key=natural_order)
        found[f"{table}_removed"] = sorted(before - after, key=natural_order)
    changed: list[dict[str, Any]] = [
        {"speaker": c.speaker or None, "row": c.key, "column": c.column, "old": c.old, "new": c.new}
        for c in changes(old.manifest, new.manifest)
        if c.action == "changed" and c.column not in NOT_CONTENT
    ]
    for visit in sorted(old.frozen.labels.keys() & new.frozen.labels.keys()):
        was, now = old.frozen.labels[visit], new.frozen.labels[visit]
        changed += [
            {"speaker": visit[0], "row": " / ".join(visit), "column": column}
            | {"old": was.get(column, ""), "new": now.get(column, "")}
            for column in was | now
            if was.get(column) != now.get(column)
        ]
    return found | {"changed": changed}
