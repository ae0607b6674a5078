"""The manifest as an ingest would leave it. Rows make claims, and are refused if those clash."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from oc.schemas.tables import KEYS
from ocdata.core.errors import listing
from ocdata.manifest.manifest import Key, Manifest, Values
from ocdata.tables.sheet import Row
from ocdata.tables.text import natural_order

FIRST_VISIT = "1"
SAME_VISIT_DAYS = 31
SAME_AGE_DAYS = 183


class Draft:
    def __init__(self, before: Manifest, people: Iterable[Row], *, replace: bool) -> None:
        self.before = before
        self.manifest = before.copy()
        self.corrections: list[str] = []
        self.filled_in = 0  # values of rows that the study had, which were unknown
        self.form_dates: list[tuple[Key, Row]] = []
        self.successors: dict[str, str] = {}  # the recording that took each one's place
        self._replace = replace
        self._claims: dict[tuple[str, Key, str], dict[str, list[Row]]] = defaultdict(dict)
        self._visits: dict[str, set[str]] = defaultdict(set)
        for speaker, visit in [*before["visits"], *((r["speaker"], r["visit"]) for r in people)]:
            if visit:
                self._visits[speaker].add(visit)

    def ensure(self, table: str, *key: str) -> Values:
        return self.manifest[table].setdefault(key, dict(zip(KEYS[table], key, strict=True)))

    def visit_of(self, row: Row) -> Key | None:
        """The row's visit, which it may leave out while its speaker has only one."""
        visits = [row["visit"]] if row["visit"] else self._visits[row["speaker"]] or [FIRST_VISIT]
        if len(visits) > 1:
            names = listing(sorted(visits, key=natural_order))
            message = (
                f"there are visits {names}. Say which with a visit column, or "
                '`fixed={"visit": "NAME"}`.'
            )
            row.refuse("visit", message, "unknown-visit")
            return None
        key = row["speaker"], *visits
        self.ensure("visits", *key)
        return key

    def claim(self, table: str, key: Key, column: str, value: str, row: Row) -> None:
        self._claims[table, key, column].setdefault(value, []).append(row)

    def settle(self) -> None:
        """Apply the claims on which all rows agree."""
        for (table, key, column), claims in self._claims.items():
            if len(claims) > 1:
                self._refuse_clash(table, column, claims)
                continue
            ((value, rows),) = claims.items()
            target = self.manifest[table][key]
            old = target.get(column)
            if old in (None, value) or self.correct(rows, column, f'was "{old}", is now "{value}"'):
                target[column] = value
                if old is None and key in self.before[table]:
                    self.filled_in += 1
                if column == "date" and old and "age" in target:
                    self._require_new_age(key, old, rows)
        self._claims.clear()
        # A form is often filled in some days before or after the recording.
        for key, row in sorted(self.form_dates, key=lambda dated: dated[1]["date"]):
            visit = self.manifest["visits"][key]
            known = visit.setdefault("date", row["date"])
            change = f'was "{known}", is now "{row["date"]}"'
            hint = " If it is another occasion, give it its own visit."
            if days_apart(known, row["date"]) > SAME_VISIT_DAYS and self.correct(
                [row], "date", change, hint
            ):
                visit["date"] = row["date"]
        self.form_dates.clear()

    def _require_new_age(self, visit: Key, old_date: str, rows: list[Row]) -> None:
        is_restated = ("visits", visit, "age") in self._claims or any(r["birth_date"] for r in rows)
        if not is_restated and days_apart(old_date, rows[0]["date"]) > SAME_AGE_DAYS:
            message = f'the stored age belongs to "{old_date}". Give the age on the new date too.'
            rows[0].refuse("date", message, "changed")

    def correct(self, rows: list[Row], column: str | None, change: str, hint: str = "") -> bool:
        """Whether something that the study already holds may be changed."""
        if self._replace:
            who = (
                rows[0]["speaker"] or rows[0]["stimulus"] or rows[0]["recording"] or rows[0]["file"]
            )
            self.corrections.append(f"{rows[0].place}, {column or 'audio'} ({who}): {change}")
            return True
        for row in rows:
            row.refuse(column, f"{change}. To correct it, use `replace=True`.{hint}", "changed")
        return False

    def _refuse_clash(self, table: str, column: str, claims: dict[str, list[Row]]) -> None:
        remedy = "Keep one value"
        if table in ("visits", "responses"):
            remedy += ", give each occasion its own visit, or give each person their own code"
        first, second, *_ = claims
        for value, rows in claims.items():
            other = second if value == first else first
            message = f'"{value}" contradicts "{other}" in {claims[other][0].place}. {remedy}.'
            for row in rows:
                row.refuse(column, message, "contradiction")


def days_apart(one: str, other: str) -> int:
    return abs((date.fromisoformat(one) - date.fromisoformat(other)).days)
