"""The log spectrogram, whose mean and SD are the long-term average spectrum."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Float32
from ocdata.core.long_arrays import LongArray
from ocdata.features.extractor import Columns
from ocdata.features.feature import Feature
from ocdata.features.long_recordings import BlockExtractor
from ocdata.features.preprocessing import Preprocessing, without_offset
from ocdata.features.spectra import check_timing, magnitudes, next_power_of_two, whole_frames


@dataclass(frozen=True)
class LogSpectrogram(BlockExtractor):
    version = 2

    window_seconds: float = 0.025
    hop_seconds: float = 0.01
    floor_db: float = -80.0  # keeps digital silence from swamping the statistics

    def __post_init__(self) -> None:
        check_timing(self.window_seconds, self.hop_seconds)

    def frame_count(self, samples: int, sample_rate: int) -> int:
        window = round(self.window_seconds * sample_rate)
        return whole_frames(samples, window, round(self.hop_seconds * sample_rate))

    def frame_blocks(self, samples: LongArray, sample_rate: int) -> Iterator[Float32]:
        samples = without_offset(samples)
        window = round(self.window_seconds * sample_rate)
        hop = round(self.hop_seconds * sample_rate)
        floor = np.float32(10 ** (self.floor_db / 20))
        yield np.empty((0, self._fft_size(sample_rate) // 2 + 1), np.float32)
        for block in magnitudes(samples, window, hop, self._fft_size(sample_rate), centred=False):
            yield 20 * np.log10(np.maximum(block, floor))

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
