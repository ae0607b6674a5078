"""Reading an ingest's tables and folder into sheets with our column names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oc.schemas.tables import COLUMNS, TABLES
from ocdata.core.errors import OcError, Refusal, UsageError, listing
from ocdata.ingest.locating import locate_files
from ocdata.ingest.pattern import DEFAULT_PATTERN, Pattern, folder_sheet
from ocdata.ingest.request import Request
from ocdata.ingest.textgrids import cut_by_tiers, tier_columns
from ocdata.questionnaires.definition import TOTAL, Questionnaire
from ocdata.tables.headers import Headers
from ocdata.tables.reader import read_table
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import clean, keyword, slug
from ocdata.tables.values import VOCABULARY

ROLES = ("stimuli", "speakers", "shi", "recordings")
PERSON = {*TABLES["speakers"].columns, *TABLES["visits"].columns, "birth_date", "repeat_instance"}
STIMULUS = {"stimulus", "source", "text", "excluded"}
# The columns with a fixed meaning that a sheet in each role may give.
ACCEPTED = {
    "stimuli": STIMULUS,
    "speakers": PERSON,
    "shi": PERSON - {"excluded"},
    "recordings": PERSON | STIMULUS | {"file", "take", "channel", "start", "end"},
}
FIXED_MEANING = ACCEPTED["recordings"] | set(COLUMNS)


@dataclass
class Sources:
    """Sheets by role, and the audio file of each row of recordings."""

    sheets: dict[str, Sheet] = field(default_factory=dict)
    paths: dict[Row, Path] = field(default_factory=dict)
    # Further columns that describe a visit, although they stand in the sheet of recordings.
    visit_columns: frozenset[str] = frozenset()

    def rows(self, *roles: str) -> list[Row]:
        return [
            row for role in roles or ROLES if role in self.sheets for row in self.sheets[role].rows
        ]


def read_sources(request: Request, form: Questionnaire, known_speakers: set[str]) -> Sources:
    header_maps, _ = parse_maps(request.maps)
    tiers = tier_columns(request.tiers)
    sources, problems = Sources(), []
    for role in ROLES:
        if role not in request.tables:
            continue
        headers = Headers(header_maps, form.column_for if role == "shi" else Headers.own)
        needs = _needs(role, form, {*request.fixed, *tiers})
        try:
            sheet = read_table(request.tables[role], needs, headers, _sheet_name(request, role))
        except Refusal as refusal:
            problems += refusal.problems
        else:
            sources.sheets[role] = sheet
    if problems:
        raise Refusal(problems)
    if "recordings" in sources.sheets:
        base = request.audio_dir or request.tables["recordings"].parent
        sources.paths = locate_files(sources.sheets["recordings"], base.absolute())
    elif request.audio_dir:
        pattern = Pattern(request.pattern or DEFAULT_PATTERN)
        has_speaker = "speaker" in {*pattern.columns, *request.fixed, *tiers}
        has_visits = "visit" in pattern.columns and any(
            r["visit"] for r in sources.rows("speakers")
        )
        if not has_speaker and not has_visits:
            raise UsageError("The pattern needs {speaker}, or give one with --set speaker=CODE.")
        known = known_speakers | {row["speaker"] for row in sources.rows("speakers")}
        sources.sheets["recordings"], sources.paths = folder_sheet(
            request.audio_dir, pattern, known
        )
        if not has_speaker:
            _look_up_speakers(sources.sheets["recordings"], sources.sheets["speakers"])
    if tiers:
        cut_by_tiers(sources.sheets["recordings"], sources.paths, tiers)
    _require_maps_used(header_maps, sources, form)
    return sources


def _look_up_speakers(recordings: Sheet, visits: Sheet) -> None:
    """For a corpus filed by session number, with a table that says whose each session is."""
    speakers_of: dict[str, set[str]] = {}
    for row in visits.rows:
        speakers_of.setdefault(row["visit"], set()).add(row["speaker"])
    recordings.columns.append("speaker")
    for row in recordings.rows:
        speakers = speakers_of.get(row["visit"], set())
        if len(speakers) == 1:
            (row.values["speaker"],) = speakers
        else:
            whose = listing(sorted(speakers)) or "nobody"
            message = (
                f'{visits.name} gives "{row["visit"]}" to {whose}. It needs exactly one speaker '
                "there, or {speaker} in the pattern."
            )
            row.refuse("visit", message, "unknown-speaker")


def _needs(role: str, form: Questionnaire, given: set[str]) -> list[Sequence[str]]:
    speaker: list[Sequence[str]] = [] if "speaker" in given else [["speaker"]]
    by_role: dict[str, list[Sequence[str]]] = {
        "stimuli": [["stimulus"]],
        "speakers": [["speaker"]],
        "recordings": [["file"], *speaker],
        "shi": [*speaker, [TOTAL, *form.items]],
    }
    return by_role[role]


def _sheet_name(request: Request, role: str) -> str | None:
    chosen = None
    for option in request.sheets:
        for_role, _, name = option.partition("=")
        if for_role == role:
            return name
        chosen = chosen if for_role in ROLES and name else option
    return chosen


def _require_maps_used(header_maps: dict[str, str], sources: Sources, form: Questionnaire) -> None:
    columns = {slug(column) for sheet in sources.sheets.values() for column in sheet.columns}
    for theirs, ours in header_maps.items():
        if not columns & {ours, slug(form.column_for(ours) or ours)}:
            raise OcError(
                f'--map {ours}={theirs}: no table has a header "{theirs}". To map a value, write '
                f"--map COLUMN:{ours}={theirs}."
            )


def parse_maps(
    options: Sequence[str],
) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
    """Our name by their header, and our value by column and their value."""
    headers, values = {}, {}
    for option in options:
        ours, _, theirs = (clean(part) for part in option.partition("="))
        if not slug(ours) or not theirs:
            raise UsageError(
                f'--map takes OURS=THEIRS, such as speaker=Code. "{option}" is not that.'
            )
        column, _, value = ours.rpartition(":")
        implied = [c for c in ("sex", "surgery") if keyword(ours) in map(keyword, VOCABULARY[c])]
        if column or len(implied) == 1:
            values[slug(column) or implied[0], keyword(theirs)] = value
        else:
            headers[slug(theirs)] = slug(ours)
    return headers, values
