"""CSV files that a spreadsheet shows as they are, and never evaluates."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from ocdata.tables.numbers import NUMBER, number_text

FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape(cell: str) -> str:
    """
    >>> escape("=1+1"), escape("-3.5"), unescape(escape("'=1"))
    ("'=1+1", '-3.5', "'=1")
    """
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def csv_lines(rows: Iterable[Sequence[str]]) -> str:
    return _lines(map(escape, row) for row in rows)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def csv_text(table: pd.DataFrame) -> str:
    """Write a table as CSV in which a spreadsheet takes no text for a formula.

    Args:
        table: A table of any column types. Its index is left out.

    Returns:
        The file's text.
    """
    columns = []
    for name, column in table.items():
        # Cells repeat, as a speaker's code does in every fold.
        repeats = column.dtype != object and column.dtype.kind != "f"
        spelled = cache(_escaped_text) if repeats else _escaped_text
        columns.append([escape(str(name)), *map(spelled, column.tolist())])
    return _lines(zip(*columns, strict=True))


def _escaped_text(cell: object) -> str:
    return cell_text(cell) if isinstance(cell, float | int) else escape(cell_text(cell))


def cell_text(cell: object) -> str:
    """Spell a value as a study's files do.

    Args:
        cell: Text, a number, a truth value or a missing value.

    Returns:
        The text: "yes" or "no" for a truth value, and empty for a missing one.
    """
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return number_text(cell)
    return "" if cell is None or cell is pd.NA else str(cell)


def read_own_csv(path: Path) -> pd.DataFrame:
    """Read a file that `csv_text` wrote and nobody edits.

    Args:
        path: The file.

    Returns:
        Its table, with every cell as text.

    Raises:
        OSError: If the file cannot be read.
    """
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = [[*map(unescape, row)] for row in csv.reader(file)] or [[]]
    return pd.DataFrame(rows, columns=header, dtype=str)
