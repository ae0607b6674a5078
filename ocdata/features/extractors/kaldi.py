"""Kaldi's MFCC, PLP and log spectrogram, with the defaults of its programs and no dither.

The window and the mel filters are kaldi-native-fbank's. Its own MFCC works a frame at a time and
takes several times as long as these blocks do.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ocdata.core.arrays import Array, Float32
from ocdata.features.extractor import Columns, FrameExtractor
from ocdata.features.feature import Feature
from ocdata.features.preprocessing import Preprocessing
from ocdata.features.spectra import (
    BLOCK_SAMPLES,
    cepstra,
    check_cepstra,
    check_timing,
    next_power_of_two,
)
from ocdata.features.vad import FULL_SCALE

WINDOW_SHAPE = "povey"
POWER_FLOOR = np.finfo(np.float32).eps
PREDICTIONS_A_BLOCK = 4096


@dataclass(frozen=True)
class _KaldiFrames(FrameExtractor):
    """What the three share. In each, column 0 is the frame's log energy before windowing."""

    libraries: ClassVar[tuple[str, ...]] = ("kaldi-native-fbank",)

    window_seconds: float = 0.025
    hop_seconds: float = 0.01
    preemphasis: float = 0.97

    def __post_init__(self) -> None:
        check_timing(self.window_seconds, self.hop_seconds)

    def timing(self, sample_rate: int) -> tuple[float, float]:
        return self._window(sample_rate) / 2 / sample_rate, self._hop(sample_rate) / sample_rate

    def _window(self, sample_rate: int) -> int:
        return whole_samples(self.window_seconds, sample_rate)

    def _hop(self, sample_rate: int) -> int:
        return whole_samples(self.hop_seconds, sample_rate)

    def _fft_size(self, sample_rate: int) -> int:
        return next_power_of_two(self._window(sample_rate))

    def _empty(self, samples: Float32, sample_rate: int, width: int) -> Float32:
        frames = max(0, 1 + (len(samples) - self._window(sample_rate)) // self._hop(sample_rate))
        return np.empty((frames, width), np.float32)

    def _spectra(
        self, samples: Float32, sample_rate: int
    ) -> Iterator[tuple[slice, Float32, Float32]]:
        """For each block of frames: its rows, their log energy and their power spectra."""
        from scipy.fft import rfft

        window, fft_size = self._window(sample_rate), self._fft_size(sample_rate)
        if len(samples) < window:
            return
        frames = sliding_window_view(samples, window)[:: self._hop(sample_rate)]
        taper = _taper(window) * np.float32(FULL_SCALE)
        buffer = np.zeros((max(1, BLOCK_SAMPLES // fft_size), fft_size), np.float32)
        for first in range(0, len(frames), len(buffer)):
            block = frames[first : first + len(buffer)]
            block = block - block.mean(axis=1, keepdims=True)
            energy = np.vecdot(block, block) * np.float32(FULL_SCALE**2)
            # Emphasis runs on from row to row, which is faster: the window is 0 where rows meet.
            flat = block.reshape(-1)
            flat[1:] -= np.float32(self.preemphasis) * flat[:-1]
            np.multiply(block, taper, out=buffer[: len(block), :window])
            power = np.abs(rfft(buffer[: len(block)]))
            yield slice(first, first + len(block)), _log(energy), np.square(power, out=power)


@dataclass(frozen=True)
class KaldiSpectrogram(_KaldiFrames):
    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        values = self._empty(samples, sample_rate, self._fft_size(sample_rate) // 2 + 1)
        for rows, log_energy, power in self._spectra(samples, sample_rate):
            values[rows] = _log(power)
            values[rows, 0] = log_energy
        return values

    def columns(self, sample_rate: int) -> Columns:
        hz = np.fft.rfftfreq(self._fft_size(sample_rate), 1 / sample_rate)[1:].tolist()
        return {"feature": ["energy", *(f"{value:.0f}Hz" for value in hz)], "hz": [np.nan, *hz]}


@dataclass(frozen=True)
class _KaldiCepstra(_KaldiFrames):
    coefficients: int = 13
    mel_bands: int = 23
    low_hz: float = 20.0  # the bands run from here to half the sampling rate
    lifter: float = 22.0  # 0 for none

    def __post_init__(self) -> None:
        super().__post_init__()
        check_cepstra(self.coefficients, self.mel_bands)
        if not 0 <= self.low_hz < 2000:
            raise ValueError(f"low_hz is {self.low_hz}. Use 0 to under 2000.")

    def columns(self, sample_rate: int) -> Columns:
        return {"feature": ["energy", *(f"c{number}" for number in range(1, self.coefficients))]}

    def _filters(self, sample_rate: int) -> Float32:
        return _mel_filters(sample_rate, self._window(sample_rate), self.mel_bands, self.low_hz)

    def _liftered(self, values: Float32) -> Float32:
        if self.lifter:
            values *= 1 + self.lifter / 2 * np.sin(np.pi * np.arange(values.shape[1]) / self.lifter)
        return values


@dataclass(frozen=True)
class KaldiMfcc(_KaldiCepstra):
    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        values = self._empty(samples, sample_rate, self.coefficients)
        for rows, log_energy, power in self._spectra(samples, sample_rate):
            values[rows] = cepstra(_log(power @ self._filters(sample_rate)), self.coefficients)
            values[rows, 0] = log_energy
        return self._liftered(values)


@dataclass(frozen=True)
class KaldiPlp(_KaldiCepstra):
    """Cepstra of an all-pole fit to loudness. Digital silence, NaN in Kaldi, gets a flat fit."""

    order: int = 12
    compression: float = 0.33333

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.coefficients - 1 <= self.order <= self.mel_bands:
            raise ValueError(
                f"order is {self.order}. Use {self.coefficients - 1} to {self.mel_bands}."
            )

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        values = self._empty(samples, sample_rate, self.coefficients)
        loudness = self._empty(samples, sample_rate, self.mel_bands)
        filters = self._filters(sample_rate) * _equal_loudness(
            sample_rate, self.mel_bands, self.low_hz
        )
        for rows, log_energy, power in self._spectra(samples, sample_rate):
            loudness[rows] = (power @ filters) ** np.float32(self.compression)
            values[rows, 0] = log_energy
        loudness[~loudness.any(axis=1)] = 1
        for first in range(0, len(values), PREDICTIONS_A_BLOCK):
            rows = slice(first, first + PREDICTIONS_A_BLOCK)
            spectrum = np.pad(loudness[rows].T.astype(np.float64), ((1, 1), (0, 0)), mode="edge")
            polynomial = _levinson(np.fft.irfft(spectrum, axis=0)[: self.order + 1])
            values[rows, 1:] = _all_pole_cepstra(polynomial)[1 : self.coefficients].T
        return self._liftered(values)


def whole_samples(seconds: float, sample_rate: int) -> int:
    """Kaldi rounds down. The margin keeps 0.009 s at 48 kHz from becoming 431 samples."""
    return int(seconds * sample_rate + 1e-6)


def _log(power: Float32) -> Float32:
    logarithm: Float32 = np.log(np.maximum(power, POWER_FLOOR, out=power), out=power)
    return logarithm


def _levinson(autocorrelation: Array) -> Array:
    """The prediction-error polynomial of each column of a (lag, frame) array."""
    polynomial = np.zeros_like(autocorrelation)
    polynomial[0] = 1
    error = autocorrelation[0].copy()
    for order in range(1, len(polynomial)):
        reflection = -(polynomial[:order] * autocorrelation[order:0:-1]).sum(axis=0) / error
        polynomial[1 : order + 1] += reflection * polynomial[:order][::-1]
        error *= np.maximum(1 - reflection**2, 1e-5)
    return polynomial


def _all_pole_cepstra(polynomial: Array) -> Array:
    """The cepstrum of 1 / polynomial, for each column."""
    cepstrum = np.zeros_like(polynomial)
    for n in range(1, len(polynomial)):
        earlier = np.arange(n) @ (cepstrum[:n] * polynomial[n:0:-1])
        cepstrum[n] = -polynomial[n] - earlier / n
    return cepstrum


@cache
def _equal_loudness(sample_rate: int, bands: int, low_hz: float) -> Float32:
    """The sensitivity of the ear, at the centre of each mel band."""
    centres = np.geomspace(700 + low_hz, 700 + sample_rate / 2, bands + 2)[1:-1] - 700
    squared = centres**2
    curve = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    return np.asarray(curve, np.float32)


@cache
def _taper(window: int) -> Float32:
    from kaldi_native_fbank import FeatureWindowFunction

    return np.array(FeatureWindowFunction(_frame_options(1000, window)).window, np.float32)


@cache
def _mel_filters(sample_rate: int, window: int, bands: int, low_hz: float) -> Float32:
    """(bin, band) triangles."""
    from kaldi_native_fbank import MelBanks, MelBanksOptions

    options = MelBanksOptions()
    options.num_bins, options.low_freq, options.high_freq = bands, low_hz, sample_rate / 2
    options.is_librosa = options.htk_mode = False
    banks = MelBanks(options, _frame_options(sample_rate, window), vtln_warp_factor=1.0)
    return np.array(banks.get_matrix().T, np.float32, order="C")


def _frame_options(sample_rate: int, window: int) -> Any:
    from kaldi_native_fbank import FrameExtractionOptions

    options = FrameExtractionOptions()
    options.samp_freq = sample_rate
    options.frame_length_ms = 1000 * (window + 0.5) / sample_rate  # it rounds down to whole samples
    options.window_type = WINDOW_SHAPE
    options.round_to_power_of_two = True
    return options


KALDI_MFCC = Feature("kaldi-mfcc", "Kaldi's 13 MFCCs a frame", KaldiMfcc())
KALDI_PLP = Feature("kaldi-plp", "Kaldi's 13 PLP coefficients a frame", KaldiPlp())
KALDI_SPECTROGRAM = Feature(
    "kaldi-spectrogram", "Kaldi's log spectrogram (257 values a frame)", KaldiSpectrogram()
)
KALDI_LTAS = Feature(
    "kaldi-ltas",
    "Mean and SD of Kaldi's log spectrogram (514 values)",
    KaldiSpectrogram(),
    Preprocessing(pool=True),
)
