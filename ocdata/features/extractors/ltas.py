"""The log spectrogram, whose mean and SD are the long-term average spectrum."""

from dataclasses import dataclass

import numpy as np

from ocdata.arrays import Float32
from ocdata.features.extractor import Columns, FrameExtractor
from ocdata.features.feature import Feature
from ocdata.features.preprocessing import Preprocessing
from ocdata.features.spectra import check_timing, magnitudes, next_power_of_two


@dataclass(frozen=True)
class LogSpectrogram(FrameExtractor):
    window_seconds: float = 0.025
    hop_seconds: float = 0.01
    floor_db: float = -80.0  # keeps digital silence from swamping the statistics

    def __post_init__(self) -> None:
        check_timing(self.window_seconds, self.hop_seconds)

    def extract(self, samples: Float32, rate: int) -> Float32:
        window, hop = round(self.window_seconds * rate), round(self.hop_seconds * rate)
        floor = np.float32(10 ** (self.floor_db / 20))
        blocks = [np.empty((0, self._fft_size(rate) // 2 + 1), np.float32)]
        for block in magnitudes(samples, window, hop, self._fft_size(rate), centred=False):
            blocks.append(20 * np.log10(np.maximum(block, floor)))
        return np.concatenate(blocks)

    def columns(self, rate: int) -> Columns:
        hz = np.fft.rfftfreq(self._fft_size(rate), 1 / rate).tolist()
        return {"feature": [f"{value:.0f}Hz" for value in hz], "hz": hz, "unit": ["dB"] * len(hz)}

    def timing(self, rate: int) -> tuple[float, float]:
        return self.window_seconds / 2, round(self.hop_seconds * rate) / rate

    def _fft_size(self, rate: int) -> int:
        return next_power_of_two(round(self.window_seconds * rate))


LTAS = Feature(
    "ltas",
    "Mean and SD of the log spectrum, independent of level",
    LogSpectrogram(),
    Preprocessing(normalise="rms", pool=True),
)
