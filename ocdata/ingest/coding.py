"""Whether a questionnaire's answers count from 0 or from 1."""

from collections import Counter
from collections.abc import Sequence

from ocdata.core.errors import Problem, Refusal
from ocdata.manifest.manifest import Manifest, Values
from ocdata.questionnaires.definition import TOTAL, Questionnaire
from ocdata.questionnaires.forms import form_problems
from ocdata.tables.numbers import parse_number
from ocdata.tables.sheet import Row, Sheet
from ocdata.tables.text import is_unknown

# So many answers without one "never" are unlikely, whoever gave them.
MIN_ANSWERS_TO_EXPECT_A_ZERO = 40


def check_coding(sheet: Sheet, form: Questionnaire, before: Manifest) -> None:
    """Pass a sheet whose answers can be taken to count from 0.

    Raises:
        Refusal: If they count from 1, or could well do so.
    """
    answers = [(row, item) for row in sheet.rows for item in form.items]
    numbers = Counter(parse_number(row[item]) for row, item in answers)
    numbers.pop(None, None)
    if not numbers or numbers[0]:
        return
    coding = f"1-{form.highest + 1}, where {form.name} counts 0-{form.highest}"
    for row, item in answers:
        if parse_number(row[item]) == form.highest + 1:
            message = (
                f'"{row[item]}" is not an answer, and no answer is 0: the form seems to be coded '
                f"{coding}. If so, ingest it with `counted_from=1`."
            )
            raise Refusal(
                [Problem(sheet.name, message, row.number, item, row["speaker"], "coding")]
            )
    if any(_fits(row, form, 0) and not _fits(row, form, 1) for row in sheet.rows):
        return
    stored = [
        response
        for response in before.rows("responses")
        if response["questionnaire"] == form.name
        and response["item"] in form.items
        and parse_number(response.get("answer", "")) is not None
    ]
    if _is_ambiguous(sheet, numbers, stored):
        message = (
            f"no answer is 0 or {form.highest + 1}, so the form could be coded {coding}. That "
            f"would add {len(form.items)} to each total. Say what the lowest answer is: "
            "`counted_from=0` or `counted_from=1`."
        )
        raise Refusal([Problem(sheet.name, message, code="coding")])
    if numbers[1] and not stored:
        sheet.notices.append(
            f"{sheet.name}: the answers are read as 0-{form.highest}. If the lowest answer on "
            "the form is 1, use `counted_from=1` with `replace=True`."
        )


def _is_ambiguous(sheet: Sheet, numbers: Counter[float | None], stored: Sequence[Values]) -> bool:
    """For a sheet that has neither the lowest nor the highest of the two codings' numbers."""
    if any(response.get("counted_from") == "1" for response in stored):
        return True
    if not numbers[1]:
        return False  # nobody would have answered "never" in the other coding either
    is_large = numbers.total() >= MIN_ANSWERS_TO_EXPECT_A_ZERO
    if stored:
        return is_large and not _repeats_a_form(sheet, stored)
    return is_large or numbers[1] == max(numbers.values())


def _repeats_a_form(sheet: Sheet, stored: Sequence[Values]) -> bool:
    """Whether it is a sheet that was ingested before, and has perhaps grown since."""
    forms: dict[str, dict[str, dict[str, str]]] = {}
    for response in stored:
        visits = forms.setdefault(response["speaker"].casefold(), {})
        visits.setdefault(response["visit"], {})[response["item"]] = response["answer"]
    return any(
        all(parse_number(row[item]) == parse_number(answer) for item, answer in answers.items())
        for row in sheet.rows
        for answers in forms.get(row["speaker"].casefold(), {}).values()
    )


def _fits(row: Row, form: Questionnaire, counted_from: int) -> bool:
    """A stated total, or the overall question, may fit only one of the codings."""
    responses = [
        {"item": item, "answer": row[item], "counted_from": str(counted_from)}
        for item in (*form.items, *form.unsummed, TOTAL)
        if item in form.items or not is_unknown(row[item])
    ]
    return not form_problems(form, responses)
