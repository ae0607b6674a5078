"""Changing the sampling rate of a mono signal of any length."""

from collections.abc import Iterator

import numpy as np
import soxr

from ocdata.core.arrays import Float32
from ocdata.core.long_arrays import LongArray, blocks


def resampled_blocks(
    signal: LongArray, sample_rate: int, new_sample_rate: int, quality: str = "HQ"
) -> Iterator[Float32]:
    """Together, the same samples as soxr gives for the whole signal at once."""
    stream = soxr.ResampleStream(sample_rate, new_sample_rate, 1, quality=quality)
    yield from map(stream.resample_chunk, blocks(signal))
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)
