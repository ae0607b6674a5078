"""Filing probed audio: which rows are new, unchanged, duplicates, corrections or misfiled."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from oc.schemas.tables import FORMAT_COLUMNS, QUALITY_COLUMNS
from ocdata.audio.sound import MIX
from ocdata.ingest.draft import Draft
from ocdata.ingest.people import USUALLY_OF_VISITS, claim_person, further_columns
from ocdata.manifest.manifest import Key, Values
from ocdata.tables.sheet import Row
from ocdata.tables.text import natural_order

FILING = ("speaker", "visit", "stimulus")
FACTS = (
    "recording",
    "audio",
    "channel",
    "start",
    "end",
    "file_hash",
    *FORMAT_COLUMNS,
    *QUALITY_COLUMNS,
)


@dataclass
class _Arrival:
    """The rows of this ingest that have the same samples."""

    rows: list[Row]
    filing: Key
    facts: Values


def file_recordings(
    draft: Draft, rows: Sequence[Row], facts: Mapping[Row, Values], visit_columns: set[str]
) -> Counter[str]:
    """Add the rows to the draft. Returns how many were added, unchanged, duplicates or replaced."""
    of_visits = visit_columns | USUALLY_OF_VISITS
    arrivals = _arrivals(draft, rows, facts, of_visits)
    filer = _Filer(draft, {arrival.facts["recording"] for arrival in arrivals})
    for arrival in arrivals:
        filer.file(arrival)
        for row in arrival.rows:
            for column in ("excluded", *further_columns(row)):
                key = (arrival.facts["recording"],)
                if row[column] and column not in of_visits and key in filer.table:
                    draft.claim("recordings", key, column, row[column], row)
    filer.number_takes()
    _refuse_shared_samples(draft, arrivals)
    return filer.counts


def _arrivals(
    draft: Draft, rows: Sequence[Row], facts: Mapping[Row, Values], of_visits: set[str]
) -> list[_Arrival]:
    by_samples: dict[str, dict[Key, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        further = [column for column in further_columns(row) if column in of_visits]
        visit = claim_person(draft, row, further, is_occasion=True)
        if row["stimulus"]:
            draft.ensure("stimuli", row["stimulus"])
        for column in ("source", "text"):
            if row[column] and row["stimulus"]:
                draft.claim("stimuli", (row["stimulus"],), column, row[column], row)
            elif row[column]:
                row.refuse(column, "it describes a stimulus, so the row needs a stimulus ID too.")
        if visit and row in facts:
            by_samples[facts[row]["recording"]][*visit, row["stimulus"]].append(row)
    arrivals = []
    for filings in by_samples.values():
        (filing, copies), *others = filings.items()
        if not others:
            copies.sort(key=lambda row: (len(row["file"]), row["file"]))
            arrivals.append(_Arrival(copies, filing, facts[copies[0]]))
        for own, rows_of_own in filings.items() if others else ():
            other, (twin, *_) = others[0] if own == filing else (filing, copies)
            for row in rows_of_own:
                message = (
                    f"it has the same samples as {twin['file']}, which is filed as "
                    f"{_describe(other)}. One of them is misfiled: mend or remove it."
                )
                row.refuse(None, message, "misfiled")
    return sorted(
        arrivals,
        key=lambda a: (natural_order(a.rows[0]["file"]), _interval(a.facts), a.facts["recording"]),
    )


class _Filer:
    def __init__(self, draft: Draft, arriving: set[str]) -> None:
        self.counts: Counter[str] = Counter()
        self.table = draft.manifest["recordings"]
        self._draft, self._arriving = draft, arriving
        self._unnumbered: list[Values] = []
        self._by_take: dict[Key, dict[str, Values]] = defaultdict(dict)
        self._by_name: dict[Key, list[Values]] = defaultdict(list)
        for stored in self.table.values():
            self._by_take[_filing(stored)][stored.get("take", "")] = stored
            self._by_name[*_filing(stored), stored.get("original", "")].append(stored)

    def file(self, arrival: _Arrival) -> None:
        stored = self.table.get((arrival.facts["recording"],))
        if stored is None:
            outcome = self._add(arrival)
        elif _filing(stored) == arrival.filing:
            same_file = any(row["file"] == stored.get("original", "") for row in arrival.rows)
            outcome = "unchanged" if same_file else "duplicates"
        else:
            outcome = self._refile(arrival, stored)
        self.counts[outcome] += 1
        self.counts["duplicates"] += len(arrival.rows) - 1

    def number_takes(self) -> None:
        """After the takes that rows give, so that an assigned one never takes their place."""
        last: dict[Key, int] = {}
        for recording in self._unnumbered:
            filing = _filing(recording)
            if filing not in last:
                last[filing] = max(map(int, filter(None, self._by_take[filing])), default=0)
            last[filing] += 1
            recording["take"] = str(last[filing])

    def _add(self, arrival: _Arrival) -> str:
        row, values = arrival.rows[0], {c: arrival.facts[c] for c in FACTS if c in arrival.facts}
        old = self._predecessor(arrival)
        if old is not None:
            change = f"was {_summary(old)}, is now {_summary(values)}"
            hint = " To keep both, give the new one another take."
            if not self._draft.correct(arrival.rows, None, change, hint):
                return "rejected"
            del self.table[old["recording"],]
            described = old.keys() - {*FACTS, *FILING, "take", "original"}
            values |= {column: old[column] for column in described}
            self._by_take[arrival.filing].pop(old.get("take", ""), None)
        values |= {"original": row["file"]} if row["file"] else {}
        self._place(self._draft.manifest.add("recordings", values), arrival, old)
        return "added" if old is None else "replaced"

    def _predecessor(self, arrival: _Arrival) -> Values | None:
        """The stored recording that this corrects: the same take, or stretch of a file."""
        row = arrival.rows[0]
        if row["take"]:
            candidates = [self._by_take[arrival.filing].get(row["take"])]
        else:
            named = self._by_name.get((*arrival.filing, row["file"]), ()) if row["file"] else ()
            candidates = [stored for stored in named if _overlap(stored, arrival.facts)]
        return next(
            (
                stored
                for stored in candidates
                if stored
                and stored["recording"] not in self._arriving
                and (stored["recording"],) in self.table
            ),
            None,
        )

    def _refile(self, arrival: _Arrival, stored: Values) -> str:
        change = (
            f"these samples are stored as {_describe(_filing(stored))} "
            f"({stored.get('original', stored['recording'])}), and are filed here as "
            f"{_describe(arrival.filing)}"
        )
        hint = " If this copy is the misfiled one, remove it."
        if not self._draft.correct(arrival.rows, None, change, hint):
            return "rejected"
        self._by_take[_filing(stored)].pop(stored.pop("take", ""), None)
        for column in ("stimulus", "original"):
            stored.pop(column, None)
        stored |= {"original": arrival.rows[0]["file"]} if arrival.rows[0]["file"] else {}
        self._place(stored, arrival, None)
        return "replaced"

    def _place(self, recording: Values, arrival: _Arrival, old: Values | None) -> None:
        recording |= {c: value for c, value in zip(FILING, arrival.filing, strict=True) if value}
        take = arrival.rows[0]["take"] or (old or {}).get("take")
        if not take:
            self._unnumbered.append(recording)
            return
        recording["take"] = take
        holder = self._by_take[arrival.filing].setdefault(take, recording)
        if holder is not recording:
            message = f"{holder.get('original')} is take {take} of this stimulus too. Renumber one."
            arrival.rows[0].refuse("take", message, "repeated-take")


def _refuse_shared_samples(draft: Draft, arrivals: Sequence[_Arrival]) -> None:
    """No sample is two speakers': a split would leak it, and a withdrawal could not erase it."""
    rows_of = {arrival.facts["recording"]: arrival.rows for arrival in arrivals}
    by_audio: dict[str, list[Values]] = defaultdict(list)
    for recording in draft.manifest.rows("recordings"):
        by_audio[recording["audio"]].append(recording)
    for recordings in by_audio.values():
        still_open: list[Values] = []
        for recording in sorted(recordings, key=_interval):
            still_open = [earlier for earlier in still_open if _overlap(earlier, recording)]
            for earlier in still_open:
                channels = {earlier["channel"], recording["channel"]}
                if earlier["speaker"] == recording["speaker"] or (
                    len(channels) > 1 and MIX not in channels
                ):
                    continue
                for one, other in ((earlier, recording), (recording, earlier)):
                    message = f"it overlaps a stretch of {other['speaker']}. Trim one of them."
                    for row in rows_of.get(one["recording"], ()):
                        row.refuse("start", message, "overlap")
            still_open.append(recording)


def _filing(recording: Values) -> Key:
    return tuple(recording.get(column, "") for column in FILING)


def _interval(recording: Values) -> tuple[float, float]:
    return float(recording.get("start", 0)), float(recording.get("end", math.inf))


def _overlap(one: Values, other: Values) -> bool:
    (start, end), (other_start, other_end) = _interval(one), _interval(other)
    return start < other_end and other_start < end


def _describe(filing: Key) -> str:
    speaker, visit, stimulus = filing
    return f"speaker {speaker}, visit {visit}, stimulus {stimulus or 'unknown'}"


def _summary(recording: Values) -> str:
    seconds = float(recording["duration"])
    return f"{recording['recording']} ({seconds:.2f} s, channel {recording['channel']})"
