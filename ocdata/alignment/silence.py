"""Where a recording is silent, in steps of 10 ms."""

import numpy as np

from ocdata.alignment.frames import STEP_SECONDS
from ocdata.core.arrays import Array, Float32, true_runs

LOUD_STEPS = 20  # the loudest 200 ms set the level, however long the silence around the speech is
LOUD_PERCENTILE, FLOOR_PERCENTILE = 95, 3
ABOVE_FLOOR_DB = 6.0
MAX_UNDER_LOUD_DB = 30.0  # anything softer is silence, however quiet the room
MIN_UNDER_LOUD_DB = 12.0  # or a vowel with no silence around it would be its own noise floor
TRANSITION_DB = 10.0
DIGITAL_SILENCE_DB = 90.0  # under the loudest step
MAX_BREAK_STEPS = 10  # of a held sound


def step_levels(samples: Float32, sample_rate: int) -> Array:
    """Each step's level in dB, over 30 ms so that a low voice does not ripple."""
    steps = int(len(samples) / sample_rate / STEP_SECONDS + 1e-6)
    edges = np.rint(np.arange(steps + 1) * STEP_SECONDS * sample_rate).astype(int)
    power = np.add.reduceat(np.square(samples[: edges[-1]]), edges[:-1]) / np.diff(edges)
    power = np.convolve(np.pad(power, 1, mode="edge"), [0.25, 0.5, 0.25], "valid")
    levels: Array = 10 * np.log10(np.maximum(power, 1e-14))
    return levels


def quietness(samples: Float32, sample_rate: int) -> Array:
    """From 0 for speech to 1 for silence. A weak fricative shows only after pre-emphasis."""
    emphasised = np.diff(samples, prepend=samples[:1])
    # In hiss, speech may hardly show after pre-emphasis, so only the plain track has a ceiling.
    quiet: Array = np.minimum(
        _under_threshold(step_levels(samples, sample_rate), MIN_UNDER_LOUD_DB),
        _under_threshold(step_levels(emphasised, sample_rate), -np.inf),
    )
    return quiet


def longest_sound(quiet: Array) -> tuple[float, float]:
    """The start and end in seconds of the longest stretch of sound without a real break."""
    stretches = true_runs(bridged(quiet < 0.5, MAX_BREAK_STEPS + 1)).tolist()
    first, stop = max(stretches, key=np.ptp, default=(0, 0))
    return first * STEP_SECONDS, stop * STEP_SECONDS


def bridged(is_sound: Array, min_pause_steps: int) -> Array:
    """With the silences that are too short for a pause, such as closures, counted as sound."""
    filled = is_sound.copy()
    for first, stop in true_runs(~is_sound):
        if stop - first < min_pause_steps and first > 0 and stop < len(is_sound):
            filled[first:stop] = True
    return filled


def _under_threshold(levels: Array, min_under_loud_db: float) -> Array:
    audible = levels[levels > levels.max() - DIGITAL_SILENCE_DB]
    loudest = np.sort(audible)[-min(LOUD_STEPS, len(audible) // 4 + 1)]
    floor = np.percentile(audible, FLOOR_PERCENTILE)
    loud = np.percentile(audible[audible >= loudest - MAX_UNDER_LOUD_DB], LOUD_PERCENTILE)
    threshold = np.clip(floor + ABOVE_FLOOR_DB, loud - MAX_UNDER_LOUD_DB, loud - min_under_loud_db)
    under: Array = np.clip((threshold - levels) / TRANSITION_DB + 0.5, 0, 1)
    return under
