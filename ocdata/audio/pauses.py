"""The level of each frame, and clear pauses: well under the speech, and longer than a closure."""

import numpy as np

from ocdata.core.arrays import Array, true_runs
from ocdata.core.long_arrays import (
    LongArray,
    long_array,
)

FRAME_SECONDS = 0.02
UNDER_SPEECH_DB = 20.0
ABOVE_FLOOR_DB = 6.0
MIN_PAUSE_FRAMES = 8
SILENT_DB = -120.0
BLOCK_FRAMES = 256

Tracks = tuple[Array, Array]  # the levels of the frames, as they are and after pre-emphasis


def frame_length(sample_rate: int) -> int:
    return round(FRAME_SECONDS * sample_rate)


def frame_levels(mono: LongArray, sample_rate: int) -> Array:
    """The level of each frame in dBFS, without its offset. Digital silence has SILENT_DB."""
    length = frame_length(sample_rate)
    weights = np.full(length, 1 / length, mono.dtype)
    power = np.empty(len(mono) // length)
    for first in range(0, len(power), BLOCK_FRAMES):
        stop = min(first + BLOCK_FRAMES, len(power))
        block = mono[first * length : stop * length].reshape(-1, length)
        centred = block - np.vecdot(block, weights)[:, np.newaxis]
        power[first:stop] = np.vecdot(centred, centred) / length
    levels: Array = 10 * np.log10(np.maximum(power, 10 ** (SILENT_DB / 10)))
    return levels


def emphasised_levels(mono: LongArray, sample_rate: int) -> Array:
    """The frames' levels after pre-emphasis, which weakens rumble and shows up fricatives."""

    def differences(start: int, stop: int) -> Array:
        previous = max(start - 1, 0)
        return np.diff(mono[start:stop], prepend=mono[previous : previous + 1])

    return frame_levels(long_array(mono.shape, mono.dtype, differences), sample_rate)


def by_loudness(tracks: Tracks, audible: Array) -> Array:
    """The audible frames, quietest first. Under rumble, only pre-emphasis shows the voice."""
    frames = np.flatnonzero(audible)
    loudness = np.sum([smoothed(track, 3) for track in tracks], axis=0)
    return frames[np.argsort(loudness[frames])]


def mean_level(levels: Array) -> float:
    """The mean power of these frames, in dBFS."""
    return float(10 * np.log10(np.mean(10 ** (levels / 10))))


def speech_level(levels: Array) -> float:
    """The mean power of the frames near the loud ones, in dBFS."""
    loud = np.sort(levels)[int(0.95 * len(levels))]
    return mean_level(levels[levels >= loud - UNDER_SPEECH_DB])


def pause_frames(levels: Array) -> Array:
    """Whether each frame lies in a clear pause. noise.py also finds those of a noisy room."""
    quiet = levels < speech_level(levels) - UNDER_SPEECH_DB
    audible = levels[quiet & (levels > SILENT_DB)]
    if len(audible):
        # Weak fricatives are quiet too, but they stand out from the room.
        quiet &= levels < np.sort(audible)[len(audible) // 4] + ABOVE_FLOOR_DB
    return long_runs(quiet)


def long_runs(quiet: Array) -> Array:
    """The quiet frames that lie in a run as long as a pause."""
    edges = true_runs(quiet)
    pauses = np.zeros(len(quiet), bool)
    for first, last in edges[edges[:, 1] - edges[:, 0] >= MIN_PAUSE_FRAMES]:
        pauses[first:last] = True
    return pauses


def smoothed(levels: Array, frames: int) -> Array:
    """The mean level of an odd number of frames around each one."""
    power = np.pad(10 ** (levels / 10), frames // 2, mode="edge")
    means: Array = 10 * np.log10(np.convolve(power, np.full(frames, 1 / frames), "valid"))
    return means
