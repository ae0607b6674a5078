"""Text whose cells are parted by commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ocdata.core.errors import OcError
from ocdata.tables.grids import HEADER_SEARCH_ROWS, MAX_CELLS, MAX_COLUMNS, Cells, Grid, check_size

SEPARATORS = ",;\t|"
MAX_LINES_OF_HEADER = 50  # which may be wider than any row above it
LINE_BREAK = re.compile(r"[\r\n]")
# R puts a backslash before a quotation mark, where a spreadsheet doubles it.
QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


def delimited_grids(path: Path, text: str) -> list[Grid]:
    """One grid for each separator. The header shows which is the right one."""
    return [_grid(path, text, separator) for separator in SEPARATORS]


def _grid(path: Path, text: str, separator: str) -> Grid:
    def rows(*, checked: bool) -> Iterator[list[str]]:
        if separator == "\t":
            return _tab_rows(text)
        return _csv_rows(path, text, separator, checked=checked)

    def cells() -> Cells:
        check_size(path, text.count(separator), MAX_CELLS, "cells")
        return list(rows(checked=True))

    top = list(islice(rows(checked=False), HEADER_SEARCH_ROWS))
    check_size(path, max(map(len, top), default=0), MAX_COLUMNS, "columns")
    return Grid(None, top, cells)


def _csv_rows(path: Path, text: str, separator: str, *, checked: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first, width = 0, 0
    try:
        for row in reader:
            if checked and reader.line_num > first + 1:
                _check_quotes(row, lines[first : reader.line_num], separator, width, lines[0])
            first, width = reader.line_num, max(width, len(row))
            yield row
    except csv.Error as error:
        if checked:
            raise OcError(
                f"{path.name}, line {first + 1}: {error}. Correct it and save again."
            ) from None


def _check_quotes(row: list[str], lines: list[str], separator: str, width: int, top: str) -> None:
    """A cell may run over several lines, but not over rows of the table."""
    written = "".join(lines)
    for cell in filter(LINE_BREAK.search, row):
        is_closed = '"{}"'.format(cell.replace('"', '""')) in written
        if not is_closed:
            raise csv.Error("a quotation mark is never closed")
        separators = cell.count(separator)
        if f"{separator} " not in top:
            separators -= cell.count(f"{separator} ")  # these are punctuation
        if separators >= width - 1 > 0:
            raise csv.Error("a quotation mark is not closed until a later row")


def _tab_rows(text: str) -> Iterator[list[str]]:
    """Spreadsheets quote cells in a TSV file, and other programs leave quotation marks as text."""
    lines = io.StringIO(text, newline="").readlines()
    first, width = 0, 0
    while first < len(lines):
        row, used = _quoted_row(lines, first, width) or (_literal_row(lines[first]), 1)
        first, width = first + used, max(width, len(row))
        yield row


def _quoted_row(lines: list[str], first: int, width: int) -> tuple[list[str], int] | None:
    """The row that starts at a line, and its number of lines, if a spreadsheet quoted it."""
    if '"' not in lines[first]:
        return None
    rest = _lines_of_one_row(lines, first, width)
    reader = csv.reader(rest, delimiter="\t", skipinitialspace=True, strict=True)
    try:
        row = next(reader)
    except csv.Error:
        return None
    swallows_cells = any("\t" in cell for cell in row) and (reader.line_num > 1 or len(row) < width)
    return None if swallows_cells else (row, reader.line_num)


def _lines_of_one_row(lines: list[str], first: int, width: int) -> Iterator[str]:
    """The lines from `first` on, until they are surely more than one row."""
    tabs = 0
    for place in range(first, len(lines)):
        if place - first > MAX_LINES_OF_HEADER and tabs > width:
            return
        tabs += lines[place].count("\t")
        yield lines[place]


def _literal_row(line: str) -> list[str]:
    cells = line.rstrip("\r\n").split("\t")
    if '"' not in line:
        return cells
    return [_without_quotes(cell) for cell in cells]


def _without_quotes(cell: str) -> str:
    quoted = QUOTED.fullmatch(cell.strip())
    return quoted[1].replace('\\"', '"') if quoted else cell
