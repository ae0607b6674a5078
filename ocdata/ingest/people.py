"""What rows say about speakers, visits and stimuli."""

from collections.abc import Sequence
from datetime import date

from oc.schemas.tables import TABLES
from ocdata.ingest.draft import Draft
from ocdata.ingest.sources import FIXED_MEANING
from ocdata.manifest.ages import age_conflicts
from ocdata.manifest.manifest import Key
from ocdata.tables.dates import age_on
from ocdata.tables.sheet import Row
from ocdata.tables.text import natural_order

VISIT_COLUMNS = set(TABLES["visits"].columns) - {"speaker", "visit"}
# Further columns that describe a visit even when they stand in a table of recordings.
USUALLY_OF_VISITS = {"diagnosis", "tnm", "stage", "site", "match_set"}
OLDEST_AGE = 120


def further_columns(row: Row) -> list[str]:
    return [column for column, value in row.values.items() if value and column not in FIXED_MEANING]


def claim_stimuli(draft: Draft, rows: Sequence[Row]) -> None:
    for row in rows:
        draft.ensure("stimuli", row["stimulus"])["listed"] = "yes"
        for column in ("source", "text", "excluded", *further_columns(row)):
            if row[column]:
                draft.claim("stimuli", (row["stimulus"],), column, row[column], row)
    if rows:
        _claim_reading_order(draft, rows)


def _claim_reading_order(draft: Draft, rows: Sequence[Row]) -> None:
    """A table of all listed stimuli gives their order. Any other adds its new ones at the end."""
    table = draft.manifest["stimuli"]
    given = list(dict.fromkeys(row["stimulus"] for row in rows))
    listed = [row for row in draft.before.rows("stimuli") if row.get("listed") == "yes"]
    listed.sort(key=lambda row: (int(row.get("reading_order", 0)), natural_order(row["stimulus"])))
    order = [row["stimulus"] for row in listed]
    if set(order) <= set(given):
        order = []
    for place, stimulus in enumerate(dict.fromkeys([*order, *given]), start=1):
        table[stimulus,]["reading_order"] = str(place)


def claim_person(
    draft: Draft, row: Row, further: Sequence[str], *, is_occasion: bool, is_form: bool = False
) -> Key | None:
    """Claim the row's speaker and visit values. A row that gives only the sex needs no visit."""
    draft.ensure("speakers", row["speaker"])
    if row["sex"]:
        draft.claim("speakers", (row["speaker"],), "sex", row["sex"], row)
    columns = [column for column in (*VISIT_COLUMNS, *further) if row[column]]
    if not (columns or is_occasion or row["visit"]) or (visit := draft.visit_of(row)) is None:
        return None
    for column in columns:
        if is_form and column == "date":
            draft.form_dates.append((visit, row))
        else:
            draft.claim("visits", visit, column, row[column], row)
    return visit


def claim_ages(draft: Draft, rows: Sequence[Row]) -> set[str]:
    """Turn dates of birth into ages at each dated visit. Returns those whose age stays unknown."""
    born: dict[str, list[Row]] = {}
    for row in rows:
        if row["birth_date"]:
            born.setdefault(row["speaker"], []).append(row)
    with_age = set()
    for key, visit in draft.manifest["visits"].items():
        if "date" in visit or "age" in visit:
            with_age.add(key[0])
        if "date" not in visit:
            continue
        for row in born.get(key[0], ()):
            age = age_on(date.fromisoformat(visit["date"]), date.fromisoformat(row["birth_date"]))
            if not 0 <= age <= OLDEST_AGE:
                message = f"it gives age {age} on {visit['date']}. Write its year with four digits."
                row.refuse("birth_date", message)
            elif "age" not in visit or abs(float(visit["age"]) - age) > 1:
                draft.claim("visits", key, "age", str(age), row)
    return born.keys() - with_age


def refuse_impossible_ages(draft: Draft, rows: Sequence[Row]) -> None:
    """Refuse the rows whose age or date cannot go with the speaker's other visits."""
    conflicts: dict[str, dict[str, str]] = {}
    for (speaker, visit), message in age_conflicts(draft.manifest, draft.before):
        conflicts.setdefault(speaker, {})[visit] = message
    for row in rows:
        for visit, message in conflicts.get(row["speaker"], {}).items():
            is_of_visit = row["visit"] in ("", visit) and (row["age"] or row["date"])
            if is_of_visit or row["birth_date"]:
                row.refuse("age", message, "age-and-date")
