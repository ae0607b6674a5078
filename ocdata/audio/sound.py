"""Decoded samples in one canonical form, so that their digest does not depend on the file."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from ocdata.core.arrays import Array, Float32
from ocdata.core.errors import OcError

MIX = "mix"
FULL_SCALE = {"int16": 2.0**15, "int32": 2.0**31, "float32": 1.0, "float64": 1.0}
BLOCK_FRAMES = 1 << 16


class BadAudio(OcError):
    """A file or a span that cannot be a recording. The message says why, and what to do."""


@dataclass(frozen=True)
class Span:
    """The part of a file that is one recording. Without times it is the whole file."""

    channel: str
    start: float | None = None
    end: float | None = None

    def frames(self, sample_rate: int) -> slice:
        last = None if self.end is None else round(self.end * sample_rate)
        return slice(round((self.start or 0) * sample_rate), last)


@dataclass(frozen=True)
class Sound:
    samples: Array  # (frame, channel)
    sample_rate: int

    @classmethod
    def canonical(cls, samples: Array, sample_rate: int) -> "Sound":
        """The narrowest type that loses nothing, with identical channels kept once."""
        if samples.shape[1] > 1 and _channels_are_identical(samples):
            samples = samples[:, :1]
        return cls(np.ascontiguousarray(_narrowest(samples)), sample_rate)

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    @cached_property
    def digest(self) -> str:
        digest = xxhash.xxh3_128(
            f"{self.sample_rate} {self.samples.shape} {self.samples.dtype}".encode()
        )
        digest.update(self.samples.reshape(-1).view(np.uint8).data)
        return digest.hexdigest()

    @property
    def audio_id(self) -> str:
        # The letter keeps spreadsheets from reading a digest as a number.
        return f"a{self.digest}"

    @property
    def recording_id(self) -> str:
        return f"r{self.digest[:16]}"

    def cut(self, span: Span) -> "Sound":
        """The span's own samples. They alone identify a recording, wherever it was cut from."""
        samples = self.samples[span.frames(self.sample_rate)][:, self._columns(span)]
        whole = samples.shape == self.samples.shape
        return self if whole else Sound.canonical(samples, self.sample_rate)

    def only(self, spans: Iterable[Span]) -> "Sound":
        """This sound with everything but the given spans erased."""
        kept = np.zeros_like(self.samples)
        for span in spans:
            part = span.frames(self.sample_rate), self._columns(span)
            kept[part] = self.samples[part]
        return Sound.canonical(kept, self.sample_rate)

    def mono(self) -> Float32:
        """The mean of the channels, with full scale at 1."""
        first, *others = self.samples.T
        total: Float32 = first.astype(np.float32)
        for channel in others:
            np.add(total, channel, out=total, dtype=np.float32)
        total *= np.float32(1 / FULL_SCALE[self.samples.dtype.name] / self.samples.shape[1])
        return total

    def _columns(self, span: Span) -> slice:
        if span.channel == MIX or self.samples.shape[1] == 1:
            return slice(None)
        return slice(int(span.channel) - 1, int(span.channel))


def _channels_are_identical(samples: Array) -> bool:
    others = range(1, samples.shape[1])
    return all(
        (block[:, 0] == block[:, other]).all() for block in _blocks(samples) for other in others
    )


def _narrowest(samples: Array) -> Array:
    for kind, scale in FULL_SCALE.items():
        if samples.dtype == kind:
            break
        factor = scale / FULL_SCALE[samples.dtype.name]
        narrow = np.empty(samples.shape, kind)
        for block, target in zip(_blocks(samples), _blocks(narrow), strict=True):
            scaled = block * np.float64(factor)
            with np.errstate(invalid="ignore", over="ignore"):
                target[:] = scaled
            if not (target == scaled).all():
                break
        else:
            return narrow
    return samples


def _blocks(samples: Array) -> list[Array]:
    return np.split(samples, range(BLOCK_FRAMES, len(samples), BLOCK_FRAMES))
