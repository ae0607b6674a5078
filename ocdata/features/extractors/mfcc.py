"""MFCCs of whole frames, with no padding."""

from dataclasses import dataclass

from ocdata.core.arrays import Float32
from ocdata.features.extractor import Columns, FrameExtractor
from ocdata.features.feature import Feature
from ocdata.features.preprocessing import Preprocessing, without_offset
from ocdata.features.spectra import (
    cepstra,
    check_cepstra,
    check_timing,
    mel_decibels,
    next_power_of_two,
)


@dataclass(frozen=True)
class Mfcc(FrameExtractor):
    version = 2

    coefficients: int = 20
    mel_bands: int = 40
    window_seconds: float = 0.025
    hop_seconds: float = 0.01

    def __post_init__(self) -> None:
        check_timing(self.window_seconds, self.hop_seconds)
        check_cepstra(self.coefficients, self.mel_bands)

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        samples = without_offset(samples)
        window = round(self.window_seconds * sample_rate)
        hop = round(self.hop_seconds * sample_rate)
        fft_size = next_power_of_two(window)
        decibels = mel_decibels(
            samples, sample_rate, window, hop, fft_size, self.mel_bands, centred=False
        )
        return cepstra(decibels, self.coefficients)

    def columns(self, sample_rate: int) -> Columns:
        return {"feature": [f"c{number}" for number in range(self.coefficients)]}

    def timing(self, sample_rate: int) -> tuple[float, float]:
        return self.window_seconds / 2, round(self.hop_seconds * sample_rate) / sample_rate


MFCC = Feature(
    "mfcc", "20 MFCCs a frame, independent of level", Mfcc(), Preprocessing(normalise="rms")
)
