"""Real pauses: stretches well under the speech, too long to be the closure of a plosive."""

import numpy as np

from ocdata.core.arrays import Array, Float32, true_runs

FRAME_SECONDS = 0.02
UNDER_SPEECH_DB = 20.0
ABOVE_FLOOR_DB = 6.0
SHORTEST_PAUSE_FRAMES = 8
SILENT_DB = -120.0


def frames_of(mono: Float32, sample_rate: int) -> Float32:
    length = round(FRAME_SECONDS * sample_rate)
    return mono[: len(mono) // length * length].reshape(-1, length)


def frame_levels(mono: Float32, sample_rate: int) -> Array:
    """The level of each frame in dBFS, without any constant offset."""
    frames = frames_of(mono - mono.mean(), sample_rate)
    power = np.vecdot(frames, frames).astype(np.float64) / frames.shape[1]
    levels: Array = 10 * np.log10(np.maximum(power, 10 ** (SILENT_DB / 10)))
    return levels


def speech_level(levels: Array) -> float:
    """The mean power of the frames near the loud ones, in dBFS."""
    loud = levels[levels >= np.sort(levels)[int(0.95 * len(levels))] - UNDER_SPEECH_DB]
    return float(10 * np.log10(np.mean(10 ** (loud / 10))))


def pause_frames(levels: Array) -> Array:
    """Whether each frame lies in a pause."""
    quiet = levels < speech_level(levels) - UNDER_SPEECH_DB
    audible = levels[quiet & (levels > SILENT_DB)]
    if len(audible):
        # Weak fricatives are quiet too, but they stand out from the room.
        quiet &= levels < np.sort(audible)[len(audible) // 4] + ABOVE_FLOOR_DB
    edges = true_runs(quiet)
    pauses = np.zeros(len(levels), bool)
    for first, last in edges[edges[:, 1] - edges[:, 0] >= SHORTEST_PAUSE_FRAMES]:
        pauses[first:last] = True
    return pauses
