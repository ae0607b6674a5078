"""The spectrum of a recording's pauses: what the room and the equipment sound like."""

from dataclasses import dataclass

import numpy as np

from ocdata.audio.noise import estimate_noise
from ocdata.audio.pauses import FRAME_SECONDS
from ocdata.core.arrays import Array, Float32, true_runs
from ocdata.features.extractor import Columns, Extractor
from ocdata.features.feature import Feature
from ocdata.features.spectra import magnitudes

LOWEST_HZ = 40


@dataclass(frozen=True)
class PauseSpectrum(Extractor):
    """Not normalised: dividing by the speech level would let the speech in."""

    version = 2
    may_be_missing = True

    bands: int = 20
    window_seconds: float = 0.064
    margin_seconds: float = 0.04  # the ends of a pause still hold the tails of speech

    def __post_init__(self) -> None:
        if not (1 <= self.bands <= 512 and 0.02 <= self.window_seconds <= 10):
            raise ValueError("Use 1 to 512 bands, and window_seconds of 0.02 to 10.")
        if self.margin_seconds < 0:
            raise ValueError(f"margin_seconds is {self.margin_seconds}. Use 0 or more.")

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        window, step = round(self.window_seconds * sample_rate), round(FRAME_SECONDS * sample_rate)
        margin, starts = round(self.margin_seconds * sample_rate), self._first_bins(sample_rate)
        if len(samples) < step:
            return np.full(len(starts), np.nan, np.float32)
        is_pause = estimate_noise(samples, sample_rate).pauses
        powers = [
            np.add.reduceat(np.square(block), starts, axis=1)
            for first, last in true_runs(is_pause) * step
            for block in magnitudes(
                samples[first + margin : last - margin], window, window // 2, window, centred=False
            )
        ]
        if not powers:
            return np.full(len(starts), np.nan, np.float32)
        bins = np.diff(starts, append=window // 2 + 1)
        power = np.median(np.concatenate(powers), axis=0) / (bins * window**2)
        return np.asarray(10 * np.log10(np.maximum(power, 1e-16)), np.float32)

    def columns(self, sample_rate: int) -> Columns:
        hz = (self._first_bins(sample_rate) / self.window_seconds).tolist()
        return {
            "feature": [f"from-{value:.0f}Hz" for value in hz],
            "hz": hz,
            "unit": ["dB"] * len(hz),
        }

    def _first_bins(self, sample_rate: int) -> Array:
        edges = np.geomspace(LOWEST_HZ, sample_rate / 2, self.bands + 1)[:-1]
        return np.unique(np.rint(edges * self.window_seconds).astype(int))


PAUSES = Feature("pauses", "The spectrum of the pauses alone, as a baseline", PauseSpectrum())
