"""What rows say about questionnaire answers."""

import re
from collections.abc import Sequence

from ocdata.core.errors import Problem, Refusal, listing
from ocdata.ingest.draft import Draft
from ocdata.ingest.people import claim_person, further_columns
from ocdata.manifest.manifest import Key, Values
from ocdata.questionnaires.definition import TOTAL, Questionnaire
from ocdata.questionnaires.forms import answer_value, form_problems
from ocdata.tables.numbers import parse_number
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import is_unknown


def check_form_sheet(sheet: Sheet, form: Questionnaire) -> None:
    """Problems of the sheet as a whole, which leaving out single rows cannot mend."""
    absent = [item for item in form.items if item not in sheet.columns]
    if 0 < len(absent) < len(form.items):
        message = (
            f"there is no column for {listing(absent)} of {form.name}. Name it with "
            f'`maps="{absent[0]}=HEADER"`, or set another questionnaire in oc.toml.'
        )
        raise Refusal([Problem(sheet.name, message)])
    letters = {re.sub(r"\d", "", item).lower() for item in form.items}
    like_items = re.compile(rf"([sv]hi_?)?({'|'.join(map(re.escape, letters))}|[sv]hi)_?\d+")
    surplus = [column for column in sheet.columns if like_items.fullmatch(column)]
    if len(surplus) > 2:  # one or two could be formants, F0 and F1
        message = (
            f"{listing(surplus)} are not items of {form.name}. Set the right "
            "questionnaire in oc.toml."
        )
        raise Refusal([Problem(sheet.name, message)])
    if not absent:
        _clear_sums_of_nothing(sheet, form)


def _clear_sums_of_nothing(sheet: Sheet, form: Questionnaire) -> None:
    """A spreadsheet's formula sums a row without answers to 0, which would be the best score."""
    unanswered = [
        row
        for row in sheet.rows
        if parse_number(row[TOTAL]) == 0 and all(is_unknown(row[item]) for item in form.items)
    ]
    for row in unanswered:
        row.values[TOTAL] = ""
    if unanswered:
        sheet.notices.append(
            f"{sheet.name}: a total of 0 beside blank items is taken as no form, for "
            f"{listing(row['speaker'] for row in unanswered)}."
        )


def add_forms(draft: Draft, rows: Sequence[Row], form: Questionnaire, counted_from: int) -> int:
    """Returns the number of forms that the study did not have."""
    columns = (*form.items, *form.unsummed, TOTAL)
    first_of: dict[Key, tuple[Row, dict[str, Values]]] = {}
    for row in rows:
        answered = any(not is_unknown(row[column]) for column in (*form.items, TOTAL))
        further = [column for column in further_columns(row) if column not in columns]
        visit = claim_person(draft, row, further, is_occasion=answered, is_form=True)
        if not answered or visit is None:
            continue
        responses = _responses(row, form, counted_from)
        problems = form_problems(form, list(responses.values()))
        for response, message, code in problems:
            row.refuse(response["item"], message, code)
        if not problems:
            first, theirs = first_of.setdefault(visit, (row, responses))
            if _values(form, theirs) != _values(form, responses):
                for one, other in ((row, first), (first, row)):
                    message = f"{other.place} has another form for this visit. Give each its visit."
                    one.refuse("speaker", message, "contradiction")
    return sum(_store(draft, visit, *found, form) for visit, found in first_of.items())


def _responses(row: Row, form: Questionnaire, counted_from: int) -> dict[str, Values]:
    items = [column for column in (*form.unsummed, TOTAL) if not is_unknown(row[column])]
    if any(not is_unknown(row[item]) for item in form.items):
        items = [*form.items, *items]
    responses = {item: {"item": item} for item in items}
    for item in filter(row.__getitem__, items):
        responses[item]["answer"] = row[item]
        if counted_from:
            responses[item]["counted_from"] = "1"
    return responses


def _values(form: Questionnaire, responses: dict[str, Values]) -> dict[str, float | None]:
    return {item: answer_value(form, response) for item, response in responses.items()}


def _store(draft: Draft, visit: Key, row: Row, new: dict[str, Values], form: Questionnaire) -> bool:
    table, key = draft.manifest["responses"], (*visit, form.name)
    old = {i: table[*key, i] for i in (*form.items, *form.unsummed, TOTAL) if (*key, i) in table}
    old_values, new_values = _values(form, old), _values(form, new)
    corrected = False
    for item, response in new.items():
        if item in old and old_values[item] == new_values[item]:
            continue
        if item in old:
            was, now = (answers[item].get("answer", "blank") for answers in (old, new))
            if not draft.correct([row], item, f'was "{was}", is now "{now}"'):
                continue
            corrected = True
        table.pop((*key, item), None)
        draft.ensure("responses", *key, item).update(response)
    merged = [table[*key, item] for item in old | new]
    for _, message, code in form_problems(form, merged):
        stale = f'was "{old.get(TOTAL, {}).get("answer")}", and the new items do not sum to that'
        if TOTAL in new:
            row.refuse(TOTAL, message, code)
        elif corrected or draft.correct([row], TOTAL, stale):
            del table[*key, TOTAL]
    return not old
