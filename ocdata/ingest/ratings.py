"""Adding listeners' ratings to the manifest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from oc.schemas.tables import KEYS
from ocdata.core.errors import Problem, count
from ocdata.ingest.draft import Draft
from ocdata.ingest.rated_items import RatedItems
from ocdata.ingest.rating_layout import UNNAMED
from ocdata.ingest.rating_sheets import MAX_REPEAT
from ocdata.manifest.labels import scale_column
from ocdata.manifest.manifest import Key, Manifest, Values
from ocdata.manifest.rating_checks import rating_gaps
from ocdata.manifest.ratings import ratings_by_scale, scales_in
from ocdata.storage.settings import Settings
from ocdata.tables.sheet import Row

# A listener's ratings of one item on one scale have all of the key in common but `repeat`.
SERIES = KEYS["ratings"][:-1]


@dataclass
class Added:
    """How many ratings were new, and how many the study had."""

    new: int = 0
    unchanged: int = 0
    notices: list[str] = field(default_factory=list)


def follow_recordings(draft: Draft) -> list[str]:
    """Keep ratings with a recording that was refiled, or whose audio was corrected."""
    table, recordings = draft.manifest["ratings"], draft.manifest["recordings"]
    moved = 0
    for key, rating in list(table.items()):
        old = rating.get("recording", "")
        now = recordings.get((draft.successors.get(old, old),))
        if now and (now["recording"], now["speaker"]) != (old, rating["speaker"]):
            del table[key]
            filing = {column: now[column] for column in ("recording", "speaker")}
            draft.manifest.add("ratings", rating | filing)
            moved += 1
    if not moved:
        return []
    return [f"The corrected recordings keep their {count(moved, 'rating')}."]


def add_ratings(draft: Draft, rows: Sequence[Row], settings: Settings) -> Added:
    if not rows:
        return Added()
    items = RatedItems(draft)
    by_sheet: dict[tuple[str, Key], list[Row]] = defaultdict(list)
    for row in rows:
        if not row.problems and (item := items.item(row)):
            by_sheet[row["sheet"], (*item, row["scale"], row["listener"])].append(row)
    store = _Store(draft)
    for (_, series), own in by_sheet.items():
        store.add(series, own)
    repeats = sum(len(own) - 1 for own in by_sheet.values())
    if store.added.new:
        scales = {series[-2] for _, series in by_sheet}
        store.added.notices += _describe(draft.manifest, scales, settings)
    if store.added.new and repeats:
        store.added.notices.append(
            f"Read as a listener's repeat of an item: {count(repeats, 'rating')}. Repeats are "
            "averaged, so that each listener counts once."
        )
    return store.added


class _Store:
    """A sheet's ratings of one item match the stored ones by `repeat`, or else by their values.

    So neither the order of the rows nor a second ingest changes anything.
    """

    def __init__(self, draft: Draft) -> None:
        self.added = Added()
        self._draft = draft
        self._stored: dict[Key, dict[str, Values]] = defaultdict(dict)
        self._given_by: dict[Key, Row] = {}
        self._last_repeat: dict[str, int] = defaultdict(int)
        reasons: dict[str, set[str]] = defaultdict(set)
        for key, rating in draft.manifest["ratings"].items():
            self._stored[key[:-1]][rating["repeat"]] = rating
            listener = rating["listener"]
            reasons[listener].add(rating.get("excluded", ""))
            self._last_repeat[listener] = max(self._last_repeat[listener], int(rating["repeat"]))
        self._excluded = {name: min(why) for name, why in reasons.items() if "" not in why}
        self._has_unnamed = UNNAMED in draft.before.distinct("ratings", "scale")

    def add(self, series: Key, rows: list[Row]) -> None:
        if len(rows) > MAX_REPEAT:
            message = (
                f"{rows[0]['listener']} rates one item more than {MAX_REPEAT} times. Add a column "
                "that says which stimulus or recording each row is of."
            )
            for row in rows:
                row.problems.append(Problem(row.file, message))
            return
        stored = self._stored[series]
        rows = sorted(rows, key=lambda row: (int(row["repeat"] or 0), float(row["value"])))
        free = dict(sorted(stored.items(), key=lambda entry: int(entry[0])))
        for row, repeat in _numbered(rows):
            self._settle(series, repeat, free.pop(repeat, None), row)
        unmatched = []
        for row in (row for row in rows if not row["repeat"]):
            same = next((n for n, rating in free.items() if rating["value"] == row["value"]), None)
            if same is None:
                unmatched.append(row)
            else:
                self._settle(series, same, free.pop(same), row)
        for row in unmatched:
            repeat = next(iter(free), None) or str(max(map(int, stored), default=0) + 1)
            self._settle(series, repeat, free.pop(repeat, None), row)

    def _settle(self, series: Key, repeat: str, old: Values | None, row: Row) -> None:
        earlier = self._given_by.setdefault((*series, repeat), row)
        if old is None:
            self._add_new(series, repeat, row)
        elif old["value"] == row["value"]:
            self.added.unchanged += 1
        else:
            self._change(old, row, earlier)

    def _change(self, old: Values, row: Row, earlier: Row) -> None:
        """`earlier` is the first row of this ingest that gave the rating."""
        free = max(self._last_repeat[row["listener"]], int(old["repeat"])) + 1
        hint = f' If it was rated again, add the sheet with `fixed={{"repeat": "{free}"}}`.'
        if earlier is not row:
            message = f'"{row["value"]}" contradicts "{old["value"]}" in {earlier.place}. Keep one.'
            row.refuse(row["header"], message + hint, "contradiction")
        else:
            change = (
                f'{row["listener"]}\'s {row["scale"]} was "{old["value"]}", is now "{row["value"]}"'
            )
            if self._draft.correct([row], row["header"], change, hint):
                old["value"] = row["value"]

    def _add_new(self, series: Key, repeat: str, row: Row) -> None:
        if row["unnamed"] and self._has_unnamed:
            message = (
                f'it does not name its scale, and the study has one called "{UNNAMED}". Say which '
                'it is with `fixed={"scale": "NAME"}`.'
            )
            row.problems.append(Problem(row.file, message, code="unnamed-scale"))
            return
        rating = {column: cell for column, cell in zip(SERIES, series, strict=True) if cell}
        rating |= {"repeat": repeat, "value": row["value"]}
        if reason := self._excluded.get(row["listener"]):
            rating["excluded"] = reason
        self._stored[series][repeat] = self._draft.manifest.add("ratings", rating)
        self.added.new += 1


def _numbered(rows: list[Row]) -> Iterator[tuple[Row, str]]:
    """Rows with the same number get that one and the next, as when `fixed` gives it to all."""
    last = 0
    for row in rows:
        if row["repeat"]:
            last = max(last + 1, int(row["repeat"]))
            yield row, str(last)


def _describe(manifest: Manifest, names: set[str], settings: Settings) -> Iterator[str]:
    scales = scales_in(manifest, settings)
    further = {
        column
        for table in ("speakers", "visits", "stimuli", "recordings")
        for column in manifest.further_columns(table)
    }
    for name, ratings in ratings_by_scale(manifest).items():
        if name not in names:
            continue
        scale, column = scales[name], scale_column(name)
        listeners = count(len(ratings.listeners), "listener")
        sentences = [f"{name}: {listeners}, {len(ratings.values):,} rated by {ratings.level}."]
        if scale.is_assumed:
            sentences.append(
                f"Its range is taken to be {scale.range_text}; to set it, add [scales.{name}] to "
                "oc.toml."
            )
        if column != name:
            sentences.append(f"oc has its own {name}, so versions hold its mean as {column}.")
        if column in further:
            sentences.append(f"New versions hold your column {column} as own_{column}.")
        yield " ".join(sentences)
    for gap in rating_gaps(manifest):
        yield gap.message
