"""Filing probed audio: which rows are new, unchanged, duplicates, corrections or misfiled."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oc.schemas.tables import FORMAT_COLUMNS, QUALITY_COLUMNS
from ocdata.audio.sound import MIX
from ocdata.core.errors import count, listing
from ocdata.ingest.arrivals import (
    EDITED_COPY,
    FILING,
    SAME_SAMPLES,
    Arrival,
    group_arrivals,
    is_lossy,
)
from ocdata.ingest.draft import Draft
from ocdata.ingest.people import USUALLY_OF_VISITS, claim_person, further_columns
from ocdata.ingest.probing import Prober
from ocdata.ingest.segment_recuts import find_recuts, remove_deleted, same_visit_notices
from ocdata.ingest.segment_tables import CutFile
from ocdata.manifest.copies import file_name, filing_text, interval, overlap
from ocdata.manifest.manifest import Key, Table, Values
from ocdata.storage.copy_index import Pair
from ocdata.tables.sheet import Row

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
IF_MISFILED = " If this copy is the misfiled one, remove it."


class Filed(NamedTuple):
    """How many rows were added, unchanged, duplicates or replaced, and what to say of them."""

    counts: Counter[str]
    notices: list[str]


def add_recordings(
    draft: Draft,
    rows: Sequence[Row],
    prober: Prober,
    visit_columns: set[str],
    cut_files: Sequence[CutFile] = (),
    *,
    replace: bool,
) -> Filed:
    """Add the probed rows to the draft."""
    of_visits = visit_columns | USUALLY_OF_VISITS
    single_rows = list(_claim_filings(draft, rows, prober.facts, of_visits))
    arrivals = group_arrivals(single_rows, draft.manifest["recordings"], prober.shared_seconds)
    recuts = find_recuts(cut_files, prober.facts, draft.before)
    notices = remove_deleted(draft, recuts, replace=replace)
    notices += same_visit_notices(cut_files, arrivals)
    filer = _Filer(draft, arrivals, recuts.predecessors, replace)
    for arrival in arrivals:
        key = (filer.file(arrival),)
        for row in arrival.rows:
            for column in ("excluded", *further_columns(row)):
                if row[column] and column not in of_visits and key in filer.table:
                    draft.claim("recordings", key, column, row[column], row)
    filer.number_takes()
    _refuse_shared_samples(draft, arrivals)
    degraded = _degraded_notices(prober.search.degraded, filer.table)
    return Filed(filer.counts, [*notices, *_duplicate_notices(filer.duplicates), *degraded])


def _claim_filings(
    draft: Draft, rows: Sequence[Row], facts: Mapping[Row, Values], of_visits: set[str]
) -> Iterator[Arrival]:
    """Claim each row's visit and stimulus. Yields an arrival for each row that has audio."""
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
            yield Arrival([row], (*visit, row["stimulus"]), facts[row])


class _Filer:
    def __init__(
        self, draft: Draft, arrivals: Sequence[Arrival], recut: Mapping[str, Values], replace: bool
    ) -> None:
        self._recut = recut  # the stored cut that each of these recordings corrects
        self.counts: Counter[str] = Counter()
        self.duplicates: list[tuple[str, str]] = []  # a file's name, and that of the kept one
        self.table = draft.manifest["recordings"]
        self._draft, self._replace = draft, replace
        self._arriving = {arrival.recording for arrival in arrivals}
        self._unnumbered: list[Values] = []
        self._by_take: dict[Key, dict[str, Values]] = defaultdict(dict)
        self._by_name: dict[Key, list[Values]] = defaultdict(list)
        for stored in self.table.values():
            self._by_take[_filing(stored)][stored.get("take", "")] = stored
            self._by_name[*_filing(stored), stored.get("original", "")].append(stored)
        # What this ingest corrects is no longer there to be copied.
        new = [arrival for arrival in arrivals if (arrival.recording,) not in self.table]
        self._superseded = {old["recording"] for old in filter(None, map(self._predecessor, new))}

    def file(self, arrival: Arrival) -> str:
        """Returns the ID of the recording that the arrival's rows describe."""
        stored = self.table.get((arrival.recording,))
        if stored is None:
            outcome, stored = self._file_new(arrival)
        elif _filing(stored) != arrival.filing:
            outcome = self._refile(arrival, stored)
        elif any(row["file"] == stored.get("original", "") for row in arrival.rows):
            outcome = "unchanged"
        else:
            outcome = "duplicates"
        self.counts[outcome] += 1
        self.counts["duplicates"] += len(arrival.duplicates)
        kept = file_name(stored or arrival.values)
        names = [name for name in (arrival.name, *arrival.duplicates) if name != kept]
        self.duplicates += [(name, kept) for name in names if outcome != "rejected"]
        return (stored or arrival.facts)["recording"]

    def number_takes(self) -> None:
        """After the takes that rows give, so that an assigned one never takes their place."""
        last: dict[Key, int] = {}
        for recording in self._unnumbered:
            filing = _filing(recording)
            if filing not in last:
                last[filing] = max(map(int, filter(None, self._by_take[filing])), default=0)
            last[filing] += 1
            recording["take"] = str(last[filing])

    def _file_new(self, arrival: Arrival) -> tuple[str, Values | None]:
        """The outcome for samples that are not stored, and the recording that they duplicate."""
        predecessor = self._predecessor(arrival)
        copies = [
            copy
            for copy in arrival.stored_copies
            if copy.second["recording"] not in self._superseded
            and (copy.second["recording"],) in self.table
        ]
        if not copies:
            return self._add(arrival, predecessor), None
        original = copies[0].second
        misfiled = [copy.second for copy in copies if _filing(copy.second) != arrival.filing]
        can_replace = len(copies) == 1 and predecessor is None
        if misfiled and can_replace and not copies[0].is_excerpt:
            return self._add(arrival, original), None
        if misfiled:
            arrival.refuse_as_misfiled(EDITED_COPY, misfiled[0])
            return "rejected", None
        # A corrected cut, saved under a new name. A lossy copy corrects nothing.
        is_worse = is_lossy(arrival.facts) and not is_lossy(original)
        if self._replace and can_replace and not is_worse and not arrival.rows[0]["take"]:
            return self._add(arrival, original), None
        return "duplicates", original

    def _add(self, arrival: Arrival, old: Values | None) -> str:
        """Add the recording, in place of `old` if there is one."""
        values = {column: arrival.facts[column] for column in FACTS if column in arrival.facts}
        take = arrival.rows[0]["take"]
        if old is not None:
            if not self._may_replace(arrival, old):
                return "rejected"
            del self.table[old["recording"],]
            self._draft.successors[old["recording"]] = values["recording"]
            described = old.keys() - {*FACTS, *FILING, "take", "original"}
            values |= {column: old[column] for column in described}
            self._by_take[_filing(old)].pop(old.get("take", ""), None)
            if not take and _filing(old) == arrival.filing:
                take = old.get("take", "")
        self._place(self._draft.manifest.add("recordings", values), arrival, take)
        return "added" if old is None else "replaced"

    def _may_replace(self, arrival: Arrival, old: Values) -> bool:
        if _filing(old) != arrival.filing:
            change = _refiling(arrival, EDITED_COPY, old)
            return self._draft.correct(arrival.rows, None, change, IF_MISFILED)
        change = f"was {_summary(old)}, is now {_summary(arrival.values)}"
        is_copy = any(copy.second is old for copy in arrival.stored_copies)
        hint = " To keep both, give the new one another take."
        if is_copy or arrival.recording in self._recut:
            hint = ""
        return self._draft.correct(arrival.rows, None, change, hint)

    def _predecessor(self, arrival: Arrival) -> Values | None:
        """The stored recording that this corrects: the same take, or stretch of a file."""
        row = arrival.rows[0]
        candidates: list[Values | None] = []
        if arrival.recording in self._recut:
            candidates.append(self.table.get((self._recut[arrival.recording]["recording"],)))
        elif row["take"]:
            candidates.append(self._by_take[arrival.filing].get(row["take"]))
        elif row["file"]:
            named = self._by_name.get((*arrival.filing, row["file"]), ())
            candidates += [stored for stored in named if overlap(stored, arrival.facts)]
        for stored in filter(None, candidates):
            if stored["recording"] not in self._arriving and (stored["recording"],) in self.table:
                return stored
        return None

    def _refile(self, arrival: Arrival, stored: Values) -> str:
        change = _refiling(arrival, SAME_SAMPLES, stored)
        if not self._draft.correct(arrival.rows, None, change, IF_MISFILED):
            return "rejected"
        self._by_take[_filing(stored)].pop(stored.pop("take", ""), None)
        for column in ("stimulus", "original"):
            stored.pop(column, None)
        self._place(stored, arrival, arrival.rows[0]["take"])
        return "replaced"

    def _place(self, recording: Values, arrival: Arrival, take: str) -> None:
        values = arrival.values
        recording |= {
            column: values[column] for column in (*FILING, "original") if column in values
        }
        if not take:
            self._unnumbered.append(recording)
            return
        recording["take"] = take
        holder = self._by_take[arrival.filing].setdefault(take, recording)
        if holder is not recording:
            message = f"{file_name(holder)} is take {take} of this stimulus too. Renumber one."
            arrival.rows[0].refuse("take", message, "repeated-take")


def _refuse_shared_samples(draft: Draft, arrivals: Sequence[Arrival]) -> None:
    """No sample is two speakers': a split would leak it, and a withdrawal could not erase it."""
    rows_of = {arrival.recording: arrival.rows for arrival in arrivals}
    by_file: dict[str, list[Values]] = defaultdict(list)
    for recording in draft.manifest.rows("recordings"):
        by_file[recording["audio"]].append(recording)
        if "file_hash" in recording:  # two decoders give one lossy file two audio IDs
            by_file[recording["file_hash"]].append(recording)
    for recordings in by_file.values():
        for earlier, later in _overlapping(recordings):
            channels = {earlier["channel"], later["channel"]}
            if earlier["speaker"] == later["speaker"] or (
                len(channels) > 1 and MIX not in channels
            ):
                continue
            for one, other in ((earlier, later), (later, earlier)):
                message = f"it overlaps a stretch of {other['speaker']}. Trim one of them."
                for row in rows_of.get(one["recording"], ()):
                    row.refuse("start", message, "overlap")


def _overlapping(recordings: Sequence[Values]) -> Iterator[tuple[Values, Values]]:
    still_open: list[Values] = []
    for recording in sorted(recordings, key=interval):
        still_open = [earlier for earlier in still_open if overlap(earlier, recording)]
        for earlier in still_open:
            yield earlier, recording
        still_open.append(recording)


def _duplicate_notices(duplicates: Sequence[tuple[str, str]]) -> list[str]:
    if not duplicates:
        return []
    names = listing(f"{name} (a copy of {kept})" for name, kept in duplicates)
    return [f"{count(len(duplicates), 'duplicate')} not stored again: {names}."]


def _degraded_notices(pairs: Sequence[Pair], recordings: Table) -> list[str]:
    names = sorted(
        " and ".join(sorted(file_name(recordings[recording,]) for recording in pair))
        for pair in pairs
        if all((recording,) in recordings for recording in pair)
    )
    if not names:
        return []
    return [
        f"These differ only by an added offset, hum or noise: {listing(names)}. Both are stored, "
        "and splits keep their speakers together."
    ]


def _filing(recording: Values) -> Key:
    return tuple(recording.get(column, "") for column in FILING)


def _refiling(arrival: Arrival, relation: str, stored: Values) -> str:
    return (
        f"{arrival.name} {relation} {file_name(stored)}, which is stored as "
        f"{filing_text(stored)}, and is filed here as {filing_text(arrival.values)}"
    )


def _summary(recording: Values) -> str:
    facts = [f"{float(recording['duration']):.2f} s", f"channel {recording['channel']}"]
    if "original" in recording:
        facts.append(file_name(recording))
    return f"{recording['recording']} ({', '.join(facts)})"
