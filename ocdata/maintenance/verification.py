"""Checking every stored file against its hash, and mending audio from the originals."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ocdata.audio.decode import DECODED_SUFFIXES, decode
from ocdata.audio.sound import BadAudio, Span
from ocdata.audio.store import AUDIO_FILES, StoredRecording, audio_path, read_audio, write_audio
from ocdata.core.arguments import StrPath
from ocdata.core.digests import file_digest
from ocdata.core.errors import OcError, Refusal, listing
from ocdata.core.parallel import in_threads
from ocdata.core.progress import with_progress
from ocdata.datasets.dataset import Dataset, stored_recording
from ocdata.features.shards import open_shard
from ocdata.ingest.pattern import audio_files
from ocdata.manifest.folder import StudyFolder
from ocdata.storage.withdrawn import Withdrawn

RUN_HASHES = "hashes.json"
EDITED = "The channel or span of"


class Fault(NamedTuple):
    path: str
    problem: str
    remedy: str


@dataclass
class Verification:
    checked: int = 0
    mended: int = 0
    faults: list[Fault] = field(default_factory=list)


def verify(study: StudyFolder, mend_from: StrPath | None = None) -> Verification:
    """With `mend_from`, damaged audio is restored from the original files under that folder."""
    result = Verification()
    in_use, names = _recordings_by_audio(study, result)
    stored = sorted(in_use.keys() | {path.stem for path in study.root.glob(AUDIO_FILES)})
    checks = in_threads(lambda audio: _audio_problem(study.root, audio, in_use[audio]), stored)
    found = zip(stored, with_progress(checks, "Checking audio", len(stored)), strict=True)
    problems = {audio: problem for audio, problem in found if problem}
    for audio in [audio for audio, problem in problems.items() if problem.startswith(EDITED)]:
        remedy = "Put the row back as it was, and ingest the change with --replace."
        result.faults.append(Fault("manifests/recordings.csv", problems.pop(audio), remedy))
    if mend_from and problems:
        # A file that was shared with a withdrawn speaker has no name, and their part is erased.
        partial = [[r.span for r in in_use[audio]] for audio in problems if not names[audio]]
        for audio in _mend(study, Path(mend_from).expanduser(), set(problems), partial):
            del problems[audio]
            result.mended += 1
    for audio, problem in problems.items():
        original = listing(sorted(names[audio])) or "its original"
        remedy = (
            f"Restore it from a backup, or run oc verify --mend-from DIR with {original} in DIR."
        )
        result.faults.append(Fault(audio_path(audio), problem, remedy))
    result.checked += len(stored)
    result.faults += _rebuildable_faults(study.root, result)
    return result


def _mend(
    study: StudyFolder, originals: Path, damaged: set[str], partial: list[list[Span]]
) -> set[str]:
    mended: set[str] = set()
    with study.storage.writing() as transaction:
        withdrawn = Withdrawn.read(study.root)
        for path in audio_files(originals, DECODED_SUFFIXES):
            try:
                sound = decode(path).sound
            except BadAudio:
                continue
            for candidate in (
                map(sound.only, partial) if withdrawn.holds(sound.audio_id) else [sound]
            ):
                if candidate.audio_id in damaged - mended:
                    write_audio(transaction.path(audio_path(candidate.audio_id)), candidate)
                    mended.add(candidate.audio_id)
    return mended


def _recordings_by_audio(
    study: StudyFolder, result: Verification
) -> tuple[dict[str, set[StoredRecording]], dict[str, set[str]]]:
    manifests = []
    try:
        manifests.append(study.manifest())
    except Refusal as refusal:
        result.faults += [Fault(p.file, p.describe(), "Edit the file.") for p in refusal.problems]
    folders = [path.name for path in study.root.glob("datasets/*/") if any(path.glob("*.csv"))]
    for name in sorted({*study.dataset_names(), *folders}):
        try:
            manifests.append(Dataset.open(study, name, allow_revoked=True).manifest)
        except OcError as error:
            result.faults.append(Fault(f"datasets/{name}", str(error), "Restore the folder."))
    result.checked += 5 + 7 * len(folders)
    in_use: dict[str, set[StoredRecording]] = defaultdict(set)
    names: dict[str, set[str]] = defaultdict(set)
    for manifest in manifests:
        for row in manifest.rows("recordings"):
            in_use[row["audio"]].add(stored_recording(manifest, row))
            names[row["audio"]].update(filter(None, [row.get("original")]))
    return in_use, names


def _audio_problem(root: Path, audio: str, recordings: set[StoredRecording]) -> str:
    if not (root / audio_path(audio)).exists():
        return "It is missing."
    try:
        sound = read_audio(root / audio_path(audio))
    except BadAudio:
        return "It cannot be read."
    if sound.audio_id != audio:
        return "Its samples have changed."
    for recording in recordings:
        if sound.cut(recording.span).recording_id != recording.recording:
            return f"{EDITED} {recording.recording} does not name its samples."
    return ""


def _rebuildable_faults(root: Path, result: Verification) -> Iterator[Fault]:
    for path in sorted(root.glob("features/*/*.h5")):
        result.checked += 1
        if open_shard(path) is None:
            remedy = "oc features build computes its arrays again; oc features gc removes it."
            yield Fault(path.relative_to(root).as_posix(), "Its bytes have changed.", remedy)
    remedy = "Restore it from a backup, or delete the run's folder and train again."
    for listed in sorted(root.glob(f"runs/**/{RUN_HASHES}")):
        try:
            hashes = json.loads(listed.read_text(encoding="utf-8"))
        except ValueError:
            hashes = {RUN_HASHES: None}
        for name, digest in hashes.items():
            result.checked += 1
            path = listed.parent / name
            if not path.is_file() or file_digest(path) != digest:
                yield Fault(path.relative_to(root).as_posix(), "It is missing or changed.", remedy)
