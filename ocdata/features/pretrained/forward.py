"""One pass of a recording through a speech encoder, kept for every feature that needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from ocdata.core.arrays import Array, Float32
from ocdata.features.pretrained.encoders import Encoder
from ocdata.features.pretrained.networks import device, identity, quietly
from ocdata.features.pretrained.speech_frames import speech_frames

WINDOWS_A_BATCH = {"cpu": 1, "cuda": 8, "mps": 2}  # one window already keeps a core busy
PROJECTED_WIDTH = 128
STATISTICS = ("mean", "sd", "delta-rms")


@dataclass
class Moments:
    """Running sums over frames, so that a long recording's layers need not be kept."""

    frames: int
    sums: Array  # (layer, unit)
    squares: Array
    squared_deltas: Array  # of each frame's difference from the one before

    @classmethod
    def empty(cls, encoder: Encoder) -> "Moments":
        return cls(0, *np.zeros((3, encoder.layers, encoder.width)))

    def add(self, layers: list[Float32], frames: Array) -> None:
        """Count some frames of a window, given by their numbers in it."""
        self.frames += len(frames)
        for number, layer in enumerate(layers):
            values = layer[frames]
            deltas = values - layer[np.maximum(frames - 1, 0)]
            self.sums[number] += values.sum(axis=0, dtype=np.float64)
            self.squares[number] += np.einsum("tu,tu->u", values, values, dtype=np.float64)
            self.squared_deltas[number] += np.einsum("tu,tu->u", deltas, deltas)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.frames + other.frames,
            self.sums + other.sums,
            self.squares + other.squares,
            self.squared_deltas + other.squared_deltas,
        )

    def statistics(self) -> tuple[Array, Array, Array]:
        """In the order of `STATISTICS`."""
        mean = self.sums / self.frames
        sd = np.sqrt(np.maximum(self.squares / self.frames - mean**2, 0))
        return mean, sd, np.sqrt(self.squared_deltas / self.frames)


@dataclass(frozen=True)
class Pass:
    speech: Moments
    pauses: Moments
    middle: Float32  # (frame, PROJECTED_WIDTH): the middle layer
    posteriors: Float32  # (frame, symbol), with the blank; no columns without a CTC head


class Window(NamedTuple):
    samples: slice
    kept: slice  # of its own frames
    frames: slice  # the same frames, counted in the recording


_latest: dict[Path, tuple[object, Pass]] = {}


def forward(encoder: Encoder, samples: Float32, seconds: float, context_seconds: float) -> Pass:
    """For samples at the encoder's rate that fill at least one frame."""
    samples = np.ascontiguousarray(samples)
    asked = identity(encoder.folder), seconds, context_seconds, xxhash.xxh3_128_digest(samples.data)
    answered, result = _latest.get(encoder.folder, (None, None))
    if result is None or answered != asked:
        with quietly():
            plan = list(windows(encoder, len(samples), seconds, context_seconds))
            result = _run(encoder, samples, plan)
        _latest[encoder.folder] = asked, result
    return result


def windows(
    encoder: Encoder, samples: int, seconds: float, context_seconds: float
) -> Iterator[Window]:
    """Overlapping windows that keep each frame once. Being equally long, they need no padding."""
    frames = encoder.frames(samples)
    max_frames = round(seconds * encoder.sample_rate / encoder.hop)
    if frames <= max_frames:
        yield Window(slice(0, samples), slice(0, frames), slice(0, frames))
        return
    context = round(context_seconds * encoder.sample_rate / encoder.hop)
    count = ceil(frames / (max_frames - 2 * context))
    length = ceil(frames / count) + 2 * context
    for number in range(count):
        start, stop = frames * number // count, frames * (number + 1) // count
        first = min(max(start - context, 0), frames - length)
        covered = slice(first * encoder.hop, (first + length - 1) * encoder.hop + encoder.span)
        yield Window(covered, slice(start - first, stop - first), slice(start, stop))


def _run(encoder: Encoder, samples: Float32, plan: list[Window]) -> Pass:
    is_speech = speech_frames(
        samples, encoder.sample_rate, encoder.hop, encoder.frames(len(samples))
    )
    speech, pauses = Moments.empty(encoder), Moments.empty(encoder)
    middle, posteriors = [], []
    size = WINDOWS_A_BATCH[device()]
    for first in range(0, len(plan), size):
        batch = plan[first : first + size]
        layers, logits = encoder.run([samples[window.samples] for window in batch])
        for row, window in enumerate(batch):
            values = [layer[row].cpu().numpy() for layer in layers]
            kept = np.arange(window.kept.start, window.kept.stop)
            speech.add(values, kept[is_speech[window.frames]])
            pauses.add(values, kept[~is_speech[window.frames]])
            halfway = layers[encoder.layers // 2][row, window.kept]
            middle.append((halfway @ halfway.new_tensor(_projection(encoder.width))).cpu().numpy())
            symbols = halfway[:, :0] if logits is None else logits[row, window.kept].softmax(dim=-1)
            posteriors.append(symbols.cpu().numpy())
    return Pass(speech, pauses, np.concatenate(middle), np.concatenate(posteriors))


@cache
def _projection(width: int) -> Float32:
    """Fixed random signs, which keep angles. RandomState's numbers are the same in every numpy."""
    signs = np.random.RandomState(0).choice([-1, 1], (width, PROJECTED_WIDTH))
    return np.asarray(signs / np.sqrt(PROJECTED_WIDTH), np.float32)
