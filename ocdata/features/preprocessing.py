"""What happens to a recording around an extractor. Every setting enters the cache key."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import soxr

from ocdata.core.arrays import Array, Float32
from ocdata.features.vad import FIRST_FRAME_SECONDS, STEP_SECONDS, energy_vad

PEAK_DBFS = -0.1
RMS_DBFS = -26.0


@dataclass(frozen=True)
class Preprocessing:
    """The steps, in the order in which they apply."""

    version: ClassVar[int] = 1

    rate: int = 16000
    normalise: Literal["off", "peak", "rms"] = "off"
    chunk_seconds: float | None = None
    pad: Literal["off", "zero", "reflect"] = "off"  # fills a recording shorter than one chunk
    deltas: Literal[0, 1, 2] = 0
    vad: Literal["off", "speech", "pauses"] = "off"
    pool: bool = False  # replaces each chunk's frames by their mean and SD

    def __post_init__(self) -> None:
        if not 4000 <= self.rate <= 192000:
            raise ValueError(f"rate is {self.rate}. Use 4000 to 192000 Hz.")
        if self.chunk_seconds is not None and not 0.1 <= self.chunk_seconds <= 600:
            raise ValueError(f"chunk_seconds is {self.chunk_seconds}. Use 0.1 to 600.")
        if self.pad != "off" and self.chunk_seconds is None:
            raise ValueError("pad fills a chunk, so it needs chunk_seconds.")

    def normalised(self, samples: Float32) -> Float32:
        if self.normalise == "off":
            return samples
        if self.normalise == "peak":
            level, target_db = float(np.abs(samples).max()), PEAK_DBFS
        else:
            level, target_db = float(np.square(samples).mean(dtype=np.float64)) ** 0.5, RMS_DBFS
        return samples * np.float32(10 ** (target_db / 20) / level) if level else samples

    def chunks(self, samples: Float32) -> Iterator[tuple[int, Float32]]:
        """Each chunk with its first sample. The last one overlaps, so that no sound is dropped."""
        length = self._chunk_length or len(samples)
        for start in range(0, len(samples), length):
            first = max(0, min(start, len(samples) - length))
            yield first, samples[first : first + length]

    def padded(self, chunk: Float32) -> Float32:
        missing = self._chunk_length - len(chunk)
        if self.pad == "off" or missing <= 0:
            return chunk
        if self.pad == "zero":
            return np.pad(chunk, (0, missing))
        return np.pad(chunk, (0, missing), mode="reflect")

    def wanted(self, chunk: Float32, seconds: Array) -> Array:
        """Whether VAD keeps each of these moments of the chunk."""
        speech = energy_vad(chunk, self.rate)
        if not len(speech):
            return np.zeros(len(seconds), bool)
        nearest = np.rint((seconds - FIRST_FRAME_SECONDS) / STEP_SECONDS).astype(int)
        kept: Array = speech[nearest.clip(0, len(speech) - 1)] == (self.vad == "speech")
        return kept

    @property
    def _chunk_length(self) -> int:
        return round((self.chunk_seconds or 0) * self.rate)


def resample(samples: Float32, sample_rate: int, new_sample_rate: int) -> Float32:
    """Resample as librosa does, to the same length: one sample more or less shifts padding."""
    if sample_rate == new_sample_rate:
        return samples
    length = int(np.ceil(len(samples) * (float(new_sample_rate) / sample_rate)))
    resampled: Float32 = soxr.resample(samples, sample_rate, new_sample_rate, quality="HQ")[:length]
    return np.pad(resampled, (0, length - len(resampled))) if len(resampled) < length else resampled
