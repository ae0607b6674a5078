"""The sound behind the golden outputs. After a change, rewrite them with compare_kaldi.py."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

GOLDEN = Path(__file__).parent / "ocdata" / "features" / "golden"
RATES = (16000, 22050)
SPECTROGRAM_STRIDE = 12  # every frame would be too much to commit


def utterance(rate):
    """A gliding vowel, a pause, a hiss and a higher vowel, with an offset, in 16-bit steps."""
    random = np.random.RandomState(0)  # unlike a Generator's, its stream is frozen

    def vowel(seconds, from_hz, to_hz, formants):
        cycles = np.linspace(from_hz, to_hz, round(seconds * rate)).cumsum() / rate
        sound = np.diff(np.floor(cycles), prepend=0)
        radius = np.exp(-np.pi * 100 / rate)
        for hz in formants:
            sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hz / rate), radius**2], sound)
        return 0.4 * sound / np.abs(sound).max()

    parts = [
        vowel(0.4, 101.3, 140.7, [700, 1200, 2600]),
        np.zeros(round(0.15 * rate)),
        0.03 * np.diff(random.standard_normal(round(0.15 * rate))),
        vowel(0.3, 260.9, 210.1, [350, 2200, 3000]) * np.geomspace(1, 0.01, round(0.3 * rate)),
    ]
    sound = np.concatenate(parts)
    sound += 0.01 + 0.0002 * random.standard_normal(len(sound))
    return (np.rint(sound * 32768) / 32768).astype(np.float32)
