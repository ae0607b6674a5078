"""What may leave the study of a dataset version, in an export or on a page."""

import re
from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from ocdata.core.arguments import names_in
from ocdata.core.errors import OcError, UsageError, count, listing
from ocdata.datasets.conditions import Condition, find_column
from ocdata.datasets.dataset import Dataset
from ocdata.exchange.shared_columns import Withheld, withheld_columns
from ocdata.exchange.shared_ids import SharedIds, personal_stimuli, shared_ids
from ocdata.manifest.labels import joined
from ocdata.storage.aliases import ALIASES
from ocdata.tables.codes import IdKind, holds_date_or_long_number, is_ordinary_code
from ocdata.tables.header_words import is_clinical
from ocdata.tables.numbers import parse_number
from ocdata.tables.text import is_unknown, keyword, natural_order
from ocdata.tables.writer import cell_text

WITHHELD = "[withheld]"
ID_KINDS: tuple[IdKind, ...] = ("speaker", "stimulus", "visit")
ALWAYS_PRESENT = ("recording", *ID_KINDS, "text")
# Left out of a version or not, their values name nobody.
GENERAL_COLUMNS = ("recording", "group", "sex", "surgery", "reconstruction", "source", "format")


class Shareable:
    """What may be shown of a dataset version outside its study. Get one from `shareable`.

    Attributes:
        recordings: One row a recording, with the IDs to show and only the columns that may be
            shown. It is sorted by those IDs, since the order of hidden names would reveal them.
            Its index gives each row's position in `Dataset.recordings`.
        aliases: For "speaker", "stimulus" and "visit", the alias of each ID that is hidden.
        notices: Sentences for the user on what was held back, and how to include it.
    """

    def __init__(
        self, table: pd.DataFrame, ids: SharedIds, withheld: dict[str, Withheld], with_codes: bool
    ) -> None:
        self._ids, self._withheld, self._with_codes = ids, withheld, with_codes
        self._table = table
        self.aliases = ids.aliases
        self.recordings = self._shown_table()
        self.notices = _notices(table, ids, withheld)

    def speaker(self, code: str) -> str:
        """The ID to show for a speaker.

        Args:
            code: The speaker's code in the study.

        Returns:
            An ordinary code as it is, and otherwise its alias. A speaker who needs an alias and
            is not in this version is "[withheld]".
        """
        return self._ids.speakers.get(code) or self._outsider(code, "speaker")

    def stimulus(self, code: str) -> str:
        """The ID to show for a stimulus, as `speaker` gives it for a speaker.

        Args:
            code: The stimulus's ID in the study.
        """
        return self._ids.stimuli.get(code) or self._outsider(code, "stimulus")

    def visit(self, speaker: str, visit: str) -> str:
        """The name to show for a visit: its own, its number in time, or an alias.

        Args:
            speaker: The speaker's code in the study.
            visit: The visit's name in the study.
        """
        return self._ids.visits.get((speaker, visit)) or self._outsider(visit, "visit")

    def shows(self, column: str) -> bool:
        """Whether a column's values may be shown. Its name always may.

        Args:
            column: A column of `Dataset.recordings`.
        """
        return column in self._table and column not in self._withheld

    def condition(self, text: str) -> str:
        """A selection's condition, without the values that may not be shown.

        Args:
            text: A condition such as "speaker!=Jansen".

        Returns:
            Such as "speaker!=[withheld]".
        """
        try:
            condition = Condition.parse(text)
        except UsageError:
            return WITHHELD
        try:
            column = find_column(condition.column, self._table)
        except OcError:
            column = condition.column  # only the recordings that were left out had it
        values = [self._value(column, value.strip()) for value in condition.value.split(",")]
        return f"{condition.column}{condition.comparison}{','.join(values)}"

    def text(self, text: str) -> str:
        """Free text, with each of this version's hidden IDs replaced.

        Args:
            text: Such as a finding that names speakers.
        """
        if not self._replacements:
            return text
        return self._hidden_ids.sub(lambda found: self._replacements[found[0]], text)

    def _outsider(self, code: str, kind: IdKind) -> str:
        is_asked_for = self._with_codes and kind != "visit"
        return code if is_asked_for or is_ordinary_code(code, kind) else WITHHELD

    def _value(self, column: str, value: str) -> str:
        if is_unknown(value):
            return value
        if column in ID_KINDS:
            return self._id_in_condition(column, value)
        if column in self._withheld:
            return WITHHELD
        if column in GENERAL_COLUMNS:
            return value
        if holds_date_or_long_number(value.partition(".")[0]):
            return WITHHELD
        if is_clinical(column):
            return value
        if not self.shows(column):
            return WITHHELD
        held = {keyword(cell_text(cell)) for cell in self._table[column].dropna().tolist()}
        is_harmless = parse_number(value) is not None or keyword(value) in {*held, "yes", "no"}
        return value if is_harmless or is_ordinary_code(value, "stimulus") else WITHHELD

    def _id_in_condition(self, kind: IdKind, value: str) -> str:
        """A condition may spell an ID in another case."""
        if kind == "visit":
            pairs = [(visit, shown) for (_, visit), shown in self._ids.visits.items()]
        else:
            pairs = list((self._ids.speakers if kind == "speaker" else self._ids.stimuli).items())
        names = {shown for code, shown in pairs if keyword(code) == keyword(value)}
        return names.pop() if len(names) == 1 else self._outsider(value, kind)

    @cached_property
    def _replacements(self) -> dict[str, str]:
        dated = {visit for _, visit in self._ids.numbered_visits}
        replacements = {v: WITHHELD for v in dated if not is_ordinary_code(v, "visit")}
        for kind in reversed(ID_KINDS):
            replacements |= self.aliases[kind]
        return replacements

    @cached_property
    def _hidden_ids(self) -> re.Pattern[str]:
        longest_first = sorted(self._replacements, key=len, reverse=True)
        return re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, longest_first))})(?![^\W_])")

    def _shown_table(self) -> pd.DataFrame:
        table = self._table
        columns = [
            column
            for column in table.columns
            if column in ALWAYS_PRESENT or (self.shows(column) and table[column].notna().any())
        ]
        shown = table[columns].copy()
        visits = zip(table["speaker"], table["visit"], strict=True)
        shown["visit"] = pd.Series([self._ids.visits[key] for key in visits], table.index, str)
        shown["speaker"] = table["speaker"].map(self._ids.speakers).astype(str)
        shown["stimulus"] = table["stimulus"].map(self._ids.stimuli).astype(table["stimulus"].dtype)
        return shown.sort_values(
            ["speaker", "visit", "stimulus", "recording"],
            key=lambda ids: ids.fillna("").map(natural_order),
        )


def shareable(
    dataset: Dataset,
    *,
    columns: Sequence[str] = (),
    with_codes: bool = False,
    with_names: bool = False,
    with_dates: bool = False,
) -> Shareable:
    """Choose what may be shown of a dataset version outside its study.

    IDs that are not ordinary codes get aliases, whose key is written to the study's aliases.json.
    Of the further columns, only measurements, shared categories and known clinical ones are shown.

    Args:
        dataset: The version.
        columns: Columns to show whatever they hold.
        with_codes: Show every ID as it is.
        with_names: Show the original file names, and other columns of file names.
        with_dates: Show the dates of visits, and other columns of dates.

    Returns:
        The table to show, and what to show for each ID and condition.

    Raises:
        UsageError: If the version lacks one of the columns.
        OcError: If an alias is needed and the study cannot be written.
    """
    # The whole version is judged, so that a view of some recordings shows what the version does.
    whole = joined(dataset.manifest, dataset.frozen.labels)
    asked = [find_column(column, whole) for column in names_in(columns)]
    allowed = {Withheld.FILE_NAMES: with_names, Withheld.DATES: with_dates}
    withheld = {
        column: reason
        for column, reason in withheld_columns(dataset, whole, personal_stimuli(whole)).items()
        if column not in asked and not allowed.get(reason)
    }
    ids = shared_ids(dataset, whole, with_codes=with_codes, with_dates=with_dates)
    return Shareable(dataset.recordings, ids, withheld, with_codes)


def _notices(table: pd.DataFrame, ids: SharedIds, withheld: dict[str, Withheld]) -> list[str]:
    def held_back(reason: Withheld) -> list[str]:
        return [c for c, why in withheld.items() if why is reason and table[c].notna().any()]

    notices = []
    if names := held_back(Withheld.FILE_NAMES):
        notices.append(f"Not exported without `with_names=True`: {listing(names)}.")
    if dates := held_back(Withheld.DATES):
        notices.append(f"Not exported without `with_dates=True`: {listing(dates)}.")
    if others := held_back(Withheld.IDENTIFYING):
        notices.append(
            f"Not exported, because it may identify a person: {listing(others, 30)}. To add a "
            "column, name it with `columns`."
        )
    if ids.numbered_visits:
        notices.append("Visits that are named by date were numbered, in order of time.")
    if hidden := [count(len(ids.aliases[k]), f"{k} ID") for k in ID_KINDS if ids.aliases[k]]:
        notices.append(
            f"IDs that could identify a person were replaced by aliases: {listing(hidden)}. The "
            f"key stays in the study's {ALIASES}. To show the IDs, use `with_codes=True`."
        )
    return notices
