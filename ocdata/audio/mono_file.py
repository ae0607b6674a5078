"""A user's file as one mono signal at a chosen sampling rate, without storing it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from ocdata.audio.channels import choose_channel, usable_cut
from ocdata.audio.decode import decode
from ocdata.audio.sound import BLOCK_FRAMES, Sound, Span
from ocdata.core.arrays import Float32


@dataclass(frozen=True)
class MonoFile:
    samples: Float32
    channel: str  # as ingest would choose it: a number from 1, or "mix"
    seconds: float  # exact, from the file's own samples


def decode_mono(path: Path, channel: str | None, sample_rate: int) -> MonoFile:
    """Decode a file with the checks of an ingest, and by its rule for `channel`."""
    decoded = decode(path)
    chosen = choose_channel(decoded, channel)
    sound = usable_cut(decoded.sound, Span(chosen))
    stream = soxr.ResampleStream(sound.sample_rate, sample_rate, 1)
    parts = []
    for first in range(0, len(sound.samples), BLOCK_FRAMES):
        block = Sound(sound.samples[first : first + BLOCK_FRAMES], sound.sample_rate).mono()
        parts.append(stream.resample_chunk(block, first + BLOCK_FRAMES >= len(sound.samples)))
    return MonoFile(np.concatenate(parts), chosen, sound.seconds)
