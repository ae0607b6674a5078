"""The steps of an ingest: read, settle spellings, probe the audio, plan, and store or refuse."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ocdata.audio.channels import channel_option
from ocdata.core.arguments import StrPath, listed, names_in
from ocdata.core.errors import Refusal, count, listing
from ocdata.core.progress import ProgressCallback, reporting_progress
from ocdata.ingest.checking import check_sheets
from ocdata.ingest.draft import Draft
from ocdata.ingest.people import (
    claim_ages,
    claim_person,
    claim_stimuli,
    further_columns,
    refuse_impossible_ages,
)
from ocdata.ingest.probing import Prober
from ocdata.ingest.rating_ranges import refuse_other_ranges
from ocdata.ingest.ratings import add_ratings, follow_recordings
from ocdata.ingest.recordings import add_recordings
from ocdata.ingest.request import IngestReport, Request
from ocdata.ingest.responses import add_forms
from ocdata.ingest.sources import Sources, read_sources
from ocdata.ingest.spellings import settle_spellings
from ocdata.ingest.usage import check_usage, fixed_values, rating_files, table_file
from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.manifest import Manifest
from ocdata.questionnaires.definition import Questionnaire
from ocdata.storage.settings import Settings
from ocdata.storage.transactions import Transaction
from ocdata.storage.withdrawn import Withdrawn
from ocdata.tables.dates import DateOrder
from ocdata.tables.headers import column_named
from ocdata.tables.sheet import Row


def ingest_files(
    study: StudyFolder,
    audio_dir: StrPath | None = None,
    *,
    pattern: str | None = None,
    recordings: StrPath | None = None,
    speakers: StrPath | None = None,
    stimuli: StrPath | None = None,
    shi: StrPath | None = None,
    ratings: StrPath | Sequence[StrPath] | None = None,
    maps: Sequence[str] = (),
    fixed: Mapping[str, str] | None = None,
    channel: int | str | None = None,
    sheets: Sequence[str] = (),
    tiers: Sequence[str] = (),
    dates: DateOrder | None = None,
    counted_from: int | None = None,
    encoding: str | Sequence[str] = (),
    keep: Sequence[str] = (),
    ignore_zeros: Sequence[str] = (),
    dry_run: bool = False,
    skip_bad: bool = False,
    replace: bool = False,
    progress: ProgressCallback | None = None,
) -> IngestReport:
    """Add recordings and tables to a study, whole or not at all.

    A second call with the same input adds only what is new. Where an argument takes a list, one
    text will do. TABLE is "recordings", "speakers", "stimuli", "shi" or "ratings".

    Args:
        study: The study to add to.
        audio_dir: A folder of audio files. With `recordings`, the folder that its paths start from.
        pattern: What the paths in `audio_dir`, or the files' names in `recordings`, say. For a
            folder, the default is "{speaker}/{stimulus}".
        recordings: A table with one row a recording, and a column that names its file.
        speakers: A table with one row a speaker or a visit.
        stimuli: A table of stimuli. From then on, others are refused.
        shi: A table with one row a questionnaire, with its items or a total.
        ratings: Tables of listeners' ratings, or a folder of them. Each has one row a rating, one
            column a scale, or one column a listener.
        maps: Our name for a header, as "speaker=Code", or for a value, as "sex:F=2".
        fixed: By column, a value for the rows that give none.
        channel: The microphone's channel, from 1, or "mix".
        sheets: A workbook's sheet, as "NAME" or "TABLE=NAME".
        tiers: Tiers of the annotation file beside each audio file, as "TIER" or "COLUMN=TIER".
            The first one cuts the file.
        dates: "dmy" or "mdy", for dates such as 03/04/2021.
        counted_from: The number of a questionnaire's lowest answer, 0 or 1. Without it, answers
            count from 0, and a table that leaves that ambiguous is refused.
        encoding: The encoding of tables that are not Unicode, as "cp1250" or "TABLE=cp1250".
        keep: Headers of further columns to store, although they could identify a person.
        ignore_zeros: Columns in which 8 and 008 are one ID: speaker, visit, stimulus, file or
            listener.
        dry_run: Whether to check only, and change nothing.
        skip_bad: Whether to leave out bad rows and files, and add the rest.
        replace: Whether values and audio that the study holds may be corrected.
        progress: Called as the audio is read.

    Returns:
        What was added, corrected and left out.

    Raises:
        Refusal: If the input has problems. It lists them all, and nothing is changed.
        OcError: If a table or the folder cannot be read.
        UsageError: If the arguments do not go together.
    """
    tables = {"recordings": recordings, "speakers": speakers, "stimuli": stimuli, "shi": shi}
    request = Request(
        audio_dir=Path(audio_dir).expanduser() if audio_dir else None,
        pattern=pattern,
        tables={role: table_file(role, path) for role, path in tables.items() if path is not None},
        ratings=rating_files(ratings),
        maps=listed(maps),
        fixed=fixed_values(fixed),
        channel=channel_option(channel),
        sheets=listed(sheets),
        tiers=listed(tiers),
        dates=dates,
        counted_from=counted_from,
        encodings=listed(encoding or ()),
        keep=listed(keep),
        ignore_zeros=[column_named(name) for name in names_in(ignore_zeros)],
        dry_run=dry_run,
        skip_bad=skip_bad,
        replace=replace,
    )
    check_usage(request)
    form = study.settings.form()

    def read(before: Manifest) -> Sources:
        return read_sources(request, study.settings, before)

    with reporting_progress(progress):
        return _run(study, "ingest", request, form, read)


def ingest_sheets(
    study: StudyFolder,
    command: str,
    make_sheets: Callable[[Manifest], Sources],
    *,
    questionnaire: str | None = None,
    fixed: Mapping[str, str] | None = None,
    channel: int | str | None = None,
    keep: Sequence[str] = (),
    dry_run: bool = False,
    skip_bad: bool = False,
    replace: bool = False,
) -> IngestReport:
    """Ingest the sheets that an importer makes, given the manifest that they will join.

    They have our column names and the user's values, and are checked as any table is.
    """
    request = Request(
        fixed=fixed_values(fixed),
        channel=channel_option(channel),
        keep=listed(keep),
        dry_run=dry_run,
        skip_bad=skip_bad,
        replace=replace,
    )
    return _run(study, command, request, study.settings.form(questionnaire), make_sheets)


def _run(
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
    check_sheets(sources, request, form, before)
    _recognise_withdrawn(withdrawn, sources, before)
    spelling_notices = settle_spellings(sources, before, withdrawn.speakers, request)
    _recognise_withdrawn(withdrawn, sources, before)
    prober = Prober(study.root, before, withdrawn, request.channel, transaction)
    prober.probe(sources.rows("recordings"), sources.paths, sources.max_overshoot_seconds)
    gone = prober.withdrawn | {
        row for row in sources.rows() if row["speaker"] in withdrawn.speakers
    }
    erased = set(filter(withdrawn.holds, {row["recording"] for row in sources.rows("ratings")}))
    gone.update(row for row in sources.rows("ratings") if row["recording"] in erased)
    for sheet in sources.sheets.values():
        sheet.rows = [row for row in sheet.rows if row not in gone]
    refuse_other_ranges(sources.rows("ratings"), before, study.settings)

    # Leaving a bad row out can change what the others mean, so plan until nothing more is bad.
    while True:
        bad = {row for row in sources.rows() if row.problems} if request.skip_bad else set()
        draft, report = _plan(before, sources, bad, prober, form, request, study.settings)
        report.problems = [*dict.fromkeys(p for row in sources.rows() for p in row.problems)]
        if report.problems and not request.skip_bad:
            raise Refusal(report.problems)
        if all(row in bad for row in sources.rows() if row.problems):
            break

    report.rejected = len(bad) + len(gone)
    sheet_notices = [notice for sheet in sources.sheets.values() for notice in sheet.notices]
    report.notices[:0] = dict.fromkeys([*sheet_notices, *spelling_notices])
    if gone:
        report.notices.append(f"{count(len(gone), 'row')} of withdrawn speakers left out.")
    prober.finish(draft.manifest)
    return report, draft.manifest


def _recognise_withdrawn(withdrawn: Withdrawn, sources: Sources, before: Manifest) -> None:
    """The study remembers a code that could be a name only by its hash."""
    codes = {row["speaker"] for row in sources.rows()} - before.distinct("speakers", "speaker")
    withdrawn.speakers |= withdrawn.among(codes)


def _plan(
    before: Manifest,
    sources: Sources,
    bad: set[Row],
    prober: Prober,
    form: Questionnaire,
    request: Request,
    settings: Settings,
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
    counts, notices = add_recordings(
        draft, rows("recordings"), prober, visit_columns, sources.cut_files, replace=request.replace
    )
    new_forms = add_forms(draft, rows("shi"), form, request.counted_from or 0)
    draft.settle()
    ageless = claim_ages(draft, people)
    draft.settle()
    refuse_impossible_ages(draft, people)
    notices += follow_recordings(draft)
    rated = add_ratings(draft, [r for r in sources.rows("ratings") if r not in bad], settings)

    report = IngestReport(
        added=counts["added"],
        unchanged=counts["unchanged"],
        duplicates=counts["duplicates"],
        replaced=counts["replaced"],
        new_speakers=len(draft.manifest["speakers"]) - len(before["speakers"]),
        new_forms=new_forms,
        new_ratings=rated.new,
        unchanged_ratings=rated.unchanged,
        filled_in=draft.filled_in,
        dry_run=request.dry_run,
        corrections=draft.corrections,
        notices=[*notices, *rated.notices],
    )
    if any(row["birth_date"] for row in people):
        notice = "Dates of birth are not stored, only the age at each visit."
        if ageless:
            notice += (
                f" Without a visit date, the age stays unknown for {listing(sorted(ageless))}."
            )
        report.notices.append(notice)
    return draft, report
