"""Grouping an ingest's rows by recording. Copies are one recording, or else misfiled."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ocdata.manifest.copies import Copy, file_name, filing_text, interval, is_copy
from ocdata.manifest.manifest import Key, Table, Values
from ocdata.storage.copy_index import Pair
from ocdata.tables.sheet import Row
from ocdata.tables.text import natural_order

FILING = ("speaker", "visit", "stimulus")
LOSSLESS_FORMAT = re.compile("PCM|FLOAT|DOUBLE|FLAC|ALAC|WFDB")
SAME_SAMPLES = "has the same samples as"
EDITED_COPY = "is a trimmed, re-levelled or re-encoded copy of"


@dataclass(eq=False)
class Arrival:
    """The rows of this ingest that are one recording. The first row's audio stands for them."""

    rows: list[Row]
    filing: Key
    facts: Values
    # The names of the other rows' files.
    duplicates: list[str] = field(default_factory=list)
    # With stored recordings that are not in this ingest. This arrival is `first` in each.
    stored_copies: list[Copy] = field(default_factory=list)

    @property
    def recording(self) -> str:
        return self.facts["recording"]

    @property
    def values(self) -> Values:
        """As the manifest would hold it."""
        given = dict(zip(FILING, self.filing, strict=True)) | {"original": self.rows[0]["file"]}
        own = {column: value for column, value in self.facts.items() if column not in given}
        return own | {column: value for column, value in given.items() if value}

    @property
    def name(self) -> str:
        return file_name(self.values)

    def absorb(self, duplicate: "Arrival") -> None:
        self.rows += duplicate.rows
        self.duplicates += [duplicate.name, *duplicate.duplicates]

    def refuse_as_misfiled(self, relation: str, other: Values) -> None:
        for row in self.rows:
            own = file_name(self.values | {"original": row["file"]})
            message = (
                f"{own} {relation} {file_name(other)}, which is filed as {filing_text(other)}. "
                "One of them is misfiled: correct or remove it."
            )
            row.refuse(None, message, "misfiled")


def group_arrivals(
    single_rows: Iterable[Arrival], stored: Table, shared_seconds: Mapping[Pair, float]
) -> list[Arrival]:
    """One arrival for each recording, in the order of their files. Misfiled rows are refused.

    Args:
        single_rows: An arrival for each row.
        stored: The manifest's recordings.
        shared_seconds: The pairs, each with a new recording, that have a stretch in common.
    """
    arrivals = _group_same_samples(single_rows)
    partners = _find_partners(arrivals, stored, shared_seconds)
    kept: set[Arrival] = set()
    for arrival in sorted(arrivals.values(), key=lambda one: _preference(one, stored)):
        misfiled = [other for other in partners[arrival] if other.filing != arrival.filing]
        originals = [other for other in partners[arrival] if other in kept]
        if misfiled:
            arrival.refuse_as_misfiled(EDITED_COPY, misfiled[0].values)
        elif originals:
            originals[0].absorb(arrival)
        else:
            kept.add(arrival)
    return sorted(
        kept,
        key=lambda one: (natural_order(one.rows[0]["file"]), interval(one.facts), one.recording),
    )


def is_lossy(recording: Values) -> bool:
    return not LOSSLESS_FORMAT.search(recording.get("format", ""))


def _group_same_samples(single_rows: Iterable[Arrival]) -> dict[str, Arrival]:
    by_samples: dict[str, dict[Key, Arrival]] = defaultdict(dict)
    for single in sorted(single_rows, key=_shortest_name):
        first = by_samples[single.recording].setdefault(single.filing, single)
        if first is not single:
            first.absorb(single)
    arrivals = {}
    for recording, filings in by_samples.items():
        first, *others = filings.values()
        if others:
            first.refuse_as_misfiled(SAME_SAMPLES, others[0].values)
            for other in others:
                other.refuse_as_misfiled(SAME_SAMPLES, first.values)
        else:
            arrivals[recording] = first
    return arrivals


def _find_partners(
    arrivals: Mapping[str, Arrival], stored: Table, shared_seconds: Mapping[Pair, float]
) -> dict[Arrival, list[Arrival]]:
    """Each arrival's copies among the others. Those among the stored go to `stored_copies`."""
    partners: dict[Arrival, list[Arrival]] = defaultdict(list)
    for pair, seconds in shared_seconds.items():
        for own, other in (pair, pair[::-1]):
            if own not in arrivals:
                continue
            arrival = arrivals[own]
            if other in arrivals:
                if is_copy(Copy(arrival.values, arrivals[other].values, seconds)):
                    partners[arrival].append(arrivals[other])
            elif (other,) in stored and is_copy(Copy(arrival.values, stored[other,], seconds)):
                arrival.stored_copies.append(Copy(arrival.values, stored[other,], seconds))
    return partners


def _preference(arrival: Arrival, stored: Table) -> tuple[object, ...]:
    """Of copies, the one that sorts first is kept: the stored one, else the likeliest original."""
    facts = arrival.facts
    return (
        (arrival.recording,) not in stored,
        is_lossy(facts),
        -round(float(facts.get("duration", 0)), 2),
        -int(facts.get("rate", 0)),
        _shortest_name(arrival),
        arrival.recording,
    )


def _shortest_name(arrival: Arrival) -> tuple[int, str]:
    return len(arrival.rows[0]["file"]), arrival.rows[0]["file"]
