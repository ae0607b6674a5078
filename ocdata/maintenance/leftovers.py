"""Searching a study, after a withdrawal, for what oc could not erase."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from oc.schemas.tables import TABLES
from ocdata.datasets.version import VERSION_FILES
from ocdata.maintenance.scrubbing import Scrubber
from ocdata.manifest.creation import OWN_FOLDERS, OWN_NAMES
from ocdata.storage.files import files_in
from ocdata.storage.root import SETTINGS_FILE
from ocdata.storage.withdrawn import Withdrawn

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".toml", ".md", ".html")
MAX_BYTES = 200_000_000
RECORDING_ID = re.compile(r"\br[0-9a-f]{16}\b")


def find_leftovers(root: Path, codes: Collection[str]) -> tuple[list[str], list[str]]:
    """The files that still hold their rows, and those that only mention a code of theirs.

    The first are copies that someone put in oc's own folders. They are the user's to delete.
    """
    names = Scrubber(codes)
    withdrawn = Withdrawn.read(root)
    cell = re.compile(rf"(^|[,;\t\"])({'|'.join(map(re.escape, codes))})([,;\t\"]|\r?$)", re.M)

    def holds_rows(text: str) -> bool:
        recordings = set(RECORDING_ID.findall(text))
        return any(map(withdrawn.holds, recordings)) or bool(cell.search(text))

    copies: list[str] = []
    mentions: list[str] = []
    for path in _searched_files(root):
        relative = path.relative_to(root)
        text = path.read_bytes().decode("utf-8", errors="ignore").replace("\0", "")
        has_rows = not _is_written_by_oc(relative) and holds_rows(text)
        if has_rows and relative.parts[0] in OWN_FOLDERS:
            copies.append(relative.as_posix())
        elif has_rows or names.mentions(text) or names.mentions(relative.as_posix()):
            mentions.append(relative.as_posix())
    return copies, mentions


def _searched_files(root: Path) -> Iterator[Path]:
    """oc's own folders, the tables beside them, and copies of manifests/. Not the user's audio."""
    paths = {*files_in(root, "*"), *files_in(root, "*/recordings.csv")}
    paths.update(files_in(root, "*/speakers.csv"), files_in(root, "runs/**/*"))
    paths = {path for path in paths if path.suffix.lower() in TEXT_SUFFIXES}
    paths.update(files_in(root, "manifests/**/*"), files_in(root, "datasets/**/*"))
    return (path for path in sorted(paths) if path.stat().st_size < MAX_BYTES)


def _is_written_by_oc(relative: Path) -> bool:
    match relative.parts:
        case ("manifests", _):
            return relative.stem in TABLES and relative.suffix == ".csv"
        case ("datasets", _, name):
            return name in VERSION_FILES
        case ("runs", _, _, *_):
            return True
        case (name,):
            return name in (*OWN_NAMES, SETTINGS_FILE)
    return False
