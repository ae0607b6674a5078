"""Which columns of a dataset version may leave the study."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from enum import Enum
from pathlib import PurePosixPath

import pandas as pd

from oc.schemas.tables import COLUMNS
from ocdata.audio.decode import DECODED_SUFFIXES
from ocdata.datasets.dataset import Dataset
from ocdata.manifest.labels import LABEL_COLUMNS, scale_column
from ocdata.tables.codes import DATE
from ocdata.tables.dates import possible_dates
from ocdata.tables.header_words import is_identifying
from ocdata.tables.screening import reason_to_leave_out
from ocdata.tables.writer import cell_text

# The columns with a fixed meaning that may leave. All of the schemas' numbers may too.
DESCRIPTIVE_COLUMNS = frozenset(
    {"recording", "speaker", "visit", "stimulus", "text"}
    | {"group", "sex", "surgery", "reconstruction", "format"}
)
# These describe the file that a recording was cut from, which no export holds.
STORAGE_COLUMNS = frozenset({"audio", "channel", "start", "end", "file_hash"})
EXCLUSION_COLUMNS = frozenset({"own_excluded", "exclude", "uitgesloten", "exclusie"})
FILE_HEADER = re.compile(r"(^|_)(file|filename|basename|path|folder|bestand\w*|textgrid)s?($|_)")
FILE_SUFFIXES = DECODED_SUFFIXES | {".textgrid", ".eaf", ".lab", ".txt", ".json", ".pdf", ".docx"}
DATE_HEADER = re.compile(r"(^|_)dates?($|_)|datum")
ADULT_AGE = 18  # stands in for an unknown age
TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d[\d:.]*$")


class Withheld(Enum):
    """Why a column stays in the study."""

    INTERNAL = "internal"
    FILE_NAMES = "file names"
    DATES = "dates"
    IDENTIFYING = "identifying"


def withheld_columns(
    dataset: Dataset, recordings: pd.DataFrame, hidden_stimuli: Collection[str]
) -> dict[str, Withheld]:
    """The columns of a whole version's table that may not leave unless they are asked for."""
    labels = {*LABEL_COLUMNS, *(name for row in dataset.frozen.labels.values() for name in row)}
    labels.update(map(scale_column, dataset.manifest.distinct("ratings", "scale")))
    # What describes a stimulus that is one speaker's own describes that speaker.
    of_stimuli = {"source", *dataset.manifest.further_columns("stimuli")}
    for table in ("speakers", "visits", "recordings"):
        of_stimuli -= set(dataset.manifest.further_columns(table))
    is_personal = recordings["stimulus"].isin(list(hidden_stimuli))

    withheld = {}
    for name in recordings.columns:
        is_known_number = name in COLUMNS and pd.api.types.is_numeric_dtype(recordings[name])
        if name in STORAGE_COLUMNS or name in EXCLUSION_COLUMNS:
            withheld[name] = Withheld.INTERNAL
        elif name in DESCRIPTIVE_COLUMNS or name in labels or is_known_number:
            continue
        elif name in COLUMNS and name not in ("original", "date", "source"):
            withheld[name] = Withheld.INTERNAL
        else:
            is_general = name in of_stimuli and recordings.loc[is_personal, name].isna().all()
            if reason := _judge(recordings, name, of_stimuli=bool(is_general)):
                withheld[name] = reason
    return withheld


def _judge(recordings: pd.DataFrame, name: str, *, of_stimuli: bool) -> Withheld | None:
    known = recordings[recordings[name].notna()]
    if known.empty:
        return None
    cells = [cell_text(cell) for cell in known[name].tolist()]
    distinct = set(cells)
    if name == "date":
        return Withheld.DATES
    if name == "original" or _names_files(name, cells, known["original"].fillna("")):
        return Withheld.FILE_NAMES
    pairs = zip(known["speaker"], cells, strict=True)
    is_allowed = reason_to_leave_out(name, pairs, of_stimuli=of_stimuli) is None
    is_numeric = pd.api.types.is_numeric_dtype(known[name])
    if DATE_HEADER.search(name):
        # A spreadsheet may have turned the dates into day numbers.
        is_dates = is_allowed or is_numeric or all(map(_is_date, distinct))
    elif is_numeric:
        is_dates = False
    else:
        is_dates = all(map(_is_date, distinct)) or (is_allowed and any(map(DATE.search, distinct)))
    if is_allowed:
        return Withheld.DATES if is_dates else None
    if is_dates and not is_identifying(name) and not _could_be_births(cells, known):
        return Withheld.DATES
    return Withheld.IDENTIFYING


def _could_be_births(dates: Sequence[str], recordings: pd.DataFrame) -> bool:
    """Whether most speakers could have been born on these dates, and be their age by now."""
    ages = recordings["age"].fillna(ADULT_AGE).tolist()
    years = {cell: _year(cell) for cell in set(dates)}
    last_year = date.today().year + 1
    fitting = sum(years[cell] + age <= last_year for cell, age in zip(dates, ages, strict=True))
    return 2 * fitting > len(dates)


def _year(cell: str) -> int:
    """0 where it cannot be read.

    >>> [_year(cell) for cell in ("17 juin 2020", "13-03-51", "18700")]
    [2020, 1951, 1951]
    """
    if re.fullmatch(r"\d{5}", cell):  # a spreadsheet's day number
        return (date(1899, 12, 30) + timedelta(days=int(cell))).year
    if days := possible_dates(cell):
        return days[0].year
    year = re.search(r"(19|20)\d\d", cell)
    return int(year[0]) if year else 0


def _is_date(cell: str) -> bool:
    return bool(DATE.fullmatch(TIME_OF_DAY.sub("", cell)))


def _names_files(name: str, cells: Iterable[str], originals: Iterable[str]) -> bool:
    """By its header, or because every value is a file's name or repeats its recording's."""
    if FILE_HEADER.search(name):
        return True
    for cell, original in zip(cells, originals, strict=True):
        path, stem = PurePosixPath(cell), PurePosixPath(original).stem
        if path.suffix.lower() not in FILE_SUFFIXES and not (path.name == stem and len(stem) > 2):
            return False
    return True
