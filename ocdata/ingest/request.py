"""What an ingest is asked to do, and what it did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocdata.errors import Problem
from ocdata.tables.dates import DateOrder


@dataclass(frozen=True)
class Request:
    audio_dir: Path | None
    pattern: str | None
    tables: Mapping[str, Path]  # by role: stimuli, speakers, recordings or shi
    maps: Sequence[str]
    fixed: Mapping[str, str]
    channel: str | None
    sheets: Sequence[str]
    tiers: Sequence[str]
    dates: DateOrder | None
    counted_from: int
    dry_run: bool
    skip_bad: bool
    replace: bool


@dataclass
class IngestReport:
    """Counts of recordings, except `rejected`, which counts rows and files of every kind."""

    added: int = 0
    unchanged: int = 0
    duplicates: int = 0
    replaced: int = 0
    rejected: int = 0
    new_speakers: int = 0
    new_forms: int = 0
    dry_run: bool = False
    corrections: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
