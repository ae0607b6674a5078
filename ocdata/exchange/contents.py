"""What any export may hold of a version: its table, its audio and its arrays."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from ocdata.audio.decode import AUDIO_SUFFIXES
from ocdata.audio.sound import BadAudio, Sound
from ocdata.audio.store import write_audio
from ocdata.datasets.dataset import Dataset
from ocdata.errors import OcError, listing
from ocdata.features.arrays import FeatureArrays
from ocdata.progress import track
from ocdata.tables.text import natural_order
from ocdata.tables.writer import cell_text, csv_lines

# These describe the file that a recording was cut from, which no export holds.
STORAGE_COLUMNS = ["audio", "channel", "start", "end", "file_hash"]
EXCLUSION_COLUMNS = ("own_excluded", "exclude", "uitgesloten", "exclusie")
IDS_AND_TEXT = ("recording", "speaker", "visit", "stimulus", "text")
DATE = re.compile(
    r"(?<![\d.])((19|20)\d\d(?P<iso>[-/._]?)(0[1-9]|1[0-2])(?P=iso)[0-3]\d"
    r"|\d\d?(?P<local>[-/.])\d\d?(?P=local)(\d\d){1,2}"
    r"|\d\d?\W[a-z]{3,9}\W(19|20)\d\d)(?!\d)",
    re.IGNORECASE,
)


@dataclass
class Contents:
    dataset: Dataset
    table: pd.DataFrame  # in the order of the arrays
    features: dict[str, FeatureArrays]
    destination: Path | None  # where the folder will lie, or None for paths relative to it
    notices: list[str] = field(default_factory=list)

    def address(self, relative: str) -> str:
        """How the export's lists name one of its files."""
        return (self.destination / relative).as_posix() if self.destination else relative

    def write_audio(self, folder: Path) -> Iterator[tuple[str, Sound]]:
        """Write each recording's own samples, and none of what lay around them in their file."""
        (folder / "audio").mkdir()
        for stored in track(self.dataset.stored, "Writing audio", len(self.table)):
            try:
                sound = stored.read(self.dataset.study.root)
            except BadAudio as error:
                raise OcError(f"{stored.recording}: {error}") from None
            relative = f"audio/{stored.recording}.wav"
            write_audio(folder / relative, sound)
            yield relative, sound


def shareable_table(
    dataset: Dataset, *, with_names: bool, with_dates: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The version's recordings without what could identify a person, and remarks on that."""
    table = dataset.recordings.drop(columns=[*STORAGE_COLUMNS, *EXCLUSION_COLUMNS], errors="ignore")
    table = table[[c for c in table if c in IDS_AND_TEXT or table[c].notna().any()]]
    cells = {c: [*map(cell_text, table[c].dropna().unique())] for c in table.columns}
    others = [column for column in cells if column not in IDS_AND_TEXT]
    names = [c for c in others if c == "original" or any(map(_is_file_name, cells[c]))]
    dates = [c for c in others if c not in names and any(map(DATE.search, cells[c]))]
    notices = []
    for columns, is_asked, what in ((names, with_names, "names"), (dates, with_dates, "dates")):
        if columns and not is_asked:
            table = table.drop(columns=columns)
            notices.append(f"Not exported without --with-{what}: {listing(columns)}.")
    if not with_dates and any(map(DATE.search, cells["visit"])):
        table["visit"] = table.groupby("speaker")["visit"].transform(_numbered).astype(str)
        notices.append("Visits are named by date, so they were numbered, in order of their names.")
    return table, notices


def _is_file_name(cell: str) -> bool:
    return PurePosixPath(cell).suffix.lower() in AUDIO_SUFFIXES


def _numbered(visits: "pd.Series[str]") -> "pd.Series[str]":
    names = sorted(set(visits), key=natural_order)
    return visits.map({name: str(number) for number, name in enumerate(names, start=1)})


def write_table(
    path: Path, table: pd.DataFrame, features: Sequence[FeatureArrays] = ()
) -> list[str]:
    """A CSV file of the table and each feature's vectors. Returns the features' headers."""
    headers = [
        f"{arrays.feature.name}:{label}"
        for arrays in features
        for label in arrays.vector_columns["feature"]
    ]
    vectors = np.hstack([np.empty((len(table), 0), np.float32), *(a.vectors() for a in features)])
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_lines([[*table.columns, *headers]]))
        for cells, vector in zip(table.to_numpy(dtype=object).tolist(), vectors, strict=True):
            numbers = np.where(np.isnan(vector), "", vector.astype(str)).tolist()
            file.write(csv_lines([[*map(cell_text, cells), *numbers]]))
    return headers
