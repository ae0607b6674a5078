"""Reading the manifest's files, which people may have edited, and finding what is wrong in them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from oc.schemas.tables import COLUMNS, KEYS, TABLES
from ocdata.core.errors import OcError, Problem, Refusal
from ocdata.manifest.checks import Violation, bad_cells, contradictions
from ocdata.manifest.labels import is_label_column
from ocdata.manifest.manifest import Manifest
from ocdata.questionnaires.forms import form_faults
from ocdata.storage.settings import Settings
from ocdata.tables.headers import Headers
from ocdata.tables.reader import read_table
from ocdata.tables.sheet import Sheet
from ocdata.tables.text import slug
from ocdata.tables.values import normalise


def load_manifest(folder: Path, settings: Settings) -> Manifest:
    frames, problems = {}, []
    for name, schema in TABLES.items():
        file = f"manifests/{name}.csv"
        try:
            needs = [[column] for column in KEYS[name]]
            sheet = read_table(folder / f"{name}.csv", needs, Headers(own=slug), screen=False)
        except OcError as error:
            problems.append(Problem(file, f"{error} Restore it from a backup.", code="unreadable"))
            continue
        normalise(sheet)
        problems += [
            Problem(file, p.message.partition(" Or say")[0], p.row, p.column, p.speaker, p.code)
            for row in sheet.rows
            for p in row.problems
        ]
        problems += _misplaced_columns(file, name, sheet)
        columns = list(dict.fromkeys([*schema.columns, *sheet.columns]))
        cells = [[row[column] for column in columns] for row in sheet.rows]
        frames[name] = pd.DataFrame(cells, [row.number for row in sheet.rows], columns, dtype=str)
    if len(frames) == len(TABLES):
        problems += find_problems(frames, settings)
    if problems:
        raise Refusal(problems, "mend the study's files first")
    return Manifest.from_frames(frames)


def find_problems(frames: Mapping[str, pd.DataFrame], settings: Settings) -> list[Problem]:
    """Problems of text tables whose index holds the row numbers."""
    violations = [v for name, frame in frames.items() for v in bad_cells(name, frame, whole=True)]
    violations += [*contradictions(frames), *_response_faults(frames["responses"], settings)]
    return [
        Problem(
            f"manifests/{table}.csv",
            message,
            int(row),
            column,
            str(frames[table].loc[row].get("speaker", "")) or None,
            code,
        )
        for table, row, column, message, code in violations
    ]


def _response_faults(responses: pd.DataFrame, settings: Settings) -> Iterator[Violation]:
    forms: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for number, *cells in responses.itertuples(name=None):
        row = {name: cell for name, cell in zip(responses.columns, cells, strict=True) if cell}
        if all(column in row for column in KEYS["responses"]):
            form = row["speaker"], row["visit"], row["questionnaire"]
            forms.setdefault(form, []).append(row | {"row": str(number)})
    for (*_, name), rows in forms.items():
        try:
            questionnaire = settings.form(name)
        except OcError as error:
            yield Violation("responses", int(rows[0]["row"]), "questionnaire", str(error))
            continue
        for row, message, code in form_faults(questionnaire, rows):
            yield Violation("responses", int(row["row"]), "answer", message, code)


def _misplaced_columns(file: str, table: str, sheet: Sheet) -> Iterator[Problem]:
    for column in set(sheet.columns) - set(TABLES[table].columns):
        if column in COLUMNS:
            home = next(name for name, schema in TABLES.items() if column in schema.columns)
            yield Problem(file, f"this column belongs in {home}.csv. Move it.", column=column)
        elif is_label_column(column):
            yield Problem(file, "oc computes a column of this name. Rename yours.", column=column)
