"""Bringing the sheets of an ingest or an import to canonical, checked values."""

import re

import pandas as pd

from oc.schemas.tables import COLUMNS, TABLES
from ocdata.core.errors import listing
from ocdata.ingest.request import Request
from ocdata.ingest.sources import ACCEPTED, FIXED_MEANING, PERSON, Sources, parse_maps
from ocdata.manifest.checks import bad_cells
from ocdata.manifest.labels import is_label_column
from ocdata.questionnaires.definition import TOTAL, Questionnaire
from ocdata.tables.sheet import Sheet
from ocdata.tables.text import keyword
from ocdata.tables.values import normalise


def check_sheets(sources: Sources, request: Request, form: Questionnaire) -> None:
    """Apply the options, bring the values to our spelling, and refuse rows with bad ones."""
    _, value_maps = parse_maps(request.maps)
    for role, sheet in sources.sheets.items():
        form_columns = {*form.items, *form.unsummed, TOTAL} if role == "shi" else set()
        _set_aside_clashing_columns(sheet, role, form)
        _apply_options(sources, role, request, value_maps, form_columns)
        _name_redcap_visits(sheet)
        normalise(sheet, request.dates, leave=form_columns)
        _check_values(sheet, role)


def _set_aside_clashing_columns(sheet: Sheet, role: str, form: Questionnaire) -> None:
    if role in ("speakers", "recordings"):
        items = [c for c in sheet.columns if form.column_for(c) in form.items]
        if len(items) >= len(form.items):
            for column in [c for c in sheet.columns if form.column_for(c)]:
                sheet.drop(column)
            sheet.notices.append(f"{sheet.name}: questionnaire answers are read only by --shi.")
    clashing = [
        column
        for column in sheet.columns
        if column not in ACCEPTED[role] and (column in FIXED_MEANING or is_label_column(column))
    ]
    if role in ("speakers", "shi") and "file" in clashing:
        # One flat sheet in two roles: the columns about recordings are not about visits.
        for column in set(clashing) & ACCEPTED["recordings"]:
            sheet.drop(column)
            clashing.remove(column)
    for column in [c for c in clashing if c == "birth_date"]:
        sheet.drop(column)
        clashing.remove(column)
    for column in clashing:
        sheet.rename(column, f"own_{column}")
    if clashing:
        sheet.notices.append(
            f"{sheet.name}: oc has its own meaning for {listing(clashing)}, so yours is stored as "
            f"{listing(f'own_{column}' for column in clashing)}."
        )


def _apply_options(
    sources: Sources,
    role: str,
    request: Request,
    value_maps: dict[tuple[str, str], str],
    form_columns: set[str],
) -> None:
    sheet = sources.sheets[role]
    for column in sheet.columns if value_maps else ():
        name = "answer" if column in form_columns - {TOTAL} else column
        for row in sheet.rows:
            row.values[column] = value_maps.get((name, keyword(row[column])), row[column])
    for column, value in request.fixed.items():
        is_further = column not in FIXED_MEANING and (role != "stimuli" or len(request.tables) == 1)
        if column in ACCEPTED[role] or is_further:
            sheet.columns += [column] * (column not in sheet.columns)
            # What the speakers table says of a speaker goes first.
            is_of_person = column in PERSON - {"speaker", "visit"} or is_further
            others = (
                row for row in sources.rows("speakers") if role != "speakers" and is_of_person
            )
            told = {row["speaker"].casefold() for row in others if row[column]}
            for row in sheet.rows:
                if not row[column] and row["speaker"].casefold() not in told:
                    row.values[column] = value


def _name_redcap_visits(sheet: Sheet) -> None:
    """An event is a visit, and so is each repeat of a form within it."""
    for row in sheet.rows if {"visit", "repeat_instance"} & set(sheet.columns) else ():
        event = re.sub(r"_arm_\d+$| \(Arm \d+:.*\)$", "", row["visit"])
        instance = row.values.pop("repeat_instance", "")
        repeated = f"{event}-{instance}" if instance not in ("", "1") else event
        row.values["visit"] = repeated if event else instance


def _check_values(sheet: Sheet, role: str) -> None:
    key = "stimulus" if role == "stimuli" else "speaker"
    for row in sheet.rows:
        if not row[key] and not row.problems:
            row.refuse(key, f"it is empty. Give the {key}, or delete the row.")
        if row["end"] and not row["start"] and "start" in sheet.columns and not row.problems:
            row.refuse("start", "it is empty, but there is an end. Give both, or neither.")
    unchecked = [column for column in sheet.columns if column in COLUMNS]
    for table, schema in TABLES.items():
        columns = [column for column in unchecked if column in schema.columns]
        unchecked = [column for column in unchecked if column not in columns]
        if not columns or not sheet.rows:
            continue
        cells = [[row[column] for column in columns] for row in sheet.rows]
        for fault in bad_cells(table, pd.DataFrame(cells, columns=columns, dtype=str), whole=False):
            sheet.rows[fault.row].refuse(fault.column, fault.message)
            sheet.rows[fault.row].values[fault.column] = ""
