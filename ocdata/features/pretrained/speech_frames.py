"""Which of an encoder's frames are speech, and which are pauses."""

import numpy as np

from ocdata.core.arrays import Array, Float32

SPEECH_RANGE_DB = 25  # under the loud frames
ABOVE_NOISE_DB = 6
MIN_RANGE_DB = 10  # so that a steady sound, whose quiet frames are no noise, is kept whole
MARGIN_SECONDS = 0.1  # around louder frames: weak consonants and closures are speech too
QUIET_AND_LOUD_PERCENTILES = (10, 95)


def speech_frames(samples: Float32, sample_rate: int, hop: int, frames: int) -> Array:
    """Whether each frame is speech, by its level within this recording. At least one is.

    Kaldi's energy VAD would not do: it drops the weak consonants, which say most about
    articulation, and keeps the pauses of a noisy room.
    """
    from scipy.ndimage import maximum_filter1d

    blocks = samples[: frames * hop].reshape(frames, hop)
    power = np.einsum("ts,ts->t", blocks, blocks, dtype=np.float64) / hop
    variance = power - blocks.mean(axis=1, dtype=np.float64) ** 2
    level_db = 10 * np.log10(np.maximum(variance, 1e-12))
    # Of the frames that are not digital silence, which would hide the noise floor.
    sounding = level_db[level_db > level_db.max() - 90]
    quiet, loud = np.percentile(sounding, QUIET_AND_LOUD_PERCENTILES)
    threshold = np.clip(quiet + ABOVE_NOISE_DB, loud - SPEECH_RANGE_DB, loud - MIN_RANGE_DB)
    margin = round(MARGIN_SECONDS * sample_rate / hop)
    return np.asarray(maximum_filter1d(level_db >= threshold, 2 * margin + 1))
