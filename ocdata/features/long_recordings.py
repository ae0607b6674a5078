"""Features of a recording that is too long to hold in memory, with the values of `compute`."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.core.long_arrays import LazyArray, LongArray, gathered
from ocdata.features.extractor import FrameExtractor, UnusableRecording
from ocdata.features.feature import Feature, Rows
from ocdata.features.pooling import FRAMES_A_BLOCK, mean_and_sd, with_deltas

DELTA_CONTEXT = 2  # frames on each side, for each order


@dataclass(frozen=True)
class BlockExtractor(FrameExtractor):
    """Gives its frames a block at a time, so that its memory does not grow with a recording."""

    @abstractmethod
    def frame_count(self, samples: int, sample_rate: int) -> int:
        """The number of frames in so many samples."""

    @abstractmethod
    def frame_blocks(self, samples: LongArray, sample_rate: int) -> Iterator[Float32]:
        """At least one block of frames, which may be empty."""

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        return np.concatenate(list(self.frame_blocks(samples, sample_rate)))


class LongRows(NamedTuple):
    """As `Rows`, with arrays that need not be in memory."""

    values: LongArray
    seconds: LongArray
    chunk: LongArray


def compute_rows(feature: Feature, samples: LongArray, text: str | None) -> Rows | LongRows:
    """Any other extractor is given a chunk, or the whole recording, in memory."""
    extractor, steps = feature.extractor, feature.preprocessing
    is_long = isinstance(samples, LazyArray) and not steps.chunk_seconds
    if not is_long or not isinstance(extractor, BlockExtractor):
        return feature.compute(samples, text)  # type: ignore[arg-type]

    samples = steps.normalised(samples)
    first, step = extractor.timing(steps.rate)
    times = first + step * np.arange(extractor.frame_count(len(samples), steps.rate))
    frames: Iterator[Float32] = map(_finite, extractor.frame_blocks(samples, steps.rate))
    if steps.deltas:
        frames = _with_deltas(gathered(frames), steps.deltas)
    if steps.vad != "off":
        kept = steps.wanted(samples, times)
        frames, times = _only(frames, kept), times[kept]
    if not len(times):
        return Rows(np.empty((0, feature.width), np.float32), times, np.empty(0, np.int32))
    if steps.pool:
        return Rows(mean_and_sd(frames)[np.newaxis], np.zeros(1), np.zeros(1, np.int32))
    return LongRows(gathered(frames), times, np.zeros(len(times), np.int32))


def _finite(frames: Float32) -> Float32:
    if not np.isfinite(frames).all():
        raise UnusableRecording("it gives values that are not finite. Exclude it.")
    return frames


def _with_deltas(frames: LongArray, order: int) -> Iterator[Float32]:
    for first in range(0, len(frames), FRAMES_A_BLOCK):
        start = max(first - DELTA_CONTEXT * order, 0)
        block = with_deltas(frames[start : first + FRAMES_A_BLOCK + DELTA_CONTEXT * order], order)
        yield block[first - start :][:FRAMES_A_BLOCK]


def _only(blocks: Iterable[Float32], kept: Array) -> Iterator[Float32]:
    first = 0
    for block in blocks:
        yield block[kept[first : first + len(block)]]
        first += len(block)
