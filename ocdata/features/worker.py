"""One batch of a build. It runs in worker processes, so it imports no more than it needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from ocdata.audio.sound import BadAudio
from ocdata.audio.store import StoredRecording
from ocdata.core.errors import OcError
from ocdata.features.extractor import UnusableRecording
from ocdata.features.feature import Feature, Rows
from ocdata.features.preprocessing import resample
from ocdata.features.shards import About, write_shard


class Failure(NamedTuple):
    feature: str
    recording: str
    reason: str


@dataclass(frozen=True)
class Batch:
    root: Path
    scratch: Path
    work: Sequence[tuple[StoredRecording, Sequence[Feature]]]


@dataclass
class Outcome:
    seconds: float
    shards: list[Path] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def run_batch(batch: Batch) -> Outcome:
    """One BLAS thread, so that the last bits do not depend on where a batch ran."""
    with threadpool_limits(1, "blas"):
        return _run_batch(batch)


def _run_batch(batch: Batch) -> Outcome:
    """Decode each recording once for all its features, and write one shard a feature."""
    if not batch.scratch.is_dir():
        raise OcError(f"A worker cannot see {batch.root}. It needs the study at the same path.")
    outcome = Outcome(sum(recording.seconds for recording, _ in batch.work))
    arrays: dict[Feature, dict[str, Rows]] = defaultdict(dict)
    for recording, features in batch.work:
        try:
            sound = recording.read(batch.root)
        except BadAudio as error:
            outcome.failures += [Failure(f.name, recording.recording, str(error)) for f in features]
            continue
        mono, rates = sound.mono(), {feature.preprocessing.rate for feature in features}
        at_rate = {
            sample_rate: resample(mono, sound.sample_rate, sample_rate) for sample_rate in rates
        }
        del sound, mono
        for feature in features:
            try:
                rows = feature.compute(at_rate[feature.preprocessing.rate], recording.text)
            except UnusableRecording as error:
                outcome.failures.append(Failure(feature.name, recording.recording, str(error)))
            except (OcError, OSError, MemoryError):
                raise
            except Exception as error:  # a fault in an extractor must not cost the others' work
                reason = f"the extractor failed ({type(error).__name__}: {error})."
                outcome.failures.append(Failure(feature.name, recording.recording, reason))
            else:
                arrays[feature][feature.entry(recording.recording, recording.text)] = rows
    for feature, entries in arrays.items():
        outcome.shards.append(write_shard(batch.scratch / feature.key, _about(feature), entries))
    return outcome


def _about(feature: Feature) -> About:
    libraries = ("oc", "numpy", "scipy", "soxr", *feature.extractor.libraries)
    versions: dict[str, Any] = {name: _version(name) for name in libraries}
    return About(feature.name, feature.definition, versions, feature.columns())


_version = cache(version)
