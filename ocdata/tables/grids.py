"""The cells of a table file as text, whatever its format."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from ocdata.core.errors import OcError
from ocdata.tables.numbers import number_text
from ocdata.tables.ods import merged_down
from ocdata.tables.text import is_unknown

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


def read_grids(path: Path, encoding: str | None = None) -> list[Grid]:
    if not path.is_file():
        raise OcError(f"{path}: there is no such file.")
    _check_size(path, path.stat().st_size / 1e6, MAX_MEGABYTES, "MB")
    if path.suffix.lower() in WORKBOOKS:
        return list(_workbook_grids(path))
    if path.suffix.lower() in (".sav", ".zsav"):
        return [_grid(None, _spss_cells(path))]
    return list(_text_grids(path, encoding))


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file. With an `encoding`, nothing is guessed and other bytes are refused."""
    from bs4.dammit import UnicodeDammit

    if encoding is not None:
        try:
            return path.read_bytes().decode(encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise WrongEncoding(f"{path.name}, line {line}: this is not {encoding} text.") from None
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    return decoded.unicode_markup or ""


def _grid(sheet: str | None, cells: Cells) -> Grid:
    return Grid(sheet, cells[:HEADER_SEARCH_ROWS], lambda: cells)


def _text_grids(path: Path, encoding: str | None) -> Iterator[Grid]:
    text = read_text(path, encoding)
    _check_size(path, max(text.count("\n"), text.count("\r")) - 1, MAX_ROWS, "rows")

    def rows(separator: str, *, strict: bool) -> Iterator[list[str]]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for row in reader:
                # An unclosed quote swallows the rows after it, separators and all.
                if strict and reader.line_num > line and _swallowed(row, separator, text):
                    raise csv.Error("a quotation mark is never closed")
                line = reader.line_num + 1
                yield row
        except csv.Error as error:
            raise OcError(f"{path.name}, line {line}: {error}. Mend it and save again.") from None

    def grid(separator: str) -> Grid:
        def cells() -> Cells:
            _check_size(path, text.count(separator), MAX_CELLS, "cells")
            return list(rows(separator, strict=True))

        top = list(islice(rows(separator, strict=False), HEADER_SEARCH_ROWS))
        _check_size(path, max(map(len, top), default=0), MAX_COLUMNS, "columns")
        return Grid(None, top, cells)

    return map(grid, ",;\t|")


def _swallowed(row: list[str], separator: str, text: str) -> bool:
    spanning = [cell for cell in row if "\n" in cell or "\r" in cell]
    return any(
        '"{}"'.format(cell.replace('"', '""')) not in text
        for cell in spanning[-1:]
        if separator in cell
    )


def _workbook_grids(path: Path) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_packed_size(path)
        is_ods = path.suffix.lower() == ".ods"
        with CalamineWorkbook.from_path(path) as workbook:
            ods_merges = merged_down(path) if is_ods else {}
            for about in workbook.sheets_metadata:
                if about.visible != SheetVisibleEnum.Visible:
                    continue
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                _check_size(path, sheet.height - 1, MAX_ROWS, "rows")
                _check_size(path, sheet.width, MAX_COLUMNS, "columns")
                cells = [[*map(_cell_text, row)] for row in sheet.to_python(skip_empty_area=False)]
                merges = ods_merges.get(about.name, []) if is_ods else sheet.merged_cell_ranges
                for (top, left), (bottom, _) in merges:
                    for row in cells[top + 1 : bottom + 1]:
                        row[left : left + 1] = cells[top][left : left + 1]
                yield _grid(about.name, cells)
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        raise OcError(
            f"{path.name} cannot be read as a workbook ({error}). Remove any password and save "
            "it again, or save it as CSV."
        ) from None


def _check_packed_size(path: Path) -> None:
    """A small workbook can unpack to a sheet that no memory holds."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist()) / 1e6
        _check_size(path, unpacked, 2 * MAX_MEGABYTES, "MB unpacked")
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(2048))
            if extent:
                letters = enumerate(reversed(extent[1]))
                width = sum((letter - 64) * 26**place for place, letter in letters)
                _check_size(path, width * int(extent[2]), MAX_CELLS, "cells")


def _spss_cells(path: Path) -> Cells:
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(str(path), metadataonly=True)
        _check_size(path, about.number_rows or 0, MAX_ROWS, "rows")
        _check_size(path, about.number_columns, MAX_COLUMNS, "columns")
        columns, about = pyreadstat.read_sav(str(path), output_format="dict")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OcError(f"{path.name} cannot be read as an SPSS file ({error}).") from None
    labelled = []
    for name, cells in columns.items():
        labels = about.variable_value_labels.get(name, {})
        if not all(cell in labels for cell in cells if _cell_text(cell)):
            # A scale that is labelled only at its ends stays numbers.
            labels = {code: "" for code, label in labels.items() if is_unknown(label)}
        labelled.append([name, *(labels.get(cell, cell) for cell in cells)])
    return [[*map(_cell_text, row)] for row in zip(*labelled, strict=True)]


def _cell_text(cell: object) -> str:
    match cell:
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


def _check_size(path: Path, size: float, limit: int, unit: str) -> None:
    if size > limit:
        raise OcError(
            f"{path.name} has {size:,.0f} {unit}, and a table may have {limit:,}. "
            "Delete what lies outside the table, or split it."
        )
