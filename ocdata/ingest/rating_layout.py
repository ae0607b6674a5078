"""Which columns of a sheet hold ratings, and whose, on which scale and of what."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from oc.schemas.tables import TABLES
from ocdata.core.errors import Problem, Refusal, listing
from ocdata.manifest.labels import is_label_column
from ocdata.questionnaires.scales import Scale, declared_scale, scale_name
from ocdata.tables.codes import word_set
from ocdata.tables.sheet import Sheet
from ocdata.tables.text import is_unknown, keyword, slug

LISTENER_WORDS = (
    "listener|rater|judge|assessor|evaluator|annotator|luisteraar|beoordelaar|horer|bewerter"
)
HEADERS = {
    "listener": re.compile(rf"({LISTENER_WORDS})(_?(id|code|name|naam|nr|no|number))?"),
    "scale": re.compile(r"(rating_)?scale(_name)?|schaal|skala|dimension|attribute"),
    "recording": re.compile(r"(recording|opname)(_?id)?"),
    "repeat": re.compile(r"repeat|repetition|herhaling|presentation|round|ronde"),
    "practice": re.compile(r"(is_)?practi[cs]e|oefening|oefenitem"),
    "item": re.compile(r"(item|sample|utterance|token|fragment|clip)(_?id)?"),
}
OF_ITEMS = ("speaker", "visit", "stimulus", "take", "recording", "file")
DESCRIBING = (*OF_ITEMS, "listener", "scale", "repeat", "practice")
VALUE_NAMES = ("value", "rating", "score", "response", "answer", "waarde", "oordeel", "wert")
LISTENER_CODE = (
    rf"(?:{LISTENER_WORDS}|expert|slp|slt)(?:_?\d+|_[a-z])|(?:l|r|j|e|lis|rat)_?\d{{1,3}}"
)
LISTENER_HEADERS = (
    re.compile(rf"(?P<listener>{LISTENER_CODE})(?:_(?P<scale>.+))?"),
    re.compile(rf"(?P<scale>.+?)_(?P<listener>{LISTENER_CODE})"),
)
# A header with one of these words is about the session, the listener or the other columns.
BOOKKEEPING = word_set(
    """
    trial order volgorde position index row rij id nr number nummer block blok list lijst seed
    version seconds seconden secs ms msec time tijd timestamp duration duur rt date datum year years
    jaren age leeftijd experience ervaring plays replays played count aantal comment comments remark
    remarks note notes opmerking opmerkingen mean average avg gemiddelde gem median mediaan
    consensus sd std stdev sum som total totaal unnamed listener rater judge luisteraar beoordelaar
    """
)
NOT_RATED = {*TABLES["visits"].columns, "sex", "birth_date", "excluded", "source", "text", "item"}
NOT_RATED |= {"channel", "start", "end", "diagnosis", "site", "match_set", "repeat_instance", "n"}
# Words in a file's name that say what its unnamed ratings are of.
USUAL_SCALES = word_set(
    """
    intelligibility comprehensibility naturalness acceptability severity nasality hoarseness
    articulation fluency effort verstaanbaarheid natuurlijkheid nasaliteit heesheid ernst
    """
)
UNNAMED = "rating"
STATED_RANGE = re.compile(
    r"[\s(\[]+(-?\d{1,4})\s*(?:-|\N{EN DASH}|to|tot|\.\.)\s*(\d{1,4})\s*[)\]]?$"
)


@dataclass(frozen=True)
class Layout:
    """For each column of ratings, what its header says of them. The rows say the rest.

    Attributes:
        columns: Such as {"l1": {"listener": "L1"}}, or {"value": {}} for a long sheet.
        unread: The headers of the columns that hold neither ratings nor what they are of.
        is_unnamed: Whether nothing says which scale the ratings are on.
    """

    columns: dict[str, dict[str, str]]
    unread: list[str]
    is_unnamed: bool = False


@dataclass(frozen=True)
class Known:
    """What the study and the call say, which helps to tell what a header is."""

    fixed: Mapping[str, str]
    scales: Mapping[str, Scale]
    speakers: Collection[str]
    listeners: Collection[str]
    further_columns: Collection[str]


def own_column(header: str) -> str | None:
    name = slug(header)
    return next((column for column, form in HEADERS.items() if form.fullmatch(name)), None)


def name_and_range(header: str) -> tuple[str, tuple[int, int] | None]:
    """
    >>> name_and_range("Intelligibility (1-7)"), name_and_range("GRBAS G")
    (('intelligibility', (1, 7)), ('grbas_g', None))
    """
    stated = STATED_RANGE.search(header)
    if stated is None or int(stated[1]) >= int(stated[2]):
        return scale_name(header), None
    return scale_name(header[: stated.start()]), (int(stated[1]), int(stated[2]))


def find_layout(sheet: Sheet, known: Known) -> Layout:
    """Raises a `Refusal` that asks for what neither the sheet nor the call says."""
    given = {*sheet.columns, *known.fixed}
    if "item" in sheet.columns and given.isdisjoint(["stimulus", "recording", "file"]):
        sheet.rename("item", "stimulus" if "speaker" in given else "recording")
        given.update(sheet.columns)
    candidates = [column for column in sheet.columns if _may_hold_ratings(sheet, column, known)]
    if not candidates:
        raise _refusal(
            sheet,
            "no column holds ratings, which are numbers. Its headers are "
            f'{listing(sheet.headers.values(), 12)}. Name one with `maps="value=HEADER"`.',
        )
    if given.isdisjoint(["speaker", "recording", "file"]):
        columns = _columns_of_items(sheet, candidates, known)
    elif "listener" not in given:
        columns = _columns_of_listeners(sheet, candidates, known, has_scale="scale" in given)
    elif "scale" in given:
        columns = {_value_column(sheet, candidates, known): {}}
    else:
        columns = {column: _scale_in_header(sheet, column) for column in candidates}
    unread = [
        sheet.header(column)
        for column in sheet.columns
        if column not in columns and column not in DESCRIBING and sheet.distinct(column)
    ]
    unnamed = [said for said in columns.values() if "scale" not in given | said.keys()]
    name = _scale_in_file_name(sheet, known) if unnamed else None
    for said in unnamed:
        said["scale"] = name or UNNAMED
    return Layout(columns, unread, is_unnamed=bool(unnamed) and name is None)


def _refusal(sheet: Sheet, message: str) -> Refusal:
    return Refusal([Problem(sheet.name, message)])


def _may_hold_ratings(sheet: Sheet, column: str, known: Known) -> bool:
    if column in DESCRIBING or column in sheet.second_ids:
        return False
    name = name_and_range(sheet.header(column))[0]
    if column in sheet.mapped:
        return column not in NOT_RATED
    if name in map(scale_name, known.scales):
        return True
    is_ours = column in NOT_RATED or (is_label_column(column) and column != "severity")
    is_extreme = column in ("min", "max") and {"min", "max"} <= set(sheet.columns)
    words = set(name.split("_"))
    if any(form.fullmatch(name) for form in LISTENER_HEADERS) or "listener" not in sheet.columns:
        words -= set(LISTENER_WORDS.split("|"))
    if is_ours or is_extreme or not BOOKKEEPING.isdisjoint(words):
        return False
    cells = [row[column] for row in sheet.rows if not is_unknown(row[column])]
    if column in VALUE_NAMES or column in sheet.codes or declared_scale(name, {}):
        return True
    # A stray word among numbers is refused later, and does not hide the column.
    numbers = sum(bool(re.match(r"[+-]?[.,]?\d", cell)) for cell in cells)
    return bool(cells) and 2 * numbers >= len(cells)


def _scale_in_header(sheet: Sheet, column: str) -> dict[str, str]:
    if column == "value":
        return {}
    return {"scale": column if column in sheet.mapped else sheet.header(column)}


def _value_column(sheet: Sheet, candidates: list[str], known: Known) -> str:
    for name in (*VALUE_NAMES, scale_name(known.fixed.get("scale", ""))):
        for column in candidates:
            if name in (column, name_and_range(sheet.header(column))[0]):
                return column
    if len(candidates) > 1:
        headers = listing(map(sheet.header, candidates))
        message = f'{headers} could each hold the ratings. Choose with `maps="value=HEADER"`.'
        raise _refusal(sheet, message)
    return candidates[0]


def _columns_of_items(
    sheet: Sheet, candidates: list[str], known: Known
) -> dict[str, dict[str, str]]:
    """One row a listener, and one column a speaker, as a survey tool saves it."""
    speakers = {keyword(speaker) for speaker in known.speakers}
    has_listener = "listener" in sheet.columns or "listener" in known.fixed
    if has_listener and any(keyword(sheet.header(column)) in speakers for column in candidates):
        return {column: {"speaker": sheet.header(column)} for column in candidates}
    raise _refusal(
        sheet,
        "no column says what was rated: speaker, recording or file. Its headers are "
        f'{listing(sheet.headers.values(), 12)}. Name the right one with `maps="speaker=HEADER"`.',
    )


def _columns_of_listeners(
    sheet: Sheet, candidates: list[str], known: Known, *, has_scale: bool
) -> dict[str, dict[str, str]]:
    """A header such as "L1" or "nasality_L1" says that it is a listener's. "Anna" does not."""
    listeners = {keyword(listener) for listener in known.listeners}
    columns: dict[str, dict[str, str]] = {}
    unclear = []
    for column in candidates:
        header = column if column in sheet.mapped else sheet.header(column)
        parts = next(
            filter(None, (form.fullmatch(slug(header)) for form in LISTENER_HEADERS)), None
        )
        if keyword(header) in listeners or (parts and not parts["scale"]):
            columns[column] = {"listener": header}
        elif parts and (has_scale or parts["scale"] in VALUE_NAMES):
            columns[column] = {"listener": parts["listener"].upper()}
        elif parts:
            columns[column] = {"listener": parts["listener"].upper(), "scale": parts["scale"]}
        elif column in known.further_columns and len(candidates) > 1:
            continue  # a measurement that stands beside the ratings
        elif has_scale and column not in (*VALUE_NAMES, scale_name(known.fixed.get("scale", ""))):
            columns[column] = {"listener": header}
        else:
            unclear.append(header)
    if unclear or not columns:
        headers = listing(unclear or map(sheet.header, candidates))
        message = (
            'no column says who listened. Name it with `maps="listener=HEADER"`, or give one '
            'listener with `fixed={"listener": "NAME"}`.'
        )
        if not has_scale:
            message += (
                f" If the columns {headers} are listeners, name their scale with "
                '`fixed={"scale": "NAME"}`.'
            )
        raise _refusal(sheet, message)
    return columns


def _scale_in_file_name(sheet: Sheet, known: Known) -> str | None:
    names = {*USUAL_SCALES, *map(scale_name, known.scales)}
    for title in (sheet.part or "", PurePath(sheet.name).stem):
        found = [name for name in names if f"_{name}_" in f"_{slug(title)}_"]
        if len(found) == 1:
            return found[0]
    return None
