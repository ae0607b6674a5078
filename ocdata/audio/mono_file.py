"""A user's file as one mono signal at a chosen sampling rate, without storing it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ocdata.audio.channels import choose_channel, usable_cut
from ocdata.audio.decode import decode
from ocdata.audio.resampling import resampled_blocks
from ocdata.audio.sound import Span
from ocdata.core.arrays import Float32
from ocdata.core.long_arrays import gathered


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
    samples = gathered(resampled_blocks(sound.signal(), sound.sample_rate, sample_rate))
    return MonoFile(np.asarray(samples), chosen, sound.seconds)
