"""The folders in runs/, of which ocdata knows only whom they hold and their files' hashes."""

from pathlib import Path

from ocdata.storage.files import files_in
from ocdata.storage.provenance import Provenance

RUN_HASHES = "hashes.json"


def run_folders(root: Path) -> list[Path]:
    """Without those that a kill left before anything was written in them."""
    folders = sorted(path for path in root.glob("runs/*") if path.is_dir())
    return [f for f in folders if any(p.suffix != ".partial" for p in files_in(f, "**/*"))]


def read_runs(root: Path) -> dict[str, Provenance]:
    """A run that does not say whom it holds is an error, since it could hold anyone."""
    return {folder.name: Provenance.read(folder) for folder in run_folders(root)}
