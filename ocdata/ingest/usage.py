"""Checks of an ingest's arguments, before any file is read."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ocdata.core.arguments import StrPath
from ocdata.core.errors import OcError, UsageError, unknown_name
from ocdata.ingest.request import Request
from ocdata.ingest.sources import ACCEPTED, FIXED_MEANING
from ocdata.manifest.labels import is_label_column
from ocdata.storage.files import files_in
from ocdata.tables.grids import WORKBOOKS
from ocdata.tables.header_words import is_identifying
from ocdata.tables.headers import column_named
from ocdata.tables.text import clean

ID_COLUMNS = ("speaker", "visit", "stimulus", "file", "listener")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".sav", *WORKBOOKS)


def table_file(role: str, given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"{role} takes a file's path. Save a DataFrame first, with to_csv.")
    return Path(given).expanduser()


def rating_files(given: StrPath | Sequence[StrPath] | None) -> list[Path]:
    """A folder stands for the tables in it."""
    if given is None:
        return []
    found = []
    for one in given if isinstance(given, list | tuple) else [given]:
        path = table_file("ratings", one)
        if not path.is_dir():
            found.append(path)
            continue
        tables = [
            file
            for file in files_in(path, "*")
            if file.suffix.lower() in TABLE_SUFFIXES and not file.name.startswith("~$")
        ]
        if not tables:
            raise OcError(f"{path} holds no table. Name a table of ratings, or a folder of them.")
        found += tables
    return list(dict.fromkeys(found))


def fixed_values(fixed: Mapping[str, str] | None) -> dict[str, str]:
    return {_settable(column): clean(str(value)) for column, value in (fixed or {}).items()}


def _settable(name: str) -> str:
    column = column_named(name)
    is_ours = column in FIXED_MEANING - (ACCEPTED["recordings"] - {"excluded"})
    if not column or is_ours or is_label_column(column) or is_identifying(column):
        raise UsageError(f'`fixed` cannot give "{name}".')
    return column


def check_usage(request: Request) -> None:
    has_audio = request.audio_dir or "recordings" in request.tables
    if not has_audio and not request.tables and not request.ratings:
        raise UsageError(
            "Name an audio folder, or a table with `recordings`, `speakers`, `shi` or `ratings`."
        )
    if request.pattern and not has_audio:
        raise UsageError("`pattern` describes audio files' names. Name a folder, or `recordings`.")
    if request.tiers and not has_audio:
        raise UsageError("`tiers` cuts recordings. Name an audio folder, or `recordings`.")
    if "file" in request.fixed and "recordings" not in request.tables:
        raise UsageError("`fixed` can give the file only for a table of `recordings`.")
    if request.counted_from not in (None, 0, 1):
        raise UsageError("`counted_from` is the number of the lowest answer: 0 or 1.")
    if request.dates not in (None, "dmy", "mdy"):
        raise unknown_name("order of dates", str(request.dates), ["dmy", "mdy"])
    for column in request.ignore_zeros:
        if column not in ID_COLUMNS:
            raise unknown_name("column of IDs", column, ID_COLUMNS)
    if request.audio_dir and request.audio_dir.is_file():
        remedy = "Name a folder of audio, or give a table with `recordings` or `speakers`."
        if request.ratings:
            remedy = "Give `ratings` before each table of ratings, or name their folder."
        raise UsageError(f"{request.audio_dir} is a file. {remedy}")
    if request.audio_dir and not request.audio_dir.is_dir():
        raise OcError(f"{request.audio_dir}: there is no such folder.")
