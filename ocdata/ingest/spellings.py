"""Keeps one speaker, visit or label from entering the study under two spellings."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ocdata.core.errors import suggestion
from ocdata.ingest.sources import Sources
from ocdata.manifest.manifest import Manifest
from ocdata.tables.sheet import Row
from ocdata.tables.text import keyword

LABELS = {"group": "visits", "diagnosis": "visits", "site": "visits", "source": "stimuli"}
MAX_HINTS = 50


def loosely(name: str) -> tuple[str, ...]:
    """What is left of an ID once a spreadsheet or a typist has had their way with it.

    >>> loosely("PT 06") == loosely("pt6"), loosely("008") == loosely("8.0")
    (True, True)
    """
    parts = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)[.,]0+$", r"\1", keyword(name)))
    return tuple(part.lstrip("0") for part in parts) or (name,)


def settle_spellings(sources: Sources, manifest: Manifest, withdrawn: set[str]) -> None:
    speakers = _Names("speaker", manifest.distinct("speakers", "speaker") | withdrawn)
    speakers.admit(sources.rows("speakers"))
    speakers.admit(sources.rows("recordings"))
    speakers.admit(sources.rows("shi"), closed="Add the speaker first, with --speakers.")

    stimuli = _Names("stimulus", manifest.distinct("stimuli", "stimulus"))
    stimuli.admit(sources.rows("stimuli"))
    is_listed = "stimuli" in sources.sheets or "yes" in manifest.distinct("stimuli", "listed")
    remedy = "If it is new, list it with its source in a --stimuli table."
    stimuli.admit(sources.rows("recordings"), closed=remedy if is_listed else None)

    people = sources.rows("speakers", "recordings", "shi")
    _unify("visit", people, manifest.distinct("visits", "visit"))
    _refuse_lookalike_visits(people, manifest)
    for column, table in LABELS.items():
        _unify(column, sources.rows(), manifest.distinct(table, column))


class _Names:
    """IDs known so far. A source may add new ones, but not lookalikes of the known."""

    def __init__(self, column: str, known: set[str]) -> None:
        self._column, self._known = column, known

    def admit(self, rows: Sequence[Row], closed: str | None = None) -> None:
        written = {row[self._column] for row in rows} - {""}
        # Sounds such as s and S differ by case alone; speakers never do.
        by_case = self._known if self._column == "speaker" else self._known - written
        folded = {name.casefold(): name for name in sorted(by_case)}
        # A source that writes both 01 and 1 means two; one that writes only 1 may mean 01.
        alike = {loosely(name): name for name in sorted(self._known - written)}
        squeezed: dict[str, set[str]] = {}
        for name in written if self._column == "speaker" else ():
            squeezed.setdefault("".join(name.casefold().split()), set()).add(name)
        faults: dict[str, str] = {}
        for name in sorted(written - self._known):
            twins = squeezed.get("".join(name.casefold().split()), set()) - {name}
            if name.casefold() in folded:
                continue
            if twins:
                faults[name] = (
                    f'"{name}" and "{min(twins)}" look like one speaker. Use one spelling.'
                )
            elif closed:
                hint = suggestion(name, self._known, 0.5) if len(faults) < MAX_HINTS else ""
                hint = f" Did you mean {alike[loosely(name)]}?" if loosely(name) in alike else hint
                faults[name] = f'"{name}" is not in this study.{hint} {closed}'
            elif match := alike.get(loosely(name)):
                faults[name] = (
                    f'"{name}" is not in this study. Did you mean {match}? A spreadsheet drops '
                    "leading zeros unless the column is text. If they really are two, list both "
                    "in one table."
                )
        for row in rows:
            name = row[self._column]
            if name in faults:
                row.refuse(self._column, faults[name], f"unknown-{self._column}")
            elif name and name not in self._known:
                row.values[self._column] = folded.get(name.casefold(), name)
        self._known = self._known | ({row[self._column] for row in rows} - faults.keys() - {""})


def _unify(column: str, rows: Sequence[Row], known: Iterable[str]) -> None:
    """Labels that differ in case or a final point get the study's spelling, or the commonest."""
    counts = Counter(row[column] for row in rows if row[column])
    stored = dict.fromkeys(sorted(known))
    by_preference = sorted(counts, key=lambda label: (-counts[label], len(label), label))
    spelling = {keyword(label): label for label in reversed([*stored, *by_preference])}
    for row in rows:
        if row[column] and row[column] not in stored:
            row.values[column] = spelling[keyword(row[column])]


def _refuse_lookalike_visits(rows: Sequence[Row], manifest: Manifest) -> None:
    seen = {(speaker, loosely(visit)): visit for speaker, visit in manifest["visits"]}
    for row in rows:
        if row["visit"] and (row["speaker"], row["visit"]) not in manifest["visits"]:
            first = seen.setdefault((row["speaker"], loosely(row["visit"])), row["visit"])
            if first != row["visit"]:
                row.refuse(
                    "visit", f'"{row["visit"]}" looks like visit "{first}". Use one spelling.'
                )
