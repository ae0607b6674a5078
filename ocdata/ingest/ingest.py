"""The steps of an ingest: read, settle spellings, probe the audio, plan, and land or refuse."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ocdata.audio.channels import channel_option
from ocdata.core.arguments import StrPath, listed
from ocdata.core.errors import OcError, Refusal, UsageError, count, listing
from ocdata.ingest.checking import check_sheets
from ocdata.ingest.draft import Draft
from ocdata.ingest.people import claim_ages, claim_person, claim_stimuli, further_columns
from ocdata.ingest.probing import Prober
from ocdata.ingest.recordings import file_recordings
from ocdata.ingest.request import IngestReport, Request
from ocdata.ingest.responses import add_forms, check_form_sheet
from ocdata.ingest.sources import ACCEPTED, FIXED_MEANING, Sources, read_sources
from ocdata.ingest.spellings import settle_spellings
from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.labels import is_label_column
from ocdata.manifest.manifest import Manifest
from ocdata.questionnaires.definition import Questionnaire
from ocdata.storage.transactions import Transaction, remove
from ocdata.storage.withdrawn import Withdrawn
from ocdata.tables.dates import DateOrder
from ocdata.tables.headers import Headers, identifies_a_person
from ocdata.tables.sheet import Row
from ocdata.tables.text import clean, slug


def ingest_files(
    study: StudyFolder,
    audio_dir: StrPath | None = None,
    *,
    pattern: str | None = None,
    recordings: StrPath | None = None,
    speakers: StrPath | None = None,
    stimuli: StrPath | None = None,
    shi: StrPath | None = None,
    maps: Sequence[str] = (),
    fixed: Mapping[str, str] | None = None,
    channel: int | str | None = None,
    sheets: Sequence[str] = (),
    tiers: Sequence[str] = (),
    dates: DateOrder | None = None,
    counted_from: int = 0,
    dry_run: bool = False,
    skip_bad: bool = False,
    replace: bool = False,
) -> IngestReport:
    """Add recordings and tables to a study, whole or not at all. The options are `oc ingest`'s."""
    tables = {"recordings": recordings, "speakers": speakers, "stimuli": stimuli, "shi": shi}
    request = Request(
        audio_dir=Path(audio_dir).expanduser() if audio_dir else None,
        pattern=pattern,
        tables={role: _table_file(role, path) for role, path in tables.items() if path is not None},
        maps=listed(maps),
        fixed=_fixed_values(fixed),
        channel=channel_option(channel),
        sheets=listed(sheets),
        tiers=listed(tiers),
        dates=dates,
        counted_from=counted_from,
        dry_run=dry_run,
        skip_bad=skip_bad,
        replace=replace,
    )
    _check_usage(request)
    form = study.settings.form()

    def read(before: Manifest) -> Sources:
        return read_sources(request, form, before.distinct("speakers", "speaker"))

    return _land(study, "ingest", request, form, read)


def ingest_sheets(
    study: StudyFolder,
    command: str,
    make_sheets: Callable[[Manifest], Sources],
    *,
    questionnaire: str | None = None,
    fixed: Mapping[str, str] | None = None,
    channel: int | str | None = None,
    dry_run: bool = False,
    skip_bad: bool = False,
    replace: bool = False,
) -> IngestReport:
    """Ingest the sheets that an importer makes, given the manifest that they will join.

    They have our column names and the user's values, and are checked as any table is.
    """
    request = Request(
        fixed=_fixed_values(fixed),
        channel=channel_option(channel),
        dry_run=dry_run,
        skip_bad=skip_bad,
        replace=replace,
    )
    return _land(study, command, request, study.settings.form(questionnaire), make_sheets)


def _land(
    study: StudyFolder,
    command: str,
    request: Request,
    form: Questionnaire,
    read: Callable[[Manifest], Sources],
) -> IngestReport:
    if request.dry_run:
        before = study.manifest()
        return _ingest(study, request, form, read(before), before, None)[0]
    with study.editing(command) as edit:
        before = edit.manifest
        report, edit.manifest = _ingest(
            study, request, form, read(before), before, edit.transaction
        )
    return report


def _ingest(
    study: StudyFolder,
    request: Request,
    form: Questionnaire,
    sources: Sources,
    before: Manifest,
    transaction: Transaction | None,
) -> tuple[IngestReport, Manifest]:
    withdrawn = Withdrawn.read(study.root)
    check_sheets(sources, request, form)
    if "shi" in sources.sheets:
        check_form_sheet(sources.sheets["shi"], form, request.counted_from)
    settle_spellings(sources, before, withdrawn.speakers)
    prober = Prober(study.root, before, withdrawn, request.channel, transaction)
    prober.probe(sources.rows("recordings"), sources.paths)
    gone = prober.withdrawn | {
        row for row in sources.rows() if row["speaker"] in withdrawn.speakers
    }
    for sheet in sources.sheets.values():
        sheet.rows = [row for row in sheet.rows if row not in gone]

    # Leaving a bad row out can change what the others mean, so plan until nothing more is bad.
    while True:
        bad = {row for row in sources.rows() if row.problems} if request.skip_bad else set()
        draft, report = _plan(before, sources, bad, prober, form, request)
        report.problems = [*dict.fromkeys(p for row in sources.rows() for p in row.problems)]
        if report.problems and not request.skip_bad:
            raise Refusal(report.problems)
        if all(row in bad for row in sources.rows() if row.problems):
            break

    report.rejected = len(bad) + len(gone)
    report.notices[:0] = [notice for sheet in sources.sheets.values() for notice in sheet.notices]
    if gone:
        report.notices.append(f"{count(len(gone), 'row')} of withdrawn speakers left out.")
    for audio in prober.staged.keys() - draft.manifest.distinct("recordings", "audio"):
        remove(prober.staged[audio])
    return report, draft.manifest


def _plan(
    before: Manifest,
    sources: Sources,
    bad: set[Row],
    prober: Prober,
    form: Questionnaire,
    request: Request,
) -> tuple[Draft, IngestReport]:
    def rows(*roles: str) -> list[Row]:
        key = "stimulus" if roles == ("stimuli",) else "speaker"
        return [row for row in sources.rows(*roles) if row not in bad and row[key]]

    people = rows("speakers", "recordings", "shi")
    draft = Draft(before, people, replace=request.replace)
    claim_stimuli(draft, rows("stimuli"))
    visit_columns = {*before.further_columns("visits"), *sources.visit_columns}
    for row in rows("speakers"):
        visit_columns.update(further_columns(row))
        claim_person(draft, row, further_columns(row), is_occasion=False)
        if row["excluded"]:
            draft.claim("speakers", (row["speaker"],), "excluded", row["excluded"], row)
    visit_columns -= set(before.further_columns("recordings"))
    counts = file_recordings(draft, rows("recordings"), prober.facts, visit_columns)
    new_forms = add_forms(draft, rows("shi"), form, request.counted_from)
    draft.settle()
    ageless = claim_ages(draft, people)
    draft.settle()

    report = IngestReport(
        added=counts["added"],
        unchanged=counts["unchanged"],
        duplicates=counts["duplicates"],
        replaced=counts["replaced"],
        new_speakers=len(draft.manifest["speakers"]) - len(before["speakers"]),
        new_forms=new_forms,
        filled_in=draft.filled_in,
        dry_run=request.dry_run,
        corrections=draft.corrections,
    )
    if any(row["birth_date"] for row in people):
        lacking = f" Without a visit date, the age stays unknown for {listing(sorted(ageless))}."
        report.notices.append(
            "Dates of birth are not stored, only the age at each visit." + lacking * bool(ageless)
        )
    return draft, report


def _table_file(role: str, given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"{role} takes a file's path. Save a DataFrame first, with to_csv.")
    return Path(given).expanduser()


def _fixed_values(fixed: Mapping[str, str] | None) -> dict[str, str]:
    return {_settable(column): clean(value) for column, value in (fixed or {}).items()}


def _settable(name: str) -> str:
    column = (Headers().meaning(name) or [slug(name)])[0]
    is_ours = column in FIXED_MEANING - (ACCEPTED["recordings"] - {"file", "excluded"})
    if not column or is_ours or is_label_column(column) or identifies_a_person(column, ()):
        raise UsageError(f'--set cannot give "{name}".')
    return column


def _check_usage(request: Request) -> None:
    has_audio = request.audio_dir or "recordings" in request.tables
    if not has_audio and not request.tables:
        raise UsageError("Name an audio folder, or a table with --recordings, --speakers or --shi.")
    if request.pattern and (not request.audio_dir or "recordings" in request.tables):
        raise UsageError("--pattern describes the files in AUDIO_DIR, in place of --recordings.")
    if request.tiers and not has_audio:
        raise UsageError("--tier cuts recordings. Name an audio folder, or --recordings.")
    if request.counted_from not in (0, 1):
        raise UsageError("--counted-from is the number of the lowest answer: 0 or 1.")
    if request.audio_dir and request.audio_dir.is_file():
        raise UsageError(
            f"{request.audio_dir} is a file. Name a folder of audio, or give a table with "
            "--recordings or --speakers."
        )
    if request.audio_dir and not request.audio_dir.is_dir():
        raise OcError(f"{request.audio_dir}: there is no such folder.")
