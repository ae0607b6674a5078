"""Which channel of a file is the recording."""

import re

import numpy as np

from ocdata.audio.decode import Decoded
from ocdata.audio.sound import MIX, BadAudio, Sound, Span
from ocdata.core.errors import UsageError

SAME_SOUND_CORRELATION = 0.8
COMPARED_FRAMES = 10_000
MIN_SECONDS = 0.1


def choose_channel(decoded: Decoded, asked: str | None) -> str:
    """Channels are averaged unasked only if they carry the same sound."""
    samples = decoded.sound.samples
    if asked and asked != MIX and 1 < decoded.channels < int(asked):
        raise BadAudio(f"it has no channel {asked}. Choose from 1 to {decoded.channels}.")
    if samples.shape[1] == 1:
        return "1"
    if asked:
        return asked
    sample = samples[:: max(1, len(samples) // COMPARED_FRAMES) | 1].T.astype(float, order="C")
    live = [n for n, part in enumerate(sample) if np.ptp(part) or np.ptp(samples[:, n] * 1.0)]
    if len(live) == 1:
        return str(live[0] + 1)
    if not live:
        return MIX
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.corrcoef(sample[live]).min()
    if correlation >= SAME_SOUND_CORRELATION:
        return MIX
    raise BadAudio(
        f"its channels carry different signals (correlation {correlation:.2f}), such as a "
        "microphone and an electroglottograph, or an inverted copy. Choose one with `channel`, "
        'or average them with `channel="mix"`.'
    )


def usable_cut(sound: Sound, span: Span) -> Sound:
    """The span's samples, if they can be a recording."""
    start, end = span.start or 0, sound.seconds if span.end is None else span.end
    if not start < end or round(end * sound.sample_rate) > len(sound.samples):
        raise BadAudio(
            f"{start:g} to {end:g} s is not a stretch of this file, which lasts "
            f"{sound.seconds:.3f} s. Give start and end in seconds."
        )
    cut = sound.cut(span)
    if cut.seconds < MIN_SECONDS:
        raise BadAudio(
            f"it lasts {cut.seconds * 1000:.0f} ms, and a recording needs "
            f"{MIN_SECONDS * 1000:.0f} ms. Leave it out."
        )
    return cut


def channel_option(asked: int | str | None) -> str | None:
    channel = "" if asked is None else str(asked).lower()
    if channel and not re.fullmatch(r"mix|[1-9]\d?", channel):
        raise UsageError(f'`channel` is "{channel}". Use a number from 1, or mix.')
    return channel or None
