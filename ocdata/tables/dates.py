"""Dates as people type them. Day and month are never guessed."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Literal

from ocdata.tables.text import keyword

DateOrder = Literal["dmy", "mdy"]

MONTH_NAMES = "jan feb mar|maa|mrt apr may|mei jun jul aug sep oct|okt nov dec"
MONTHS = {
    name: number
    for number, names in enumerate(MONTH_NAMES.split(), start=1)
    for name in names.split("|")
}
TIME_OF_DAY = re.compile(r"[ t]\d{1,2}:\d\d.*$")
YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)|((?:19|20)\d\d)(\d\d)(\d\d)")
YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)")
DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)\W*(?P<month>[a-z]{3})[a-z]*\W*(?P<year>\d{4}|\d\d)")
NAME_THEN_DAY = re.compile(r"(?P<month>[a-z]{3})[a-z]*\W*(?P<day>\d\d?)\W+(?P<year>\d{4}|\d\d)")


def evident_order(cells: Iterable[str]) -> DateOrder | None:
    """The order of day and month, if the dates show one and only one."""
    orders: set[DateOrder] = set()
    for cell in cells:
        if parts := YEAR_LAST.fullmatch(_without_time(cell)):
            if int(parts[1]) > 12:
                orders.add("dmy")
            elif int(parts[2]) > 12:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def parse_date(cell: str, order: DateOrder | None) -> date:
    """
    >>> parse_date("3 mrt 2021", None).isoformat(), parse_date("03/04/2021", "dmy").isoformat()
    ('2021-03-03', '2021-04-03')
    """
    text = _without_time(cell)
    if parts := YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in parts.groups() if part)
    elif parts := YEAR_LAST.fullmatch(text):
        day, month, year = (int(part) for part in parts.groups())
        order = order or evident_order([cell])
        if order is None and day != month:
            raise ValueError(
                f'"{cell}" could have the day or the month first, and the other dates do not '
                "settle it. Write it as year-month-day, or ingest with --dates dmy or --dates mdy."
            )
        if order == "mdy":
            day, month = month, day
    elif (parts := DAY_THEN_NAME.fullmatch(text) or NAME_THEN_DAY.fullmatch(text)) is not None:
        year, month, day = int(parts["year"]), MONTHS.get(parts["month"], 0), int(parts["day"])
    elif re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise ValueError(
            f'"{cell}" looks like a spreadsheet\'s day number. Format the column as dates.'
        )
    else:
        year = month = day = 0
    if year < 100:
        year += 2000 if 2000 + year <= date.today().year else 1900
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f'"{cell}" is not a date. Write it as 2021-03-24.') from None


def age_on(day: date, birth: date) -> int:
    return day.year - birth.year - ((day.month, day.day) < (birth.month, birth.day))


def _without_time(cell: str) -> str:
    return re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", TIME_OF_DAY.sub("", keyword(cell)))
