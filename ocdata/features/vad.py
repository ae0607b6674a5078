"""Kaldi's energy VAD, with the defaults of compute-vad on the log energy of its MFCCs."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ocdata.core.arrays import Array
from ocdata.core.long_arrays import LongArray

WINDOW_SECONDS = 0.025
STEP_SECONDS = 0.01
FIRST_FRAME_SECONDS = WINDOW_SECONDS / 2
THRESHOLD = 5.0
MEAN_SCALE = 0.5
FULL_SCALE = 32768.0  # Kaldi works on 16-bit integers
FRAMES_A_BLOCK = 1024


def energy_vad(samples: LongArray, sample_rate: int) -> Array:
    """Whether each frame is speech."""
    window = int(sample_rate * WINDOW_SECONDS)
    if len(samples) < window:
        return np.zeros(0, bool)
    step, variances = int(sample_rate * STEP_SECONDS), []
    for start in range(0, len(samples) - window + 1, FRAMES_A_BLOCK * step):
        block = samples[start : start + (FRAMES_A_BLOCK - 1) * step + window]
        variances.append(sliding_window_view(block, window)[::step].var(axis=1))
    energy = np.concatenate(variances) * (window * FULL_SCALE**2)
    log_energy = np.log(np.maximum(energy, np.finfo(np.float32).eps))
    speech: Array = log_energy > THRESHOLD + MEAN_SCALE * log_energy.mean()
    return speech
