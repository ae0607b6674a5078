"""Forms as the responses table holds them: one row an item."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from ocdata.core.errors import suggestion
from ocdata.questionnaires.definition import TOTAL, Questionnaire
from ocdata.questionnaires.scoring import Form, stated_total_fault

Response = TypeVar("Response", bound=Mapping[str, str])


def answer_value(questionnaire: Questionnaire, row: Mapping[str, str]) -> float | None:
    counted_from = int(row.get("counted_from") == "1")
    return questionnaire.value(row["item"], row.get("answer", ""), counted_from)


def form_of(questionnaire: Questionnaire, rows: Sequence[Mapping[str, str]]) -> Form:
    return Form(
        {row["item"]: answer_value(questionnaire, row) for row in rows},
        {row["item"]: float(row["manual_value"]) for row in rows if "manual_value" in row},
    )


def form_faults(
    questionnaire: Questionnaire, rows: Sequence[Response]
) -> Iterator[tuple[Response, str, str]]:
    """Each faulty row of one form, with a message and a code."""
    faults = [(row, fault) for row in rows if (fault := _item_problem(questionnaire, row))]
    yield from ((row, fault, "bad-answer") for row, fault in faults)
    if not faults and (fault := stated_total_fault(questionnaire, form_of(questionnaire, rows))):
        yield next(row for row in rows if row["item"] == TOTAL), fault, "total-mismatch"


def _item_problem(questionnaire: Questionnaire, row: Mapping[str, str]) -> str | None:
    known = (*questionnaire.items, *questionnaire.unsummed, TOTAL)
    if row["item"] not in known:
        return f'"{row["item"]}" is not an item of this form.{suggestion(row["item"], known)}'
    try:
        value = answer_value(questionnaire, row)
    except ValueError as error:
        return str(error)
    if "manual_value" not in row:
        return None
    if value is not None or row["item"] not in questionnaire.items:
        return f"{row['item']} is not a blank item, so it takes no manual value."
    if int(row["manual_value"]) > questionnaire.highest or "reason" not in row:
        return f"a manual value needs a reason, and lies in 0-{questionnaire.highest}."
    return None
