"""Whether a recording is a sustained vowel or connected speech, and whether its voice ever stops.

Both take the spectra of a bounded number of frames, however long the recording is.
"""

from typing import NamedTuple

import numpy as np

from ocdata.audio.pauses import (
    FRAME_SECONDS,
    MIN_PAUSE_FRAMES,
    by_loudness,
    emphasised_levels,
    frame_length,
    frame_levels,
    smoothed,
)
from ocdata.audio.windows import hann, spectra_at, spread_sample
from ocdata.core.arrays import Array, Float32
from ocdata.core.long_arrays import LongArray

WINDOW_FRAMES = 3
BAND_EDGES_HZ = np.array([50, 150, 300, 450, 600, 800, 1000, 1300, 1600, 2000, 2500, 3100, 3900])
BIN_HZ = 1 / (WINDOW_FRAMES * FRAME_SECONDS)
BINS = round(4000 / BIN_HZ) + 1
BAND_STARTS = np.rint(BAND_EDGES_HZ / BIN_HZ).astype(int)
EMPTY_BAND_DB = 60.0  # under the strongest band; what lies lower is leakage and rounding
ACTIVE_RANGE_DB = 15.0
CHANGE_FRAMES = 5  # about the length of a phone
MAX_COMPARISONS = 40
MAX_VOWEL_CHANGE_DB = 4.0
F0_RANGE_HZ = (60, 600)
CERTAIN_FALL_DB = 20.0  # a voice that fades or wavers falls less
FORMANT_BANDS, LOWER_BANDS = slice(4, 9), slice(2, 4)  # 600-2000 Hz, and 300-600 Hz


class RoomSound(NamedTuple):
    """The limits within which the quietest frames are taken for the room."""

    min_fall_db: float  # noise alone fluctuates by less
    max_periodicity: float
    max_formant_db: float  # breath has the formants of the vowel, and a room has none


STEADY_NOISE = RoomSound(4.5, 0.17, 4.0)
OTHER_TALKERS = RoomSound(7.0, 0.36, 0.0)


def is_sustained_vowel(samples: Float32, sample_rate: int) -> bool:
    """Decide from the audio alone whether a recording is a held sound, and not connected speech.

    The spectrum of connected speech changes from one phone to the next, and that of a vowel does
    not, however hoarse it is. Pauses are left out. Steady noise counts as a held sound.

    Args:
        samples: Mono samples, with full scale at 1.
        sample_rate: Their sampling rate in Hz.

    Returns:
        False for connected speech, and True otherwise.
    """
    return has_steady_spectrum(samples, sample_rate, frame_levels(samples, sample_rate))


def has_steady_spectrum(mono: LongArray, sample_rate: int, levels: Array) -> bool:
    if len(levels) < CHANGE_FRAMES + WINDOW_FRAMES:
        return True
    levels = smoothed(levels, WINDOW_FRAMES)
    # A short vowel may lie in a long pause, so the loudest 200 ms set the level.
    loud = np.sort(levels)[-min(len(levels) // 10 + 1, 10)]
    active = np.flatnonzero(levels > loud - ACTIVE_RANGE_DB)
    if len(active) <= CHANGE_FRAMES:
        return True
    firsts = spread_sample(np.arange(len(active) - CHANGE_FRAMES), MAX_COMPARISONS)
    frames, places = np.unique(active[[firsts, firsts + CHANGE_FRAMES]], return_inverse=True)
    bands = _band_powers(_spectra(mono, sample_rate, frames))
    floor = bands.max() * 10 ** (-EMPTY_BAND_DB / 10)
    before, after = 10 * np.log10(np.maximum(bands, floor))[places]
    # Noise fills the weak bands first, so the strong ones count for more.
    changes = np.average(np.abs(after - before), axis=1, weights=np.sqrt(bands.mean(axis=0)))
    return bool(np.median(changes) <= MAX_VOWEL_CHANGE_DB)


def voice_stops(mono: LongArray, sample_rate: int, levels: Array, audible: Array) -> bool:
    """Whether the quietest of the `audible` frames hold the room alone, and not a softer voice.

    In loud noise the level hardly falls when the voice stops. But the bands that carry the voice
    do, and the sound ceases to be periodic.
    """
    by_level = by_loudness((levels, emphasised_levels(mono, sample_rate)), audible)
    if len(by_level) < 2 * MIN_PAUSE_FRAMES:
        return False
    loudest = by_level[-max(MIN_PAUSE_FRAMES, len(by_level) // 4) :]
    quietest = by_level[: max(MIN_PAUSE_FRAMES, len(by_level) // 20)]
    quiet = _spectra(mono, sample_rate, spread_sample(quietest, 2 * MIN_PAUSE_FRAMES))
    loud = _spectra(mono, sample_rate, spread_sample(loudest, 2 * MIN_PAUSE_FRAMES))
    quiet_bands, loud_bands = _band_powers(quiet).mean(axis=0), _band_powers(loud).mean(axis=0)
    voice_bands = np.maximum(loud_bands - quiet_bands, np.finfo(float).tiny)
    band_falls = 10 * np.log10(loud_bands / quiet_bands)
    fall_db = np.average(band_falls, weights=voice_bands)
    if max(fall_db, np.median(band_falls)) >= CERTAIN_FALL_DB:
        return True
    periodicity, formant_db = _periodicity(quiet), _formant_prominence(quiet_bands)
    return any(
        fall_db >= room.min_fall_db
        and periodicity < room.max_periodicity
        and formant_db < room.max_formant_db
        for room in (STEADY_NOISE, OTHER_TALKERS)
    )


def is_voiced(mono: LongArray, sample_rate: int) -> bool:
    """Whether most of a sound of at least three frames is periodic."""
    frames = spread_sample(np.arange(len(mono) // frame_length(sample_rate)), MAX_COMPARISONS)
    return _periodicity(_spectra(mono, sample_rate, frames)) >= STEADY_NOISE.max_periodicity


def _spectra(mono: LongArray, sample_rate: int, frames: Array) -> Array:
    """Power spectra up to 4 kHz, of windows centred on these frames."""
    step = frame_length(sample_rate)
    length = WINDOW_FRAMES * step
    starts = ((frames - WINDOW_FRAMES // 2) * step).clip(0, len(mono) - length)
    power: Array = np.abs(spectra_at(mono, starts, length, BINS)) ** 2 + 1e-24
    return power


def _band_powers(spectra: Array) -> Array:
    return np.add.reduceat(spectra, BAND_STARTS, axis=1)[:, :-1]


def _formant_prominence(bands: Array) -> float:
    """How far the spectrum rises between 600 and 2000 Hz, over both what is lower and higher."""
    density = 10 * np.log10(bands / np.diff(BAND_STARTS))
    return float(density[FORMANT_BANDS].max() - max(density[LOWER_BANDS].mean(), density[-1]))


def _periodicity(spectra: Array) -> float:
    """The median height of the autocorrelation's peak, corrected for the window.

    It is taken from magnitudes, not from powers, or a narrow band of rumble would look periodic.
    """
    correlations = np.fft.irfft(np.sqrt(spectra))
    length = correlations.shape[1]
    of_window = np.fft.irfft(np.abs(np.fft.rfft(hann(length))) ** 2)
    lowest_hz, highest_hz = F0_RANGE_HZ
    lags = slice(round(length * BIN_HZ / highest_hz), round(length * BIN_HZ / lowest_hz) + 1)
    heights = correlations[:, lags] / correlations[:, :1] * of_window[0] / of_window[lags]
    return float(np.median(heights.max(axis=1)))
