"""A study folder, and the one way to change its manifest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ocdata.core.errors import Refusal
from ocdata.manifest.labels import joined, visit_labels
from ocdata.manifest.log import append_to_log, changes
from ocdata.manifest.manifest import Manifest
from ocdata.manifest.validation import find_problems, load_manifest
from ocdata.storage.root import SETTINGS_FILE
from ocdata.storage.settings import Settings, read_settings
from ocdata.storage.transactions import Storage, Transaction
from ocdata.tables.text import natural_order
from ocdata.tables.writer import csv_text


@dataclass
class Edit:
    manifest: Manifest
    transaction: Transaction


class StudyFolder:
    """A study's settings and manifest: what each stage needs of an `ocdata.Study`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.storage = Storage(self.root)
        if not (self.root / SETTINGS_FILE).exists():
            with self.storage.reading():  # an init that was killed may have to be finished
                pass
        self.settings: Settings = read_settings(self.root / SETTINGS_FILE)

    def __repr__(self) -> str:
        versions = ", ".join(self.dataset_names()) or "none"
        return f"<Study {self.root.name}: dataset versions {versions}>"

    def manifest(self) -> Manifest:
        """The manifest as it stands, validated."""
        with self.storage.reading():
            return load_manifest(self.root / "manifests", self.settings)

    def recordings(self) -> pd.DataFrame:
        """Every recording in the manifest, joined with its speaker, visit and scores."""
        manifest = self.manifest()
        return joined(manifest, visit_labels(manifest, self.settings))

    def dataset_names(self) -> list[str]:
        with self.storage.reading():
            names = [path.parent.name for path in self.root.glob("datasets/*/version.json")]
        return sorted(names, key=natural_order)

    @contextmanager
    def editing(self, command: str) -> Iterator[Edit]:
        """Changes made to the manifest in this block are validated, logged, and land together."""
        with self.storage.writing() as transaction:
            before = self.manifest()
            edit = Edit(before.copy(), transaction)
            yield edit
            if made := list(changes(before, edit.manifest)):
                stage_manifest(transaction, edit.manifest, self.settings)
                append_to_log(self.root, transaction, command, made)


def stage_manifest(transaction: Transaction, manifest: Manifest, settings: Settings) -> None:
    frames = {name: manifest.text(name).rename(lambda row: row + 2) for name in manifest.tables}
    if problems := find_problems(frames, settings):
        raise Refusal(problems)
    for name, frame in frames.items():
        transaction.write_text(f"manifests/{name}.csv", csv_text(frame))
