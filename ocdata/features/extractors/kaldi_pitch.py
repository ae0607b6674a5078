"""Kaldi's pitch tracker, as compute-kaldi-pitch-feats runs it.

Every frame gets a pitch; the normalised cross-correlation (NCCF) says how voiced it is.
kaldi-native-fbank has the tracker too, but gives only processed values and needs 3 GB an hour.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor, gcd, log
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ocdata.core.arrays import Array, Float32
from ocdata.features.extractor import Columns, FrameExtractor
from ocdata.features.extractors.kaldi import whole_samples
from ocdata.features.feature import Feature
from ocdata.features.viterbi import smoothest_path

ANALYSIS_RATE = 4000
LOWPASS_HZ = 1000
LOWPASS_ZEROS = 1
FILTER_DELAY = 2  # samples that are still in Kaldi's filter when it measures the power
INTERPOLATION_ZEROS = 5
FRAMES_A_BLOCK = 256


@dataclass(frozen=True)
class KaldiPitch(FrameExtractor):
    libraries: ClassVar[tuple[str, ...]] = ("numba",)

    window_seconds: float = 0.025
    hop_seconds: float = 0.01
    min_hz: float = 50.0
    max_hz: float = 400.0
    soft_min_hz: float = 10.0  # handicaps long lags, against halving the pitch
    resolution: float = 0.005  # the relative step between candidate pitches
    change_penalty: float = 0.1  # on the squared change of log pitch
    ballast: float = 7000.0  # mutes quiet frames, so that the track runs smoothly through them

    def __post_init__(self) -> None:
        if not 10 <= self.min_hz < self.max_hz <= LOWPASS_HZ:
            raise ValueError(
                f"min_hz is {self.min_hz} and max_hz is {self.max_hz}. "
                f"Use a rising range within 10 to {LOWPASS_HZ}."
            )
        for name in ("window_seconds", "hop_seconds", "resolution", "change_penalty"):
            if getattr(self, name) < 0.001:
                raise ValueError(f"{name} is {getattr(self, name)}. Use at least 0.001.")
        if min(self.ballast, self.soft_min_hz) < 0:
            raise ValueError("Use a ballast and a soft_min_hz of 0 or more.")

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        if ceil(len(samples) * ANALYSIS_RATE / sample_rate) < self._window:
            return np.empty((0, 2), np.float32)
        signal = _downsampled(samples, sample_rate)
        candidates = self._candidate_periods()
        lags, interpolation = self._interpolation(candidates)
        power = float(signal[:-FILTER_DELAY].var(dtype=np.float64))
        ballast = self.ballast * (power * self._window) ** 2
        padded = np.pad(signal, (0, lags[-1]))
        frames = sliding_window_view(padded, self._window + lags[-1])[:: self._hop]
        nccf = np.empty((len(frames), len(lags)), np.float32)
        handicap = (self.soft_min_hz * candidates).astype(np.float32)

        def costs() -> Iterator[Float32]:
            for rows in _blocks(len(frames)):
                products, energies = _correlations(frames[rows], self._window, lags)
                nccf[rows] = _normalised(products, energies)
                muted = _normalised(products, energies + ballast) @ interpolation
                yield 1 - muted + handicap * muted  # Kaldi's order: rounding decides quiet frames

        step_penalty = self.change_penalty * log(1 + self.resolution) ** 2
        path = smoothest_path(costs(), len(frames), len(candidates), step_penalty)
        values = np.empty((len(frames), 2), np.float32)
        for rows in _blocks(len(frames)):
            values[rows, 0] = np.vecdot(nccf[rows], interpolation.T[path[rows]])
        values[:, 1] = 1 / candidates[path]
        return values

    def columns(self, sample_rate: int) -> Columns:
        return {"feature": ["nccf", "pitch"], "unit": ["", "Hz"]}

    def timing(self, sample_rate: int) -> tuple[float, float]:
        return self._window / 2 / ANALYSIS_RATE, self._hop / ANALYSIS_RATE

    @property
    def _window(self) -> int:
        return whole_samples(self.window_seconds, ANALYSIS_RATE)

    @property
    def _hop(self) -> int:
        return whole_samples(self.hop_seconds, ANALYSIS_RATE)

    def _candidate_periods(self) -> Array:
        steps = floor(log(self.max_hz / self.min_hz) / log(1 + self.resolution))
        return (1 + self.resolution) ** np.arange(steps + 1) / self.max_hz

    def _interpolation(self, periods: Array) -> tuple[range, Array]:
        """The whole-sample lags to measure, and the (lag, period) weights that read between."""
        margin = INTERPOLATION_ZEROS / 2
        lags = range(
            ceil(ANALYSIS_RATE / self.max_hz - margin),
            floor(ANALYSIS_RATE / self.min_hz + margin) + 1,
        )
        distances = np.array(lags)[:, np.newaxis] - periods * ANALYSIS_RATE
        return lags, _windowed_sinc(distances, INTERPOLATION_ZEROS).astype(np.float32)


def _blocks(frames: int) -> Iterator[slice]:
    return (slice(first, first + FRAMES_A_BLOCK) for first in range(0, frames, FRAMES_A_BLOCK))


def _windowed_sinc(positions: Array, zeros: int) -> Array:
    """A sinc under a Hann window, with positions counted in zero crossings."""
    near = np.abs(positions) < zeros
    weights = np.zeros_like(positions)
    weights[near] = np.sinc(positions[near]) * np.cos(np.pi / 2 * positions[near] / zeros) ** 2
    return weights


def _downsampled(samples: Float32, sample_rate: int) -> Float32:
    """The signal at the analysis rate. Its gain is arbitrary: the tracker ignores level."""
    from scipy.signal import resample_poly

    common = gcd(sample_rate, ANALYSIS_RATE)
    up, down = ANALYSIS_RATE // common, sample_rate // common
    taps_a_zero = sample_rate * up / (2 * LOWPASS_HZ)
    half_width = floor(LOWPASS_ZEROS * taps_a_zero)
    taps = _windowed_sinc(np.arange(-half_width, half_width + 1) / taps_a_zero, LOWPASS_ZEROS)
    if up == down:  # resample_poly would skip the filter
        return np.convolve(samples, taps.astype(np.float32))[half_width:-half_width]
    signal: Float32 = resample_poly(samples, up, down, window=taps.astype(np.float32))
    return signal


def _correlations(frames: Float32, window: int, lags: range) -> tuple[Array, Array]:
    """For each frame and lag: the product with the shifted window, and that of their energies."""
    centred = frames - frames[:, :window].mean(axis=1, keepdims=True, dtype=np.float64)
    shifted = sliding_window_view(centred, window, axis=1)[:, lags.start :]
    products = np.vecdot(shifted, centred[:, np.newaxis, :window])
    running = np.square(centred).cumsum(axis=1)
    energies = running[:, lags.start + window - 1 :] - running[:, lags.start - 1 : lags.stop - 1]
    return products, energies * running[:, window - 1 : window]


def _normalised(products: Array, energies: Array) -> Float32:
    ratios = np.zeros(products.shape, np.float32)
    np.divide(products, np.sqrt(energies), out=ratios, where=energies > 0)
    return ratios


KALDI_PITCH = Feature("kaldi-pitch", "Kaldi's voicing (NCCF) and pitch a frame", KaldiPitch())
