"""The one order of a speaker's visits: that of time. It is never guessed from the alphabet."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from graphlib import CycleError, TopologicalSorter

from ocdata.core.errors import OcError, listing
from ocdata.manifest.visit_names import name_precedes, read_name
from ocdata.storage.settings import Settings
from ocdata.tables.dates import DateOrder, parse_date
from ocdata.tables.text import keyword, natural_order

MONTH = (
    r"(?:jan(?:uary|uari)?|feb(?:ruary|ruari)?|mar(?:ch)?|maart|mrt|apr(?:il)?|may|mei|jun[ei]?"
    r"|jul[yi]?|aug(?:ust|ustus)?|sept?(?:ember)?|o[ck]t(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
YEAR = r"(?:19|20)\d\d"
DAY_IN_NAME = re.compile(
    rf"(?<!\d)(?:{YEAR}[-/. ]\d\d?[-/. ]\d\d?|\d\d?[-/. ]\d\d?[-/. ](?:{YEAR}|\d\d)|\d{{8}}"
    rf"|\d\d?(?:st|nd|rd|th)?\W*{MONTH}\W*(?:{YEAR}|\d\d)"
    rf"|{MONTH}\W*\d\d?(?:st|nd|rd|th)?\W+{YEAR})(?!\d)"
)
MONTH_THEN_YEAR = re.compile(rf"(?P<month>{MONTH}(?=\W*\d)|\d\d?(?=\W))\W*(?P<year>{YEAR})")
YEAR_THEN_MONTH = re.compile(rf"(?P<year>{YEAR})\W+(?P<month>{MONTH}|\d\d?)")
DATE_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


class UnknownVisitOrder(OcError):
    """Neither their dates, `visit_order` in oc.toml nor their names put some visits in order."""


def order_visits(visits: Mapping[str, str | None], settings: Settings) -> list[str]:
    """Put one speaker's visits in the order of time.

    Two visits are compared by their dates, else by `visit_order` in oc.toml, else by the numbers
    and the ordinary English and Dutch words in their names. A name that is a date counts as one.

    Args:
        visits: Each visit's name, with its date as "2021-03-24", or None.
        settings: The study's settings.

    Returns:
        The names, the earliest first.

    Raises:
        UnknownVisitOrder: If that leaves the order open. The message says how to give it.

    >>> order_visits(dict.fromkeys(["1 jaar", "3 months", "baseline", "week 6"]), Settings())
    ['baseline', 'week 6', '3 months', '1 jaar']
    """
    # Where names could have the day or the month first, both readings must give one order.
    readings = [dates for order in DATE_ORDERS if (dates := _dates(visits, order)) is not None]
    if not readings:
        readings = [_given_dates(visits)]
    orders = {_in_order(visits, dates, settings) for dates in readings}
    if len(orders) > 1:
        orders = {_in_order(visits, _given_dates(visits), settings)}
    if (found := orders.pop()) is None:
        raise _unknown_order(visits, settings)
    return list(found)


def visit_days(visits: Mapping[str, str | None]) -> list[float] | None:
    """Place one speaker's visits on an axis of time.

    Args:
        visits: Each visit's name, with its date or None, the earliest first.

    Returns:
        Each visit's days since the first: by the dates or, if there are none, by names that all
        give a time. None if any visit's time is unknown.

    >>> visit_days({"pre": "2021-03-01", "post": "2021-04-01"})
    [0.0, 31.0]
    >>> visit_days(dict.fromkeys(["week 2", "week 8"])), visit_days(dict.fromkeys(["1", "2"]))
    ([0.0, 42.0], None)
    """
    dates = _given_dates(visits)
    days: list[float] = []
    if len(dates) == len(visits):
        days = [float(date.fromisoformat(day).toordinal()) for day in dates.values()]
    elif not dates:
        names = [read_name(name) for name in visits]
        # "Week 6" of a treatment and "2 weeks after" it count from different days.
        if len({(name.phase, name.event, name.is_hyphenated) for name in names}) == 1:
            days = [name.days for name in names if name.days is not None]
    if not days or len(days) < len(visits) or days != sorted(days):
        return None
    return [day - days[0] for day in days]


def _given_dates(visits: Mapping[str, str | None]) -> dict[str, str]:
    return {name: day for name, day in visits.items() if isinstance(day, str) and day}


def _dates(visits: Mapping[str, str | None], order: DateOrder) -> dict[str, str] | None:
    """The known dates, or None if a name is not a date in this order of day and month."""
    dates = _given_dates(visits)
    try:
        named = {name: _date_in_name(name, order) for name in visits if name not in dates}
    except ValueError:
        return None
    return dates | {name: day for name, day in named.items() if day}


def _date_in_name(name: str, order: DateOrder) -> str | None:
    """Such as "2021-03-24", or "2021-03" where the name gives only a month."""
    text = keyword(name)
    if found := DAY_IN_NAME.search(text):
        day = found[0]
        if day.isdecimal() and not re.fullmatch(rf"{YEAR}(0\d|1[012])\d\d", day):
            day = f"{day[:2]}-{day[2:4]}-{day[4:]}"
        return parse_date(day, order).isoformat()
    if found := MONTH_THEN_YEAR.fullmatch(text) or YEAR_THEN_MONTH.fullmatch(text):
        return parse_date(f"1 {found['month']} {found['year']}", "dmy").isoformat()[:7]
    return None


def _in_order(
    names: Iterable[str], dates: Mapping[str, str], settings: Settings
) -> tuple[str, ...] | None:
    places = {keyword(name): place for place, name in enumerate(settings.visit_order)}

    def precedes(first: str, second: str) -> bool:
        day, other_day = dates.get(first, ""), dates.get(second, "")
        if not day.startswith(other_day) and not other_day.startswith(day):
            return day < other_day
        if keyword(first) in places and keyword(second) in places:
            return places[keyword(first)] < places[keyword(second)]
        if any(DAY_IN_NAME.search(keyword(name)) for name in (first, second)):
            return False
        return name_precedes(first, second)

    earlier = {name: [other for other in names if precedes(other, name)] for name in names}
    sorter = TopologicalSorter(earlier)
    try:
        sorter.prepare()
    except CycleError:
        return None
    ordered: list[str] = []
    while ready := sorter.get_ready():
        if len(ready) > 1:
            return None
        ordered += ready
        sorter.done(*ready)
    return tuple(ordered)


def _unknown_order(visits: Iterable[str], settings: Settings) -> UnknownVisitOrder:
    names = sorted(visits, key=natural_order)
    opening = f"The order in time of the visits {listing(names, 20)} is not known."
    if {*map(keyword, names)} <= {*map(keyword, settings.visit_order)}:
        return UnknownVisitOrder(
            f"{opening} Their dates contradict visit_order in oc.toml. Give each visit its date."
        )
    return UnknownVisitOrder(
        f"{opening} Give each visit a date, or list them from first to last at the top of oc.toml, "
        'as in visit_order = ["FIRST", "SECOND"].'
    )
