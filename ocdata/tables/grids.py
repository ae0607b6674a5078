"""What the readers of all table formats share: a grid of text, its limits, and decoding."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ocdata.core.errors import OcError, UsageError
from ocdata.tables.numbers import number_text

MAX_MEGABYTES = 200
MAX_ROWS = 500_000
MAX_COLUMNS = 5_000
MAX_CELLS = 20_000_000
HEADER_SEARCH_ROWS = 100
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

Cells = list[list[str]]


class WrongEncoding(OcError):
    """A file whose bytes are not text in the encoding that was asked for."""


@dataclass(frozen=True)
class Grid:
    """One reading of a file: a workbook's sheet, or text split at one separator."""

    sheet: str | None
    top: Cells
    cells: Callable[[], Cells]
    first_row: int = 1  # the number that the user sees beside the first row
    guessed_encoding: str | None = None  # of text that is not Unicode
    # SPSS's label for each code, by the column's place.
    value_labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: Cells, sheet: str | None = None) -> "Grid":
        return cls(sheet, cells[:HEADER_SEARCH_ROWS], lambda: cells)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file. With an `encoding`, nothing is guessed and other bytes are refused."""
    return decode_text(path.name, path.read_bytes(), encoding)[0]


def decode_text(name: str, content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """The text, and the encoding that was guessed for it if that is not Unicode."""
    from bs4.dammit import UnicodeDammit

    if not content:
        return "", None
    if encoding is None:
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        found = decoded.original_encoding or "utf-8"
        return decoded.unicode_markup or "", None if found.startswith("utf") else found
    try:
        return content.decode(encoding).removeprefix("\ufeff"), None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WrongEncoding(f"{name}, line {line}: this is not {encoding} text.") from None
    except (LookupError, UnicodeError):
        raise UsageError(
            f'There is no encoding "{encoding}". Give one such as utf-8, cp1250 or mac-roman.'
        ) from None


def stored_text(cell: object) -> str:
    """A typed cell of a workbook, an SPSS file or JSON, as it would stand in a CSV file."""
    match cell:
        case str():
            return cell
        case None:
            return ""
        case bool():
            return "yes" if cell else "no"
        case float():
            return number_text(cell)
        case datetime.timedelta():
            return number_text(cell.total_seconds())
        case datetime.datetime() if cell.time() == datetime.time():
            return cell.date().isoformat()
    return str(cell)


def check_size(path: Path, size: float, limit: int, unit: str) -> None:
    if size > limit:
        raise OcError(
            f"{path.name} has {size:,.0f} {unit}, and a table may have {limit:,}. "
            "Delete what lies outside the table, or split it."
        )


def check_extent(path: Path, rows: int, columns: int) -> None:
    check_size(path, rows * columns, MAX_CELLS, "cells")
    check_size(path, rows - 1, MAX_ROWS, "rows")
    check_size(path, columns, MAX_COLUMNS, "columns")
