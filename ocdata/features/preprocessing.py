"""What happens to a recording around an extractor. Every setting enters the cache key."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar, cast

import numpy as np
import soxr

from ocdata.audio.resampling import resampled_blocks
from ocdata.core.arrays import Array, Float32
from ocdata.core.long_arrays import (
    LazyArray,
    LongArray,
    extremes,
    gathered,
    long_array,
    mapped,
    mean,
    zero_padded,
)
from ocdata.features.vad import FIRST_FRAME_SECONDS, STEP_SECONDS, energy_vad

PEAK_DBFS = -0.1
RMS_DBFS = -26.0

Signal = TypeVar("Signal", bound=LongArray)


@dataclass(frozen=True)
class Preprocessing:
    """What happens to a recording around an extractor, in the order in which the steps apply.

    Args:
        rate: The sampling rate in Hz that the extractor is given.
        normalise: "peak" scales to -0.1 dBFS. "rms" removes any DC offset, and scales to -26 dBFS.
        chunk_seconds: The length of the chunks that a recording is cut into. None keeps it whole.
        pad: How a recording that is shorter than one chunk is filled.
        deltas: How many orders of deltas are added to the frames.
        vad: Which frames Kaldi's energy VAD keeps.
        pool: Whether each chunk's frames are replaced by their mean and SD.

    Raises:
        ValueError: If a setting is out of range.
    """

    rate: int = 16000
    normalise: Literal["off", "peak", "rms"] = "off"
    chunk_seconds: float | None = None
    pad: Literal["off", "zero", "reflect"] = "off"
    deltas: Literal[0, 1, 2] = 0
    vad: Literal["off", "speech", "pauses"] = "off"
    pool: bool = False

    def __post_init__(self) -> None:
        if not 4000 <= self.rate <= 192000:
            raise ValueError(f"rate is {self.rate}. Use 4000 to 192000 Hz.")
        if self.chunk_seconds is not None and not 0.1 <= self.chunk_seconds <= 600:
            raise ValueError(f"chunk_seconds is {self.chunk_seconds}. Use 0.1 to 600.")
        if self.pad != "off" and self.chunk_seconds is None:
            raise ValueError("pad fills a chunk, so it needs chunk_seconds.")

    @property
    def version(self) -> int:
        """Enters the cache key. It rises only for the settings whose values have changed."""
        return 2 if self.normalise == "rms" else 1

    def normalised(self, samples: LongArray) -> LongArray:
        """Bring a whole recording to the level that `normalise` asks for.

        Args:
            samples: Mono samples.

        Returns:
            The scaled samples. Digital silence stays as it is.
        """
        if self.normalise == "off":
            return samples
        if self.normalise == "peak":
            level, target_db = float(np.abs(extremes(samples)).max()), PEAK_DBFS
        else:
            samples = without_offset(samples)
            level, target_db = mean(mapped(samples, np.square), np.float64) ** 0.5, RMS_DBFS
        if not level:
            return samples
        gain = np.float32(10 ** (target_db / 20) / level)
        return mapped(samples, lambda block: block * gain)

    def chunks(self, samples: LongArray) -> Iterator[tuple[int, Float32]]:
        """Cut a recording into chunks. The last one overlaps, so that no sound is dropped.

        Args:
            samples: Mono samples.

        Yields:
            The index of each chunk's first sample, and the chunk.
        """
        length = self._chunk_length or len(samples)
        for start in range(0, len(samples), length):
            first = max(0, min(start, len(samples) - length))
            yield first, samples[first : first + length]

    def padded(self, chunk: Float32) -> Float32:
        """Fill a chunk as `pad` asks.

        Args:
            chunk: Mono samples.

        Returns:
            The chunk, at its full length unless `pad` is "off".
        """
        missing = self._chunk_length - len(chunk)
        if self.pad == "off" or missing <= 0:
            return chunk
        if self.pad == "zero":
            return np.pad(chunk, (0, missing))
        return np.pad(chunk, (0, missing), mode="reflect")

    def wanted(self, chunk: LongArray, seconds: Array) -> Array:
        """Apply `vad` to a chunk.

        Args:
            chunk: Mono samples.
            seconds: Moments in the chunk.

        Returns:
            Whether each moment is kept.
        """
        speech = energy_vad(chunk, self.rate)
        if not len(speech):
            return np.zeros(len(seconds), bool)
        nearest = np.rint((seconds - FIRST_FRAME_SECONDS) / STEP_SECONDS).astype(int)
        kept: Array = speech[nearest.clip(0, len(speech) - 1)] == (self.vad == "speech")
        return kept

    @property
    def _chunk_length(self) -> int:
        return round((self.chunk_seconds or 0) * self.rate)


def without_offset(samples: Signal) -> Signal:
    """The samples less their mean. A sound card's DC offset is no sound."""
    if not len(samples):
        return samples
    offset = np.float32(mean(samples, np.float64))
    return cast(Signal, mapped(samples, lambda block: block - offset))


def resample(samples: Float32, sample_rate: int, new_sample_rate: int) -> Float32:
    """Resample as librosa does, to the same length: one sample more or less shifts padding."""
    if sample_rate == new_sample_rate:
        return samples
    length = _resampled_length(len(samples), sample_rate, new_sample_rate)
    resampled: Float32 = soxr.resample(samples, sample_rate, new_sample_rate, quality="HQ")[:length]
    if len(resampled) < length:
        return np.pad(resampled, (0, length - len(resampled)))
    return resampled


def resample_long(samples: LongArray, sample_rate: int, new_sample_rate: int) -> LongArray:
    """As `resample`, for a signal that need not be in memory."""
    if not isinstance(samples, LazyArray):
        return resample(samples, sample_rate, new_sample_rate)
    if sample_rate == new_sample_rate:
        return samples
    resampled = gathered(resampled_blocks(samples, sample_rate, new_sample_rate))
    length = _resampled_length(len(samples), sample_rate, new_sample_rate)
    return long_array((length,), np.float32, partial(zero_padded, resampled))


def _resampled_length(length: int, sample_rate: int, new_sample_rate: int) -> int:
    return int(np.ceil(length * (float(new_sample_rate) / sample_rate)))
