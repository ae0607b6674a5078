"""Leaving out the further columns of an ingest that could identify a person."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from ocdata.core.errors import UsageError, listing, suggestion
from ocdata.manifest.manifest import Manifest
from ocdata.tables.screening import Reason, reason_to_leave_out
from ocdata.tables.sheet import Sheet
from ocdata.tables.text import slug

MAX_LISTED = 30


def screen_columns(
    sheets: Mapping[str, Sheet],
    standard: Mapping[str, Collection[str]],
    before: Manifest,
    keep: Iterable[str] = (),
) -> None:
    """Drop the further columns that may not be stored, and say in each sheet's notices which.

    Args:
        sheets: The sheets by role, before their values are normalised.
        standard: By role, the columns that are not judged, because oc knows what they hold.
        before: The study's manifest. What it holds of a column is judged with the new values, so
            that a sheet of one new speaker keeps the columns that the study has.
        keep: Headers that are stored whatever they hold.

    Raises:
        UsageError: If no sheet has a header that `keep` names.
    """
    asked = {slug(header): header for header in keep}
    _require_present(asked, sheets.values())
    for role, sheet in sheets.items():
        kept: list[str] = []
        left_out: dict[Reason, list[str]] = defaultdict(list)
        for column in [c for c in sheet.columns if c not in standard.get(role, ())]:
            header = sheet.headers.get(column, column)
            reason = None
            if column not in sheet.mapped and asked.keys().isdisjoint(_spellings(sheet, column)):
                reason = _reason(sheet, column, before, of_stimuli=role == "stimuli")
            if reason is not None:
                left_out[reason].append(header)
                sheet.drop(column)
            elif sheet.distinct(column):
                kept.append(header)
        sheet.notices += _notices(sheet.name, kept, left_out)


def _spellings(sheet: Sheet, column: str) -> set[str]:
    return {slug(column), slug(sheet.headers.get(column, column))}


def _require_present(asked: Mapping[str, str], sheets: Iterable[Sheet]) -> None:
    columns = [(sheet, column) for sheet in sheets for column in sheet.columns]
    for name, header in asked.items():
        found = [column for sheet, column in columns if name in _spellings(sheet, column)]
        if not found:
            headers = [sheet.headers.get(column, column) for sheet, column in columns]
            raise UsageError(
                f'`keep` names "{header}", which no table or pattern has.'
                f"{suggestion(header, headers)}"
            )
        if "birth_date" in found:
            raise UsageError(
                f'`keep` names "{header}", but dates of birth are never stored, only ages.'
            )


def _reason(sheet: Sheet, column: str, before: Manifest, *, of_stimuli: bool) -> Reason | None:
    if column in sheet.second_ids:
        return Reason.HEADER
    cells = [(_person(row["speaker"]), row[column]) for row in sheet.rows]
    stored = [] if of_stimuli else list(_stored_cells(before, column))
    reason = reason_to_leave_out(column, [*cells, *stored], of_stimuli=of_stimuli)
    if reason is not None and stored:
        # The sheet may be correcting what the study holds.
        return reason_to_leave_out(column, cells)
    return reason


def _stored_cells(before: Manifest, column: str) -> Iterator[tuple[str, str]]:
    for table in ("speakers", "visits", "recordings"):
        for row in before.rows(table):
            if value := row.get(f"own_{column}") or row.get(column):
                yield _person(row["speaker"]), value


def _person(code: str) -> str:
    """A sheet may spell a speaker otherwise than the study does, and one person counts once.

    >>> _person("pt 03") == _person("PT3")
    True
    """
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", code.casefold())


def _notices(name: str, kept: list[str], left_out: Mapping[Reason, list[str]]) -> list[str]:
    notices = []
    if kept:
        notices.append(f"{name}: further columns stored: {listing(kept, MAX_LISTED)}.")
    if left_out:
        reasons = "; ".join(
            f"{listing(headers, MAX_LISTED)} ({reason.value})"
            for reason, headers in left_out.items()
        )
        # The advice names a column whose header does not already say that it identifies.
        by_values = [headers[0] for reason, headers in left_out.items() if reason != Reason.HEADER]
        advice = f"`keep={slug(by_values[0])!r}`" if by_values else "`keep`"
        notices.append(
            f"{name}: not stored, because it may identify a person: {reasons}. "
            f"To store a column, name it with {advice}."
        )
    return notices
