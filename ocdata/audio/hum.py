"""Mains hum: finding its lines at the multiples of 50 or 60 Hz, and subtracting them."""

from dataclasses import dataclass

import numpy as np

from ocdata.audio.noise import Noise
from ocdata.audio.pauses import FRAME_SECONDS, frame_length
from ocdata.audio.windows import band_power, hann, spectra_at, spread_sample
from ocdata.core.arrays import Array, Float32, true_runs
from ocdata.core.long_arrays import LongArray

MAINS_HZ = (50, 60)
MAINS_TOLERANCE = 0.005  # as a share of the frequency
HIGHEST_LINE_HZ = 1000
WINDOW_SECONDS = 0.2  # every line of both grids falls on a bin
HOP_SECONDS = WINDOW_SECONDS / 2
BIN_HZ = 1 / WINDOW_SECONDS
BINS = round(4000 / BIN_HZ) + 1
NEIGHBOURS = np.array([-6, -5, -4, -3, 3, 4, 5, 6])  # the bins that show the noise around a line
PROMINENCE_DB = 12.0
CHANCE_PROMINENCE_DB = 6.0  # added for one window, and less for more
MAX_PAUSE_WINDOWS = 8
MIN_SPEECH_WINDOWS, MAX_SPEECH_WINDOWS = 5, 16
LOW_LINES, MIN_HIGH_LINES = 3, 3  # one or two high lines alone are chance, or another voice
FLOOR_MARGIN_DB = 3.0
MIN_COHERENCE = 0.9
MIN_VOICE_SHARE = 0.2  # without a pause, lines with this much of the power are a steady voice
VOICE_F0_HZ = (45, 1000)
VOICE_FROM_HZ = 250  # most of a hum's power lies lower
TRACKING_WINDOWS = 21
MAX_AMPLITUDE_RATIO = 1.5


@dataclass(frozen=True)
class Hum:
    hz: Array  # the nominal frequency of each line
    amplitudes: Array

    @property
    def level(self) -> float:
        """In dBFS."""
        return float(10 * np.log10(np.square(self.amplitudes).sum() / 2))


def find_hum(mono: LongArray, sample_rate: int, noise: Noise) -> Hum | None:
    """The lines that stand out in the pauses or, without a pause, that keep their phase."""
    length = round(WINDOW_SECONDS * sample_rate)
    starts = spread_sample(_starts(noise.pauses & noise.audible, sample_rate), MAX_PAUSE_WINDOWS)
    has_pause = len(starts) > 0
    if not has_pause:
        starts = _starts(noise.audible, sample_rate)[:MAX_SPEECH_WINDOWS]
        if len(starts) < MIN_SPEECH_WINDOWS:
            return None
    spectra = spectra_at(mono, starts, length, BINS)
    power = np.median(np.abs(spectra) ** 2, axis=0)
    prominence = 10 ** ((PROMINENCE_DB + CHANCE_PROMINENCE_DB / len(starts)) / 10)
    found = []
    for mains in MAINS_HZ:
        bins = np.rint(np.arange(mains, HIGHEST_LINE_HZ + 1, mains) / BIN_HZ).astype(int)
        around = np.median(power[bins[:, np.newaxis] + NEIGHBOURS], axis=1)
        bins = bins[power[bins] > prominence * around]
        if len(bins) and not has_pause:
            bins = bins[_keep_phase(spectra, bins, starts / sample_rate)]
            # Lines that fit within the noise floor are there even when the voice is not.
            if not power[bins].sum() / 2 <= 10 ** ((noise.floor + FLOOR_MARGIN_DB) / 10):
                bins = _without_voice(bins, power, noise.level)
        if len(bins) >= MIN_HIGH_LINES or (bins * BIN_HZ <= LOW_LINES * mains).any():
            found.append(Hum(bins * BIN_HZ, np.sqrt(power[bins])))
    return max(found, key=lambda hum: hum.level, default=None)


def _starts(chosen: Array, sample_rate: int) -> Array:
    """The first samples of the windows that lie wholly in chosen frames."""
    window, hop = round(WINDOW_SECONDS / FRAME_SECONDS), round(HOP_SECONDS / FRAME_SECONDS)
    # A frame to spare keeps the tail of the speech out, and covers the rounding of a frame.
    runs = [np.arange(first + 1, stop - window, hop) for first, stop in true_runs(chosen)]
    starts: Array = np.concatenate([np.empty(0, int), *runs]) * frame_length(sample_rate)
    return starts


def _keep_phase(spectra: Array, bins: Array, seconds: Array) -> Array:
    """Whether each line is one steady tone at a frequency that the mains may have."""
    lines = spectra[:, bins]
    phases = lines / np.maximum(np.abs(lines), np.finfo(float).tiny)
    hz = np.outer(1 + np.linspace(-MAINS_TOLERANCE, MAINS_TOLERANCE, 41), bins * BIN_HZ)
    turned = phases * np.exp(-2j * np.pi * hz[:, np.newaxis] * seconds[:, np.newaxis])
    steady: Array = np.abs(turned.mean(axis=1)).max(axis=0) >= MIN_COHERENCE
    return steady


def _without_voice(bins: Array, power: Array, level: float) -> Array:
    """Leave out the harmonics of a steady voice, such as an electrolarynx at 100 Hz."""
    min_voice_power = MIN_VOICE_SHARE * 10 ** (level / 10)
    if len(bins) and (f0 := _steady_f0(power)):
        hz = np.arange(len(power)) * BIN_HZ
        is_harmonic = np.abs(hz - f0 * np.maximum(np.rint(hz / f0), 1)) <= 2 * BIN_HZ + 0.01 * hz
        if band_power(power[is_harmonic]) > min_voice_power:
            bins = bins[~is_harmonic[bins]]
    if power[bins].sum() / 2 > min_voice_power:
        return bins[:0]
    return bins


def _steady_f0(power: Array) -> float | None:
    """The F0 that a long-term spectrum shows, from the first high peak of its autocorrelation."""
    lags_a_second = 32000
    upper = np.where(np.arange(len(power)) * BIN_HZ >= VOICE_FROM_HZ, np.sqrt(power), 0)
    correlation = np.fft.irfft(upper, round(lags_a_second * WINDOW_SECONDS))
    lags = np.arange(lags_a_second // VOICE_F0_HZ[1], lags_a_second // VOICE_F0_HZ[0])
    heights = correlation[lags]
    if heights.max() <= 0.2 * correlation[0]:
        return None
    first, stop = true_runs(heights >= 0.85 * heights.max())[0]
    return float(lags_a_second / lags[first + heights[first:stop].argmax()])


def without_hum(mono: Float32, sample_rate: int, hum: Hum) -> Float32:
    """Subtract each line, following its amplitude and phase over about two seconds.

    A notch filter would also remove a harmonic of the voice that lies on a line. Here the moments
    at which the voice is near a line have little weight, and no more than the hum is subtracted.
    """
    length, hop = round(WINDOW_SECONDS * sample_rate), round(HOP_SECONDS * sample_rate)
    starts = np.arange(0, len(mono) - length + 1, hop)
    centres, seconds = (starts + length / 2) / sample_rate, np.arange(len(mono)) / sample_rate
    bins = np.rint(hum.hz / BIN_HZ).astype(int)
    spectra = spectra_at(mono, starts, length, bins.max() + 3)
    # Phases against a tone of the nominal frequency that starts with the recording.
    lines = spectra[:, bins] * np.exp(-2j * np.pi * np.outer(starts / sample_rate, hum.hz))
    nearby = (np.abs(spectra[:, bins[:, np.newaxis] + np.arange(-2, 3)]) ** 2).sum(axis=2)
    weights = np.maximum(nearby / hum.amplitudes**2, 1.5) ** -2
    offsets = _frequency_offsets(lines, weights, hum, hop / sample_rate)
    cleaned = mono.copy()
    for number, offset in enumerate(offsets):
        line = lines[:, number] * np.exp(-2j * np.pi * offset * centres)
        track = _moving_sum(line * weights[:, number]) / _moving_sum(weights[:, number])
        track /= np.maximum(1, np.abs(track) / (MAX_AMPLITUDE_RATIO * hum.amplitudes[number]))
        phase = 2 * np.pi * (hum.hz[number] + offset) * seconds
        cleaned -= (np.interp(seconds, centres, track) * np.exp(1j * phase)).real
    return cleaned


def _frequency_offsets(lines: Array, weights: Array, hum: Hum, hop_seconds: float) -> Array:
    """How far each line lies from its nominal frequency, in Hz. All lie off by the same share."""
    advances = (lines[1:] * lines[:-1].conj() * np.minimum(weights[1:], weights[:-1])).sum(axis=0)
    shares = np.angle(advances) / (2 * np.pi * hop_seconds) / hum.hz
    share = np.average(shares, weights=np.abs(advances) + np.finfo(float).tiny)
    offsets: Array = np.clip(share, -MAINS_TOLERANCE, MAINS_TOLERANCE) * hum.hz
    return offsets


def _moving_sum(values: Array) -> Array:
    whole = np.convolve(values, hann(TRACKING_WINDOWS + 1)[1:])
    return whole[TRACKING_WINDOWS // 2 :][: len(values)]
