"""Spectra of chosen windows of a recording. NumPy alone, since an ingest does not load SciPy."""

import math
from functools import cache

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.core.long_arrays import LongArray, windows_at


@cache
def hann(length: int) -> Float32:
    """A periodic Hann window."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def spectra_at(mono: LongArray, starts: Array, length: int, bins: int) -> Array:
    """The first bins of each window's spectrum, scaled so that a tone gives its amplitude.

    Bins past half the sampling rate are 0.
    """
    windows = windows_at(mono, starts, length)
    windows -= windows.mean(axis=1, keepdims=True)
    windows *= hann(length)
    spectra = np.zeros((len(starts), bins), complex)
    spectra[:, : length // 2 + 1] = np.fft.rfft(windows, norm="forward")[:, :bins]
    return 4 * spectra


def band_power(squared_amplitudes: Array) -> Array:
    """The power in some bins of `spectra_at`. The window spreads a tone over 1.5 bins."""
    power: Array = squared_amplitudes.sum(axis=-1) / (2 * 1.5)
    return power


def spread_sample(values: Array, size: int) -> Array:
    """At most `size` of the values, evenly spaced.

    >>> spread_sample(np.arange(10), 4).tolist()
    [0, 3, 6, 9]
    """
    return values[:: max(1, math.ceil(len(values) / size))]
