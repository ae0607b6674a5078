"""Erasing a participant's samples, and only theirs, from the audio store."""

from collections import defaultdict

from ocdata.audio.sound import BadAudio
from ocdata.audio.store import audio_path, read_audio, write_audio
from ocdata.core.errors import OcError
from ocdata.maintenance.traces import Traces
from ocdata.manifest.manifest import Values, span_of
from ocdata.storage.transactions import Transaction


def file_hashes(traces: Traces) -> dict[str, set[str]]:
    """The hashes of the original files behind each stored file of theirs."""
    hashes: dict[str, set[str]] = defaultdict(set)
    for row in (*traces.rows(), *traces.index.rows.values()):
        if row["audio"] in traces.audio and "file_hash" in row:
            hashes[row["audio"]].add(row["file_hash"])
    logged: dict[str, Values] = defaultdict(dict)
    for _, _, change in traces.log:
        if change.key in traces.recordings and change.old:
            logged[change.key][change.column] = change.old
    for old in logged.values():
        if "file_hash" in old and "audio" in old:
            hashes[old["audio"]].add(old["file_hash"])
    return hashes


def mend_returned_rows(traces: Traces) -> None:
    """An older copy of a table names a shared file as it was before an earlier withdrawal."""
    rows = [row for row in traces.rows() if row["recording"] not in traces.recordings]
    current = {
        row["recording"]: row["audio"]
        for row in (*rows, *traces.index.rows.values())
        if not traces.withdrawn.holds(row["audio"])
        and (traces.root / audio_path(row["audio"])).exists()
    }
    for row in rows:
        if traces.withdrawn.holds(row["audio"]):
            _point_to(row, current.get(row["recording"], row["audio"]))


def erase_audio(transaction: Transaction, traces: Traces) -> set[str]:
    """Their rows must be gone already. Returns the files that went, or were written anew.

    A shared file is stored again with only the others' spans, whose IDs depend on those alone.
    """
    sharers = defaultdict(list)
    for row in (*traces.rows(), *traces.others_deleted_by_hand()):
        if row["audio"] in traces.audio:
            sharers[row["audio"]].append(row)
    kept: dict[str, str] = {}
    for audio, rows in sharers.items():
        path = traces.root / audio_path(audio)
        if not path.exists() and traces.withdrawn.holds(audio):
            continue
        try:
            sound = read_audio(path).only(map(span_of, rows))
        except BadAudio:
            raise OcError(
                f"{audio_path(audio)} is damaged, and others share it. Restore it first with oc "
                "verify. Nothing was erased."
            ) from None
        if sound.audio_id != audio and sound.audio_id not in kept.values():
            write_audio(transaction.path(audio_path(sound.audio_id)), sound)
        kept[audio] = sound.audio_id
        if sound.audio_id != audio:
            for row in rows:
                _point_to(row, sound.audio_id)

    erased = (traces.audio | traces.unnamed_audio) - set(kept.values())
    for audio in erased:
        transaction.delete(audio_path(audio))
    traces.index.add(row for rows in sharers.values() for row in rows)
    traces.index.rows = {
        recording: row
        for recording, row in traces.index.rows.items()
        if recording not in traces.recordings and row["audio"] not in erased
    }
    traces.index.stage(transaction)
    return erased


def _point_to(row: Values, audio: str) -> None:
    row["audio"] = audio
    row.pop("original", None)  # the file's name may hold the withdrawn speaker's
    row.pop("file_hash", None)
