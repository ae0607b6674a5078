"""The pages that hold voices, wherever they were written, so that a withdrawal can erase them."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ocdata.core.digests import value_digest
from ocdata.core.errors import OcError
from ocdata.storage.files import files_in, write_whole
from ocdata.storage.transactions import Transaction

RECORDS = ".oc/voice-pages"
PAGE_SUFFIXES = (".html", ".htm")
AUDIO_FILE = re.compile(r"r[0-9a-f]{16}\.js")
RECORDING_ID = re.compile(rb"r[0-9a-f]{16}")


class VoicePage(BaseModel):
    """A page with audio, and whose it is.

    Attributes:
        path: The page: relative to the study if it is inside it, so that the study can be moved.
        recordings: The IDs of its recordings. The page must name them too.
    """

    model_config = ConfigDict(frozen=True)

    path: str
    recordings: list[str]

    @classmethod
    def register(cls, root: Path, page: Path, recordings: Iterable[str]) -> None:
        """Note a page before it is written, and erase the audio of the one that it replaces.

        Args:
            root: The study's folder.
            page: Where the page will be.
            recordings: The IDs of its recordings.
        """
        page, root = page.parent.resolve() / page.name, root.resolve()
        place = page.relative_to(root) if page.is_relative_to(root) else page
        record = cls(path=place.as_posix(), recordings=sorted(set(recordings)))
        page.unlink(missing_ok=True)
        _erase_audio(page)
        write_whole(root / record._file, record.model_dump_json())

    @staticmethod
    def audio_folder(page: Path) -> Path:
        """Find where a page that is too large for one file keeps a RECORDING.js for each recording.

        Args:
            page: The page.
        """
        return page.with_name(f"{page.stem}_audio")

    @property
    def _file(self) -> str:
        return f"{RECORDS}/{value_digest(self.path)[:16]}.json"


def pages_holding(root: Path, recordings: Collection[str]) -> list[VoicePage]:
    pages = []
    for file in files_in(root / RECORDS, "*.json"):
        try:
            page = VoicePage.model_validate_json(file.read_bytes())
        except ValidationError:
            raise OcError(
                f"{RECORDS}/{file.name} is damaged, so oc cannot tell where a page with voices "
                "lies. Erase the pages that you wrote outside reports/, and delete that file."
            ) from None
        if any(recording in recordings for recording in page.recordings):
            pages.append(page)
    return sorted(pages, key=lambda page: page.path)


def erase_voice_pages(
    root: Path, transaction: Transaction, recordings: Collection[str]
) -> list[str]:
    """Erase the pages that hold any of these recordings, and give those that could not be.

    The ones in reports/ are left to go with that folder.
    """
    left = []
    for page in pages_holding(root, recordings):
        transaction.delete(page._file)
        if not page.path.startswith("reports/") and not _erase(root / page.path, recordings):
            left.append(page.path)
    return left


def _erase(page: Path, recordings: Collection[str]) -> bool:
    """A file that has since taken the page's place is the user's own, and stays."""
    if page.suffix.lower() not in PAGE_SUFFIXES:
        return False
    try:
        _erase_audio(page)
        if not any(name.decode() in recordings for name in RECORDING_ID.findall(page.read_bytes())):
            return False
        page.unlink()
    except OSError:  # it was moved, or its disk is read-only or not there
        return False
    return True


def _erase_audio(page: Path) -> None:
    folder = VoicePage.audio_folder(page)
    for file in files_in(folder, "*.js"):
        if AUDIO_FILE.fullmatch(file.name):
            file.unlink()
    with suppress(OSError):  # there is none, or it holds other files too
        folder.rmdir()
