"""A study's features/ folder: building what is missing, and finding what is there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ocdata.audio.store import StoredRecording
from ocdata.core.parallel import cores, in_processes
from ocdata.core.progress import notify, progress_step
from ocdata.features.feature import Feature
from ocdata.features.shards import Shard, open_shard
from ocdata.features.worker import Batch, Failure, run_batch
from ocdata.storage.transactions import Storage

# A batch is what a kill can cost, and what a worker holds in memory.
BATCH_SECONDS = (20, 400)
BATCHES_A_WORKER = 8
WORTH_STARTING_WORKERS_SECONDS = 400  # of audio; for less, starting them takes longer

Work = list[tuple[StoredRecording, list[Feature]]]


@dataclass
class Built:
    """What a build did for one feature."""

    computed: int = 0
    cached: int = 0
    damaged_shards: int = 0
    no_speech: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


class FeatureStore:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def folder(self, feature: Feature) -> Path:
        return self._storage.root / "features" / feature.key

    def index(self, feature: Feature) -> dict[str, Shard]:
        """The sound shard that holds each entry."""
        shards = filter(None, map(open_shard, sorted(self.folder(feature).glob("*.h5"))))
        return {entry: shard for shard in shards for entry in shard.entries}

    def build(
        self,
        recordings: Sequence[StoredRecording],
        features: Sequence[Feature],
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> dict[str, Built]:
        """Compute the arrays that are missing. One bad recording does not stop the rest."""
        distinct = list({feature.key: feature for feature in features}.values())
        built = {
            feature.key: Built(damaged_shards=self._drop_damaged(feature)) for feature in distinct
        }
        present = {feature.key: self.index(feature) for feature in distinct}
        work: Work = []
        for recording in sorted(recordings, key=lambda r: (r.audio, r.span.start or 0)):
            missing = [
                f
                for f in distinct
                if f.entry(recording.recording, recording.text) not in present[f.key]
            ]
            if missing:
                work.append((recording, missing))
        key_of = {feature.name: feature.key for feature in distinct}
        for failure in self._compute(work, distinct, jobs, scheduler) if work else ():
            built[key_of[failure.feature]].failed[failure.recording] = failure.reason
        for feature in distinct:
            report, index = built[feature.key], self.index(feature)
            for recording in recordings:
                entry = feature.entry(recording.recording, recording.text)
                report.cached += entry in present[feature.key]
                report.computed += entry in index and entry not in present[feature.key]
                if entry in index and not index[entry].entries[entry]:
                    report.no_speech.append(recording.recording)
        return {feature.name: built[feature.key] for feature in features}

    def _drop_damaged(self, feature: Feature) -> int:
        damaged = [path for path in self.folder(feature).glob("*.h5") if open_shard(path) is None]
        for path in damaged:
            notify(
                f"The shard {path.name} of {feature.name} is damaged. Its arrays are built again."
            )
            path.unlink(missing_ok=True)
        return len(damaged)

    def _compute(
        self, work: Work, features: Sequence[Feature], jobs: int | None, scheduler: str | None
    ) -> Iterator[Failure]:
        seconds = sum(recording.seconds for recording, _ in work)
        is_heavy = any(feature.extractor.extra for feature in features)
        is_small = seconds < WORTH_STARTING_WORKERS_SECONDS / (10 if is_heavy else 1)
        caps = filter(None, (feature.extractor.most_workers() for feature in features))
        workers = jobs or (1 if is_small else min([cores(), *caps]))
        size = min(max(seconds / workers / BATCHES_A_WORKER, BATCH_SECONDS[0]), BATCH_SECONDS[1])
        # Workers write to the job's own folder: an orphaned one can then add nothing to the store.
        with self._storage.job() as scratch, progress_step("Building features", seconds) as advance:
            batches = [Batch(self._storage.root, scratch, part) for part in _batched(work, size)]
            for outcome in in_processes(run_batch, batches, workers, scheduler):
                for shard in outcome.shards:
                    folder = self._storage.root / "features" / shard.parent.name
                    folder.mkdir(parents=True, exist_ok=True)
                    shard.replace(folder / shard.name)
                advance(outcome.seconds)
                yield from outcome.failures


def _batched(work: Work, seconds: float) -> Iterator[Work]:
    batch: Work = []
    total = 0.0
    for recording, features in work:
        batch.append((recording, features))
        total += recording.seconds
        if total >= seconds:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch
