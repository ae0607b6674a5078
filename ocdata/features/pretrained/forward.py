"""One pass of a recording through a speech encoder, kept for every feature that needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from ocdata.core.arrays import Array, Float32
from ocdata.features.pretrained.encoders import Encoder
from ocdata.features.pretrained.networks import device, identity, quietly

WINDOWS_A_BATCH = {"cpu": 1, "cuda": 8, "mps": 2}  # one window already keeps a core busy
PROJECTED_WIDTH = 128


@dataclass(frozen=True)
class Pass:
    mean: Array  # (layer, unit)
    sd: Array
    middle: Float32  # (frame, PROJECTED_WIDTH): the middle layer
    posteriors: Float32  # (frame, symbol), with the blank; no columns without a CTC head


class Window(NamedTuple):
    samples: slice
    kept: slice  # of its own frames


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
    frames, most = encoder.frames(samples), round(seconds * encoder.sample_rate / encoder.hop)
    if frames <= most:
        yield Window(slice(0, samples), slice(0, frames))
        return
    context = round(context_seconds * encoder.sample_rate / encoder.hop)
    count = -(-frames // (most - 2 * context))
    length = -(-frames // count) + 2 * context
    for number in range(count):
        start, stop = frames * number // count, frames * (number + 1) // count
        first = min(max(start - context, 0), frames - length)
        covered = slice(first * encoder.hop, (first + length - 1) * encoder.hop + encoder.span)
        yield Window(covered, slice(start - first, stop - first))


def _run(encoder: Encoder, samples: Float32, plan: list[Window]) -> Pass:
    total, squares = np.zeros((2, encoder.layers, encoder.width))
    middle, posteriors = [], []
    size = WINDOWS_A_BATCH[device()]
    for batch in (plan[first : first + size] for first in range(0, len(plan), size)):
        layers, logits = encoder.run([samples[window.samples] for window in batch])
        for row, (_, kept) in enumerate(batch):
            for number, layer in enumerate(layers):
                frames = layer[row, kept].cpu().numpy()
                total[number] += frames.sum(axis=0, dtype=np.float64)
                squares[number] += np.einsum("tu,tu->u", frames, frames, dtype=np.float64)
            halfway = layers[encoder.layers // 2][row, kept]
            middle.append((halfway @ halfway.new_tensor(_projection(encoder.width))).cpu().numpy())
            symbols = halfway[:, :0] if logits is None else logits[row, kept].softmax(dim=-1)
            posteriors.append(symbols.cpu().numpy())
    count = encoder.frames(len(samples))
    mean = total / count
    sd = np.sqrt(np.maximum(squares / count - mean**2, 0))
    return Pass(mean, sd, np.concatenate(middle), np.concatenate(posteriors))


@cache
def _projection(width: int) -> Float32:
    """Fixed random signs, which keep angles. RandomState's numbers are the same in every numpy."""
    signs = np.random.RandomState(0).choice([-1, 1], (width, PROJECTED_WIDTH))
    return np.asarray(signs / np.sqrt(PROJECTED_WIDTH), np.float32)
