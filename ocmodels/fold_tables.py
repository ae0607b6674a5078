"""Folds that a user gives as a table."""

from collections.abc import Sequence
from pathlib import Path

import ocdata
from ocdata.errors import OcError, Refusal, listing, suggestion
from ocmodels.tasks import Task

# A fold's repeat, its test speakers and, if they are not everyone else, its training speakers.
NamedFold = tuple[int, Sequence[str], Sequence[str] | None]


def read_folds(path: Path, task: Task) -> list[NamedFold]:
    """A table of `speaker` and `fold`, and perhaps `repeat` and `role` (train or test)."""
    own = ocdata.Headers(
        own=lambda h: h.lower() if h.lower() in ("fold", "repeat", "role") else None
    )
    sheet = ocdata.read_table(path, [["speaker"], ["fold", "role"]], own)
    folds: dict[tuple[str, str], dict[str, dict[str, None]]] = {}
    for row in sheet.rows:
        name, fold, role = (
            row["speaker"],
            row["fold"].lower().removesuffix(".0"),
            row["role"].lower(),
        )
        if not role and fold in ("train", "test"):
            fold, role = "", fold
        role = role or "test"
        sides = folds.setdefault((row["repeat"], fold), {"train": {}, "test": {}})
        if name not in task.speakers:
            row.refuse(
                "speaker",
                f'"{name}" has no labelled recording here.{suggestion(name, task.speakers)}',
            )
        elif role not in sides or not (row["fold"] or row["role"]):
            row.refuse("role", "give the fold in which this speaker is tested, or train or test.")
        elif name in sides["train" if role == "test" else "test"]:
            row.refuse("speaker", f"{name} is on both sides of this fold. Keep one row.")
        else:
            sides[role][name] = None
    if problems := [problem for row in sheet.rows for problem in row.problems]:
        raise Refusal(problems)
    if unlisted := [name for name in task.speakers if name not in sheet.distinct("speaker")]:
        raise OcError(
            f"{path.name} gives no fold for {listing(unlisted)}. Add them, or make a version "
            "without them."
        )
    keys = sorted(
        (key for key in folds if folds[key]["test"]),
        key=lambda key: [*map(ocdata.natural_order, key)],
    )
    if not keys:
        raise OcError(f"{path.name} names no test speakers.")
    repeats = list(dict.fromkeys(repeat for repeat, _ in keys))
    return [
        (repeats.index(key[0]), [*folds[key]["test"]], [*folds[key]["train"]] or None)
        for key in keys
    ]
