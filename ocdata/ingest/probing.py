"""Decoding, identifying, measuring and staging the audio that rows name."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from ocdata.audio.channels import choose_channel, usable_cut
from ocdata.audio.decode import Decoded, decode
from ocdata.audio.quality import measure
from ocdata.audio.sound import BadAudio, Sound, Span
from ocdata.audio.store import audio_path, write_audio
from ocdata.core.digests import file_digest
from ocdata.core.parallel import in_threads
from ocdata.core.progress import with_progress
from ocdata.manifest.manifest import Manifest, Values
from ocdata.storage.transactions import Transaction
from ocdata.storage.withdrawn import Withdrawn
from ocdata.tables.numbers import number_text
from ocdata.tables.sheet import Row

END_TOLERANCE_SECONDS = 0.011  # an end that was rounded up may lie just past the file's
SHARED_WITH_WITHDRAWN = (
    "this file also holds a withdrawn speaker, and oc no longer knows where. Save this stretch as "
    "a file of its own."
)
LARGE_FILE_BYTES = 64 << 20


class Prober:
    """After `probe`, each row has `facts`, or a problem, or is `withdrawn`."""

    def __init__(
        self,
        root: Path,
        manifest: Manifest,
        withdrawn: Withdrawn,
        channel: str | None,
        transaction: Transaction | None,
    ) -> None:
        self.facts: dict[Row, Values] = {}
        self.withdrawn: set[Row] = set()
        self.staged: dict[str, Path] = {}
        self._root, self._gone, self._channel = root, withdrawn, channel
        self._manifest, self._transaction = manifest, transaction
        self._one_large_file = threading.Lock()
        self._max_overshoot = END_TOLERANCE_SECONDS
        self._by_file: dict[tuple[str, ...], list[Values]] = defaultdict(list)
        self._channels: dict[tuple[str, str], set[str]] = defaultdict(set)
        for stored in manifest.rows("recordings"):
            span = stored.get("start", ""), stored.get("end", "")
            self._by_file[stored.get("file_hash", ""), *span].append(stored)
            self._channels[stored["audio"], stored["speaker"]].add(stored["channel"])

    def probe(
        self, rows: Sequence[Row], paths: Mapping[Row, Path], max_overshoot_seconds: float = 0
    ) -> None:
        self._max_overshoot = max(max_overshoot_seconds, END_TOLERANCE_SECONDS)
        by_path: dict[Path, list[Row]] = defaultdict(list)
        for row in rows:
            if row in paths:
                by_path[paths[row]].append(row)
        files = list(by_path.items())
        for _ in with_progress(in_threads(self._probe_file, files), "Reading audio", len(files)):
            pass

    def _probe_file(self, file: tuple[Path, list[Row]]) -> None:
        path, all_rows = file
        self.withdrawn.update(row for row in all_rows if row["speaker"] in self._gone.speakers)
        rows = [row for row in all_rows if row not in self.withdrawn]
        try:
            if not rows:
                return
            file_hash = f"f{file_digest(path)}"
            if all(self._recognise(row, file_hash) for row in rows):
                return
            is_large = path.stat().st_size > LARGE_FILE_BYTES
            with self._one_large_file if is_large else threading.Lock():
                decoded = _decode(path)
                sound = self._cut(decoded, rows, file_hash, len(rows) < len(all_rows))
                if sound is not None:
                    self._stage(sound)
        except (BadAudio, PermissionError, FileNotFoundError) as error:
            reason = (
                f"it cannot be read ({error.strerror})." if isinstance(error, OSError) else error
            )
            for row in rows:
                self.facts.pop(row, None)
                _refuse_audio(row, str(reason))

    def _recognise(self, row: Row, file_hash: str) -> bool:
        """The same bytes, span and channel as a stored recording need no decoding."""
        asked = row["channel"] or self._channel
        same = [
            stored
            for stored in self._by_file.get((file_hash, row["start"], row["end"]), ())
            if stored["speaker"] == row["speaker"]
            and (asked in (None, stored["channel"]) or stored.get("channels") == "1")
        ]
        if len(same) != 1 or not (self._root / audio_path(same[0]["audio"])).exists():
            return False
        self.facts[row] = same[0]
        return True

    def _cut(
        self, decoded: Decoded, rows: list[Row], file_hash: str, has_withdrawn: bool
    ) -> Sound | None:
        """Give each row its facts, and return the sound to store for them."""
        sound, spans = decoded.sound, {}
        for row in rows:
            self.facts.pop(row, None)
            try:
                span = self._span(row, decoded)
                cut = usable_cut(sound, span)
                known = self._manifest["recordings"].get((cut.recording_id,))
                is_new_cut = self._gone.holds(sound.audio_id) and not known
                is_theirs = self._gone.holds(cut.recording_id)
                if is_new_cut and not is_theirs and (row["speaker"],) in self._manifest["speakers"]:
                    _refuse_audio(row, SHARED_WITH_WITHDRAWN)
                    continue
                if is_theirs or is_new_cut:
                    self.withdrawn.add(row)
                    has_withdrawn = True
                    continue
                measures = {name: number_text(value) for name, value in measure(cut).items()}
            except BadAudio as error:
                if self._gone.holds(sound.audio_id):
                    self.withdrawn.add(row)
                else:
                    _refuse_audio(row, str(error))
                continue
            spans[row] = span
            times = {"start": span.start, "end": span.end}
            self.facts[row] = {
                "recording": cut.recording_id,
                "channel": span.channel,
                **{name: number_text(time) for name, time in times.items() if time is not None},
                "format": decoded.format,
                "rate": str(sound.sample_rate),
                "channels": str(decoded.channels),
                **{name: value for name, value in measures.items() if value},
            }
        if not spans:
            return None
        is_shared = has_withdrawn or self._gone.holds(sound.audio_id)
        kept = sound.only(spans.values()) if is_shared else sound
        for row in spans:
            self.facts[row]["audio"] = kept.audio_id
            if is_shared:
                row.values["file"] = ""  # its name may hold the withdrawn speaker's
            else:
                self.facts[row]["file_hash"] = file_hash
        return kept

    def _span(self, row: Row, decoded: Decoded) -> Span:
        sound = decoded.sound
        used = self._channels.get((sound.audio_id, row["speaker"]), set())
        asked = row["channel"] or self._channel or (min(used) if len(used) == 1 else None)
        start, end = float(row["start"] or 0), float(row["end"] or sound.seconds)
        if sound.seconds <= end <= sound.seconds + self._max_overshoot:
            end = float(number_text(sound.seconds))
        span = Span(choose_channel(decoded, asked), start, end)
        is_whole = span.frames(sound.sample_rate) == slice(0, len(sound.samples))
        return Span(span.channel) if is_whole else span

    def _stage(self, sound: Sound) -> None:
        relative = audio_path(sound.audio_id)
        if self._transaction is None or (self._root / relative).exists():
            return
        path = self._transaction.path(relative)
        if self.staged.setdefault(sound.audio_id, path) is path:
            try:
                write_audio(path, sound)
            except (PermissionError, FileNotFoundError) as error:  # ours, not the user's file
                raise OSError(f"Could not store audio: {error}") from None


def _decode(path: Path) -> Decoded:
    try:
        return decode(path)
    except MemoryError:
        raise BadAudio("it does not fit in this machine's memory. Split it.") from None


def _refuse_audio(row: Row, reason: str) -> None:
    named = reason if row.file == row["file"] else f'"{row["file"]}": {reason}'
    row.refuse(None if row.file == row["file"] else "file", named, "bad-audio")
