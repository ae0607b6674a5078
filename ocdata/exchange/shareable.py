"""A version's table without what could identify a person: file names and dates."""

import re
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from oc.schemas.tables import COLUMNS
from ocdata.audio.decode import DECODED_SUFFIXES
from ocdata.core.errors import listing
from ocdata.datasets.dataset import Dataset
from ocdata.manifest.labels import is_label_column
from ocdata.tables.dates import evident_order, parse_date
from ocdata.tables.text import natural_order
from ocdata.tables.writer import cell_text

# These describe the file that a recording was cut from, which no export holds.
STORAGE_COLUMNS = ["audio", "channel", "start", "end", "file_hash"]
EXCLUSION_COLUMNS = ("own_excluded", "exclude", "uitgesloten", "exclusie")
IDS_AND_TEXT = ("recording", "speaker", "visit", "stimulus", "text")
FILE_HEADER = re.compile(r"(^|_)(file|filename|basename|path|folder|bestand\w*|textgrid)s?($|_)")
FILE_SUFFIXES = DECODED_SUFFIXES | {".textgrid", ".eaf", ".lab", ".txt", ".json", ".pdf", ".docx"}
DATE_HEADER = re.compile(r"(^|_)dates?($|_)|datum")
_DAY, _MONTH, _YEAR = r"(0[1-9]|[12]\d|3[01])", r"(0[1-9]|1[0-2])", r"(19|20)\d\d"
_NAMED_MONTH = (
    r"(?<![a-z])((jan|feb)(r?uar[yi]?)?|mar(ch)?|maart|mrt|märz|apr(il)?|ma[yi]|mei|jun[ei]?|jul[yi]?"
    r"|aug(ust(us)?)?|sept?(ember)?|o[ck]t(ober)?|(nov|de[cz])(ember)?)"
)
DATE_FORMS = (
    rf"{_YEAR}(?P<iso>[-/._]?){_MONTH}(?P=iso){_DAY}",
    r"\d\d?(?P<local>[-/._])\d\d?(?P=local)(\d\d){1,2}",
    rf"\d\d{_MONTH}{_DAY}|{_DAY}{_MONTH}(\d\d){{1,2}}",
    rf"{_YEAR}[-/_]{_MONTH}|{_MONTH}[-/_]{_YEAR}",
    rf"(\d\d?\w{{0,2}}\W*)?{_NAMED_MONTH}\W*(\d\d?\w{{0,2}}\W+)?(\d\d){{1,2}}",
    rf"\d\d?\W[a-z]{{3,9}}\W{_YEAR}",  # between a day and a year, a month in any language
)
DATE = re.compile(rf"(?<![\d.])({'|'.join(DATE_FORMS)})(?!\d|\.\d)", re.IGNORECASE)


def shareable_table(
    dataset: Dataset, *, with_names: bool, with_dates: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The version's recordings, and remarks on what was left out."""
    recordings = dataset.recordings
    table = recordings.drop(columns=[*STORAGE_COLUMNS, *EXCLUSION_COLUMNS], errors="ignore")
    table = table[[c for c in table if c in IDS_AND_TEXT or table[c].notna().any()]]
    further = [c for c in table.columns if c not in COLUMNS and not is_label_column(c)]
    names = [
        c
        for c in table.columns
        if c == "original" or (c in further and _names_files(recordings, c))
    ]
    dates = [
        column
        for column in table.columns
        if column not in (*IDS_AND_TEXT, *names)
        and (DATE_HEADER.search(column) or _holds_dates(table[column]))
    ]
    notices = []
    for columns, is_asked, what in ((names, with_names, "names"), (dates, with_dates, "dates")):
        if columns and not is_asked:
            table = table.drop(columns=columns)
            notices.append(f"Not exported without --with-{what}: {listing(columns)}.")
    if not with_dates and _holds_dates(table["visit"]):
        table["visit"], is_by_date = _numbered_visits(recordings)
        order = "in order of date" if is_by_date else "by name where their dates are unclear"
        notices.append(f"Visits are named by date, so they were numbered, {order}.")
    return table, notices


def _names_files(recordings: pd.DataFrame, column: str) -> bool:
    """By its header, by a file's ending, or by repeating a recording's own file name."""
    known = recordings[recordings[column].notna()]
    cells, originals = (map(PurePosixPath, known[c].map(cell_text)) for c in (column, "original"))
    return bool(FILE_HEADER.search(column)) or any(
        cell.suffix.lower() in FILE_SUFFIXES or (cell.name == file.stem and len(file.stem) > 2)
        for cell, file in zip(cells, originals, strict=True)
    )


def _holds_dates(cells: "pd.Series[Any]") -> bool:
    """
    >>> [_holds_dates(pd.Series([cell])) for cell in ("7mrt2021", "210310", "maand 12", "T12")]
    [True, True, False, False]
    """
    found = [bool(DATE.search(cell_text(cell))) for cell in cells.dropna().unique()]
    # A few large numbers can look like dates by chance.
    is_numeric = pd.api.types.is_numeric_dtype(cells)
    return all(found) and cells.name not in COLUMNS if is_numeric else any(found)


def _numbered_visits(recordings: pd.DataFrame) -> tuple["pd.Series[str]", bool]:
    """Each speaker's visits counted from 1, and whether dates settled the order for all."""
    visits = recordings[["speaker", "visit", "date"]].drop_duplicates().set_index("visit")
    order = evident_order(visits.index)

    def day_of(visit: str) -> str | None:
        try:
            return parse_date(found[0] if (found := DATE.search(visit)) else "", order).isoformat()
        except ValueError:
            return None

    numbers: dict[tuple[object, str], str] = {}
    is_by_date = True
    for speaker, own in visits.groupby("speaker"):
        days = {str(v): day if pd.notna(day) else day_of(str(v)) for v, day in own["date"].items()}
        is_dated = all(days.values())
        is_by_date &= is_dated or len(days) == 1
        ordered = sorted(days, key=lambda v: (days[v] if is_dated else "", natural_order(v)))
        numbers |= {(speaker, visit): str(place) for place, visit in enumerate(ordered, start=1)}
    keys = zip(recordings["speaker"], recordings["visit"], strict=True)
    return pd.Series([numbers[key] for key in keys], recordings.index, str), is_by_date
