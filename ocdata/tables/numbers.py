"""Numbers as people type them."""

import math
import re
import unicodedata

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)", re.ASCII)


def parse_number(cell: str) -> float | None:
    """Read a finite number with a decimal point or comma, or else give None.

    Args:
        cell: A table's cell.

    >>> parse_number("61,5"), parse_number("3.0"), parse_number("about 60")
    (61.5, 3.0, None)
    """
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def parse_seconds(cell: str) -> float | None:
    """
    >>> parse_seconds("1:30.5"), parse_seconds("1:00:02"), parse_seconds("2,25")
    (90.5, 3602.0, 2.25)
    """
    if not (clock := CLOCK.fullmatch(cell)):
        return parse_number(cell)
    return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))


def is_quantity(cell: str) -> bool:
    """Whether text is a number and not a code, whose leading zeros or many digits would be lost."""
    return parse_number(cell) is not None and not re.match(r"0\d|\d{16}|\d+[eE]\d", cell)


def number_text(number: float) -> str:
    """The one spelling of a number in a study's files."""
    return "" if math.isnan(number) else f"{number + 0.0:.15g}"
