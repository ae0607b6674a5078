"""Forms as the responses table holds them: one row an item."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ocdata.core.errors import suggestion
from ocdata.questionnaires.definition import TOTAL, Questionnaire
from ocdata.questionnaires.scoring import Form, stated_total_problem

Response = TypeVar("Response", bound=Mapping[str, str])


def answer_value(questionnaire: Questionnaire, row: Mapping[str, str]) -> float | None:
    counted_from = int(row.get("counted_from") == "1")
    return questionnaire.value(row["item"], row.get("answer", ""), counted_from)


def form_of(questionnaire: Questionnaire, rows: Sequence[Mapping[str, str]]) -> Form:
    return Form(
        {row["item"]: answer_value(questionnaire, row) for row in rows},
        {row["item"]: float(row["manual_value"]) for row in rows if "manual_value" in row},
    )


def form_problems(
    questionnaire: Questionnaire, rows: Sequence[Response]
) -> list[tuple[Response, str, str]]:
    """Each row of one form that has a problem, with a message and a code."""
    problems = []
    for row in rows:
        if message := _item_problem(questionnaire, row):
            problems.append((row, message, "bad-answer"))
    if problems:
        return problems
    if message := stated_total_problem(questionnaire, form_of(questionnaire, rows)):
        total = next(row for row in rows if row["item"] == TOTAL)
        problems.append((total, message, "total-mismatch"))
    return problems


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
