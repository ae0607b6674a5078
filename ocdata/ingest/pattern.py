"""Reading speaker, stimulus and the like from the paths of a folder's audio files."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from ocdata.audio.decode import AUDIO_SUFFIXES
from ocdata.core.errors import OcError, UsageError, count, listing
from ocdata.tables.headers import Headers, identifies_a_person
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import clean, natural_order, slug

DEFAULT_PATTERN = "{speaker}/{stimulus}"
TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*)")


class Pattern:
    """
    >>> Pattern("{speaker}/*_{stimulus}.wav").readings("PT1/day1_s01.WAV")[0]
    {'speaker': 'PT1', 'stimulus': 's01'}
    """

    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
        self.columns: list[str] = []
        self._has_suffix = bool(re.search(r"\.(\w+|\*|\{\w*\})$", self.text)) and (
            PurePosixPath(self.text).suffix.lower() in AUDIO_SUFFIXES | {".*", ".egg"}
        )
        pieces = [self._translate(piece) for piece in TOKEN.split(self.text)]
        # Where a separator also occurs inside a value, the two readings differ.
        self._expressions = [
            re.compile("".join(pieces).replace("\0", laziness), re.IGNORECASE)
            for laziness in ("?", "")
        ]

    def readings(self, path: str) -> list[dict[str, str]]:
        text = path if self._has_suffix else str(PurePosixPath(path).with_suffix(""))
        matches = filter(None, (expression.fullmatch(text) for expression in self._expressions))
        return [
            dict(zip(self.columns, map(clean, match.groups()), strict=True)) for match in matches
        ]

    def _translate(self, piece: str) -> str:
        if piece == "**/":
            return "(?:[^/]+/)*"
        if piece == "*":
            return "[^/]*\0"
        if not TOKEN.fullmatch(piece):
            if "{" in piece or "}" in piece:
                raise UsageError(f'The pattern "{self.text}" has an unpaired brace.')
            return re.escape(piece)
        meaning = Headers().meaning(piece[1:-1])
        column = meaning[0] if meaning else slug(piece)
        if not column or column == "file" or (not meaning and identifies_a_person(column, ())):
            return "[^/]+\0"
        if column in self.columns:
            return f"(?:\\{self.columns.index(column) + 1})"
        self.columns.append(column)
        return "([^/]+\0)"


def audio_files(folder: Path, suffixes: Collection[str] = AUDIO_SUFFIXES) -> Iterator[Path]:
    """Audio files under a folder, without system litter and without any study's own files."""
    seen = set()

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        hidden = {"__MACOSX", "$RECYCLE.BIN", "@eaDir"} | (
            {"audio"} if "oc.toml" in names else set()
        )
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in hidden)
        for name in names:
            if not name.startswith(".") and PurePosixPath(name).suffix.lower() in suffixes:
                yield Path(parent, name)


def folder_sheet(
    folder: Path, pattern: Pattern, known_speakers: Collection[str]
) -> tuple[Sheet, dict[Row, Path]]:
    """One row for each audio file that fits the pattern, and each row's file."""
    suffixes = (
        AUDIO_SUFFIXES | {".egg"} if pattern.text.lower().endswith(".egg") else AUDIO_SUFFIXES
    )
    found = {display_name(p.relative_to(folder)): p for p in audio_files(folder, suffixes)}
    sheet, paths, unmatched = Sheet(folder.name, ["file", *pattern.columns], []), {}, []
    for name in sorted(found, key=natural_order):
        if not (readings := pattern.readings(name)):
            unmatched.append(name)
            continue
        known = [values for values in readings if values.get("speaker") in known_speakers]
        row = Row(name, None, {"file": name, **(known or readings)[0]})
        shorter, longer = (values.get("speaker", "") for values in readings)
        if shorter != longer and not known and not re.search(r"\d", shorter):
            message = f'the speaker could be "{shorter}" or "{longer}". List them with --speakers.'
            row.refuse("speaker", message)
        sheet.rows.append(row)
        paths[row] = found[name]
    if not found:
        raise OcError(f"{folder} holds no audio files.")
    if not sheet.rows:
        raise OcError(
            f'No audio file in {folder} fits the pattern "{pattern.text}". They have names such '
            f"as {listing(unmatched, 3)}. Describe those with --pattern."
        )
    if unmatched:
        sheet.notices.append(
            f'{count(len(unmatched), "audio file")} left out for not fitting "{pattern.text}": '
            f"{listing(unmatched, 5)}."
        )
    return sheet, paths


def display_name(path: Path) -> str:
    """A path as portable text, even if the file system's bytes are not UTF-8."""
    return clean(os.fsencode(path.as_posix()).decode("utf-8", "replace"))
