"""What an ingest is asked to do, and what it did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocdata.core.errors import Problem
from ocdata.tables.dates import DateOrder


@dataclass(frozen=True)
class Request:
    audio_dir: Path | None = None
    pattern: str | None = None
    # By role: stimuli, speakers, recordings or shi.
    tables: Mapping[str, Path] = field(default_factory=dict)
    maps: Sequence[str] = ()
    fixed: Mapping[str, str] = field(default_factory=dict)
    channel: str | None = None
    sheets: Sequence[str] = ()
    tiers: Sequence[str] = ()
    dates: DateOrder | None = None
    counted_from: int = 0
    dry_run: bool = False
    skip_bad: bool = False
    replace: bool = False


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
    filled_in: int = 0  # values that were unknown
    dry_run: bool = False
    corrections: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
