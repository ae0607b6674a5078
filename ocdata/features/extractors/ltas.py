"""The log spectrogram, whose mean and SD are the long-term average spectrum."""

from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Float32
from ocdata.features.extractor import Columns, FrameExtractor
from ocdata.features.feature import Feature
from ocdata.features.preprocessing import Preprocessing, without_offset
from ocdata.features.spectra import check_timing, magnitudes, next_power_of_two


@dataclass(frozen=True)
class LogSpectrogram(FrameExtractor):
    version = 2

    window_seconds: float = 0.025
    hop_seconds: float = 0.01
    floor_db: float = -80.0  # keeps digital silence from swamping the statistics

    def __post_init__(self) -> None:
        check_timing(self.window_seconds, self.hop_seconds)

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        samples = without_offset(samples)
        window = round(self.window_seconds * sample_rate)
        hop = round(self.hop_seconds * sample_rate)
        floor = np.float32(10 ** (self.floor_db / 20))
        blocks = [np.empty((0, self._fft_size(sample_rate) // 2 + 1), np.float32)]
        for block in magnitudes(samples, window, hop, self._fft_size(sample_rate), centred=False):
            blocks.append(20 * np.log10(np.maximum(block, floor)))
        return np.concatenate(blocks)

    def columns(self, sample_rate: int) -> Columns:
        hz = np.fft.rfftfreq(self._fft_size(sample_rate), 1 / sample_rate).tolist()
        return {"feature": [f"{value:.0f}Hz" for value in hz], "hz": hz, "unit": ["dB"] * len(hz)}

    def timing(self, sample_rate: int) -> tuple[float, float]:
        return self.window_seconds / 2, round(self.hop_seconds * sample_rate) / sample_rate

    def _fft_size(self, sample_rate: int) -> int:
        return next_power_of_two(round(self.window_seconds * sample_rate))


LTAS = Feature(
    "ltas",
    "Mean and SD of the log spectrum, independent of level",
    LogSpectrogram(),
    Preprocessing(normalise="rms", pool=True),
)
