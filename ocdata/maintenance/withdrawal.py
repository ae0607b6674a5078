"""Erasing a participant from a study, in one transaction."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from ocdata.audio.sound import BadAudio
from ocdata.audio.store import AUDIO_FILES, audio_path, read_audio, write_audio
from ocdata.core.digests import file_digest
from ocdata.core.errors import OcError, suggestion
from ocdata.datasets.dataset import Dataset, stored_recording
from ocdata.datasets.frozen import Frozen
from ocdata.maintenance.gc import prune
from ocdata.maintenance.verification import RUN_HASHES
from ocdata.manifest.folder import StudyFolder, stage_manifest
from ocdata.manifest.log import Change, Entry, read_log, stamped, write_log
from ocdata.manifest.manifest import Manifest, Values
from ocdata.storage.transactions import Transaction
from ocdata.storage.withdrawn import WITHDRAWN, Withdrawn
from ocdata.tables.writer import csv_text, read_own_csv

BEYOND_REACH = (
    "Exports, backups, the original recordings and any git history are beyond oc's reach. "
    "Erase the participant there yourself."
)
ERASED = "[withdrawn]"
# What the text of a selection or a run's settings could quote from a speaker's rows.
QUOTABLE_TABLES = ("speakers", "visits", "stimuli", "recordings")


@dataclass(frozen=True)
class Withdrawal:
    """What goes, or went."""

    speaker: str
    visits: int
    recordings: int
    answers: int
    shared_files: int
    datasets: list[str]
    runs: list[str]


def plan_withdrawal(study: StudyFolder, speaker: str) -> Withdrawal:
    return _Traces(study, speaker).summary()


def withdraw(study: StudyFolder, speaker: str) -> Withdrawal:
    """Erase a speaker's rows, audio, arrays and predictions, and every model fitted on them."""
    with study.storage.writing() as transaction:
        study.storage.require_no_jobs()
        traces = _Traces(study, speaker)
        summary, values_before = traces.summary(), traces.values()
        withdrawn = Withdrawn.read(study.root)
        withdrawn.speakers.add(speaker)
        for sound_id in traces.recordings | traces.audio:
            withdrawn.remember(sound_id)
        transaction.write_text(WITHDRAWN, withdrawn.json())

        stimuli = _erase_rows(traces)
        rewritten = _erase_shared_spans(study.root, transaction, traces)
        only_theirs = values_before - traces.values() - {speaker}
        stage_manifest(transaction, traces.live, study.settings)
        for name, frozen in traces.versions.items():
            if name in summary.datasets:
                frozen.header.setdefault("revoked", date.today().isoformat())
            for rule in frozen.header["left_out"]:
                theirs = tuple(f"{name}: " for name in (speaker, *traces.recordings, *stimuli))
                if "reasons" in rule:
                    rule["reasons"] = [why for why in rule["reasons"] if not why.startswith(theirs)]
            frozen.header.pop("balance", None)  # means with and without a person give their values
            for part in ("selection", "left_out"):
                frozen.header[part] = _scrubbed(frozen.header[part], only_theirs)
            frozen.stage(transaction)
        log = _erase_from_log(transaction, traces, stimuli, rewritten)
        _erase_unused_audio(study.root, transaction, traces, log)
        kept = set().union(*(m.distinct("recordings", "recording") for m in traces.manifests))
        prune(study.root, transaction, kept)
        for run in summary.runs:
            _revoke_run(study.root / "runs" / run, transaction, traces, only_theirs)
        transaction.delete("reports")
    return summary


class _Traces:
    """Everything in a study that is one speaker's, also under a filing that was since corrected."""

    def __init__(self, study: StudyFolder, speaker: str) -> None:
        self.root, self.speaker = study.root, speaker
        self.live, self.log = study.manifest(), read_log(study.root)
        self.versions: dict[str, Frozen] = {
            name: Dataset.open(study, name, allow_revoked=True).frozen
            for name in study.dataset_names()
        }
        self.manifests: list[Manifest] = [self.live, *(v.manifest for v in self.versions.values())]
        known = set().union(*(m.distinct("speakers", "speaker") for m in self.manifests))
        known |= {entry.change.speaker for entry in self.log} | Withdrawn.read(study.root).speakers
        if not speaker or speaker not in known:
            raise OcError(
                f'There is no speaker "{speaker}" in this study.{suggestion(speaker, known)}'
            )
        logged = [
            e.change
            for e in self.log
            if (e.change.table, e.change.speaker) == ("recordings", speaker)
        ]
        filed = {row["recording"] for row in self.rows() if row["speaker"] == speaker}
        of_others = {
            r["recording"] for r in self.live.rows("recordings") if r["speaker"] != speaker
        }
        self.recordings = (filed | {change.key for change in logged}) - of_others
        self.audio = {row["audio"] for row in self.rows() if row["recording"] in self.recordings}
        self.audio |= {c.old for c in logged if c.column == "audio" and c.key in self.recordings}

    def rows(self) -> Iterator[Values]:
        return (row for manifest in self.manifests for row in manifest.rows("recordings"))

    def is_theirs(self, row: Values) -> bool:
        return row.get("speaker") == self.speaker or row.get("recording") in self.recordings

    def values(self) -> set[str]:
        rows = (row for m in self.manifests for table in QUOTABLE_TABLES for row in m.rows(table))
        return {value for row in rows for value in row.values()}

    def summary(self) -> Withdrawal:
        datasets = [
            name
            for name, frozen in self.versions.items()
            if any(map(self.is_theirs, frozen.manifest.rows("recordings")))
        ]
        runs = [
            path.parent.name
            for path in sorted(self.root.glob("runs/*/settings.json"))
            if set(datasets) & set(json.loads(path.read_text(encoding="utf-8"))["datasets"])
        ]
        return Withdrawal(
            self.speaker,
            visits=sum(map(self.is_theirs, self.live.rows("visits"))),
            recordings=len(self.recordings),
            answers=sum(map(self.is_theirs, self.live.rows("responses"))),
            shared_files=len(
                {r["audio"] for r in self.rows() if not self.is_theirs(r)} & self.audio
            ),
            datasets=datasets,
            runs=runs,
        )


def _erase_rows(traces: _Traces) -> set[str]:
    """Returns the stimuli that went too, because they came with this speaker's recordings alone."""
    read = {row.get("stimulus", "") for row in traces.rows() if traces.is_theirs(row)}
    read |= {
        c.old for _, _, c in traces.log if c.speaker == traces.speaker and c.column == "stimulus"
    }
    read -= {row.get("stimulus", "") for row in traces.rows() if not traces.is_theirs(row)}
    read -= {row["stimulus"] for row in traces.live.rows("stimuli") if row.get("listed") == "yes"}
    for table, rows in traces.live.tables.items():
        traces.live.tables[table] = {
            key: row
            for key, row in rows.items()
            if not traces.is_theirs(row) and not (table == "stimuli" and key[0] in read)
        }
    for frozen in traces.versions.values():
        rows_of_others = (r for r in frozen.manifest.rows("recordings") if not traces.is_theirs(r))
        frozen.keep_only({row["recording"] for row in rows_of_others})
    return read


def _erase_shared_spans(root: Path, transaction: Transaction, traces: _Traces) -> dict[str, str]:
    """Store shared files again with only the others' spans. Their IDs depend on those alone."""
    sharers = defaultdict(list)
    for manifest in traces.manifests:
        for row in manifest.rows("recordings"):
            if row["audio"] in traces.audio:
                sharers[row["audio"]].append((row, stored_recording(manifest, row).span))
    rewritten: dict[str, str] = {}
    for audio, rows in sharers.items():
        try:
            sound = read_audio(root / audio_path(audio)).only(span for _, span in rows)
        except BadAudio:
            raise OcError(
                f"{audio_path(audio)} is damaged. Mend it first with oc verify."
            ) from None
        if sound.audio_id not in rewritten.values():
            write_audio(transaction.path(audio_path(sound.audio_id)), sound)
        rewritten[audio] = sound.audio_id
        for row, _ in rows:
            row["audio"] = sound.audio_id
            row.pop("original", None)  # the file's name may hold the withdrawn speaker's
            row.pop("file_hash", None)
    return rewritten


def _erase_from_log(
    transaction: Transaction, traces: _Traces, stimuli: set[str], rewritten: dict[str, str]
) -> list[Entry]:
    on_shared_audio = {
        c.key for _, _, c in traces.log if c.column == "audio" and c.old in traces.audio
    }
    on_shared_audio |= {
        row["recording"] for row in traces.rows() if row["audio"] in rewritten.values()
    }

    def goes(change: Change) -> bool:
        if change.table == "stimuli":
            return change.key in stimuli
        names_a_file = change.column in ("audio", "original", "file_hash")
        return (
            change.speaker == traces.speaker
            or change.key in traces.recordings
            or (change.key in on_shared_audio and names_a_file)
        )

    # A recording that was refiled to someone else still has its old name and filing in the log.
    refiled = {c.key for _, _, c in traces.log if c.column == "speaker" and c.old == traces.speaker}
    kept = [
        entry._replace(change=entry.change._replace(old=ERASED))
        if entry.change.key in refiled and entry.change.old
        else entry
        for entry in traces.log
        if not goes(entry.change)
    ]
    made = Change("withdrawn", "speakers", traces.speaker, traces.speaker)
    write_log(transaction, [*kept, *stamped("withdraw", [made])])
    return kept


def _erase_unused_audio(
    root: Path, transaction: Transaction, traces: _Traces, log: list[Entry]
) -> None:
    """Others' replaced audio stays, as the log names it. What nothing names could be anyone's."""
    used = {row["audio"] for row in traces.rows()}
    used |= {entry.change.old for entry in log if entry.change.column == "audio"} - traces.audio
    for path in root.glob(AUDIO_FILES):
        if path.stem not in used:
            transaction.delete(path.relative_to(root).as_posix())


def _revoke_run(folder: Path, transaction: Transaction, traces: _Traces, values: set[str]) -> None:
    """Only the settings and the other speakers' folds and predictions stay."""
    place = f"runs/{folder.name}"
    transaction.delete(place)
    settings = json.loads((folder / "settings.json").read_text(encoding="utf-8"))
    settings = settings | {"revoked": True, "options": _scrubbed(settings["options"], values)}
    files = {"settings.json": json.dumps(settings, indent=1) + "\n"}
    for path in folder.glob("*.csv"):
        table = read_own_csv(path)
        if "speaker" in table:
            theirs = table["speaker"].eq(traces.speaker) | table.isin(traces.recordings).any(axis=1)
            table = table[~theirs]
            files[path.name] = csv_text(table.mask(table.isin(values - _numbers(values)), ERASED))
    for name, text in files.items():
        transaction.write_text(f"{place}/{name}", text)
    hashes = {name: file_digest(transaction.path(f"{place}/{name}")) for name in files}
    transaction.write_text(f"{place}/{RUN_HASHES}", json.dumps(hashes, indent=1))


def _numbers(values: set[str]) -> set[str]:
    return {value for value in values if re.fullmatch(r"[-\d.e]+", value)}


def _scrubbed(node: Any, values: set[str]) -> Any:
    """JSON without the words that occurred in the withdrawn speaker's rows alone."""
    words = sorted(values - _numbers(values), key=len, reverse=True)
    # Only where a value is quoted, so that the names of columns and settings are left whole.
    quoted = re.compile(rf"(?<=[=, ])({'|'.join(map(re.escape, words))})(?=,|$)", re.IGNORECASE)

    def scrub(inner: Any) -> Any:
        if isinstance(inner, dict):
            return {key: scrub(value) for key, value in inner.items()}
        if isinstance(inner, list):
            return [ERASED if isinstance(v, str) and v in words else scrub(v) for v in inner]
        return quoted.sub(ERASED, inner) if isinstance(inner, str) and words else inner

    return scrub(node)
