"""Dutch sentences whose word times are known, as they are and with a planted disturbance.

The speech is real, and its times are the machine-made ones of alignment.csv. Every disturbance
is synthetic, and the degradation is no model of speech after surgery.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import parselmouth
import soundfile
import soxr
from scipy.signal import butter, sosfiltfilt

from ocdata.alignment.words import words_of
from scripts.clarity_degradation import SAMPLE_RATE, degraded

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TIMED_READER = "nathalie"
DEVELOPMENT_SENTENCES = 50
SILENCE = "<eps>"
SLOWING = 1.75
DEGRADATION_STEP = 6  # clarity_degradation.py stops at 4
MUFFLED_HZ = 1200


class Case(NamedTuple):
    samples: np.ndarray
    text: str
    starts: np.ndarray  # of each word of the text; NaN for one that was not said as written
    ends: np.ndarray
    pause_seconds: float = 0.0  # that was planted


@cache
def texts():
    table = pd.read_csv(DATA / "dutch/recordings.csv")
    return dict(sorted(zip(table["stimulus"], table["text"], strict=True)))


@cache
def reference():
    """A row for each phone, without the silences."""
    table = pd.read_csv(DATA / "dutch/alignment.csv", keep_default_na=False)
    return table[table["word"] != SILENCE]


def stimuli(half):
    """Of the "development" or the "test" half."""
    names = list(texts())
    return names[:DEVELOPMENT_SENTENCES] if half == "development" else names[DEVELOPMENT_SENTENCES:]


def read(path):
    samples, sample_rate = soundfile.read(path, dtype="float32")
    return soxr.resample(samples, sample_rate, SAMPLE_RATE)


def as_read(stimulus, reader=TIMED_READER):
    text = texts()[stimulus]
    words = reference().query("stimulus == @stimulus").groupby("word_number")
    starts, ends = words["start"].min().to_numpy(), words["end"].max().to_numpy()
    if reader != TIMED_READER or len(starts) != len(words_of(text)):
        starts = ends = np.full(len(words_of(text)), np.nan)
    return Case(read(DATA / f"dutch/audio/{reader}/{stimulus}.flac"), text, starts, ends)


def spliced(case, start, end, sound):
    """With a sound in place of a stretch of time."""
    first, stop = round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)
    samples = np.concatenate([case.samples[:first], sound, case.samples[stop:]])
    shift = (len(samples) - len(case.samples)) / SAMPLE_RATE
    is_lost = np.where((case.starts >= start) & (case.ends <= end), np.nan, 0)
    shifts = np.where(case.starts >= end, shift, 0) + is_lost
    return case._replace(samples=samples, starts=case.starts + shifts, ends=case.ends + shifts)


def with_noise(case, snr_db, random, speech_rms=None):
    rms = (speech_rms or case.samples.std()) * 10 ** (-snr_db / 20)
    return case._replace(samples=case.samples + rms * random.standard_normal(len(case.samples)))


def at_pace(case, slowing):
    """By Praat's overlap-add, which keeps the pitch and the formants."""
    parselmouth.praat.run("random_initializeWithSeedUnsafelyButPredictably (1)")
    sound = parselmouth.Sound(case.samples.astype(float), SAMPLE_RATE).lengthen(75, 500, slowing)
    return Case(sound.values[0], case.text, case.starts * slowing, case.ends * slowing)


def other_word(random):
    """A word from a development sentence."""
    case = as_read(random.choice(stimuli("development")))
    number = random.integers(len(case.starts))
    return case.samples[
        round(case.starts[number] * SAMPLE_RATE) : round(case.ends[number] * SAMPLE_RATE)
    ]


def clean(case, random):
    return case


def with_pauses(case, random):
    """A pause between two words, seconds of silence at both ends, and noise at 25 dB SNR."""
    speech_rms, seconds = case.samples.std(), random.uniform(0.3, 1.5)
    moment = case.starts[random.choice(np.flatnonzero(case.starts[1:] == case.ends[:-1])) + 1]
    case = spliced(case, moment, moment, np.zeros(round(seconds * SAMPLE_RATE)))
    for moment in (len(case.samples) / SAMPLE_RATE, 0):
        case = spliced(case, moment, moment, np.zeros(round(random.uniform(0.3, 2) * SAMPLE_RATE)))
    return with_noise(case, 25, random, speech_rms)._replace(pause_seconds=seconds)


def with_omission(case, random):
    number = random.integers(len(case.starts))
    return spliced(case, case.starts[number], case.ends[number], np.zeros(0))


def with_insertion(case, random):
    moment = random.choice(case.starts)
    return spliced(case, moment, moment, other_word(random))


def with_misreading(case, random):
    number = random.integers(len(case.starts))
    return spliced(case, case.starts[number], case.ends[number], other_word(random))


def distorted(case, random):
    """Slow, with smeared formants and hardly any frication, and noise at 25 dB SNR."""
    case = at_pace(case, SLOWING)
    return with_noise(case._replace(samples=degraded(case.samples, DEGRADATION_STEP)), 25, random)


def muffled(case, random):
    """As `distorted`, and with nothing above 1.2 kHz but noise at 15 dB SNR."""
    case = distorted(case, random)
    low_pass = butter(6, MUFFLED_HZ, fs=SAMPLE_RATE, output="sos")
    return with_noise(case._replace(samples=sosfiltfilt(low_pass, case.samples)), 15, random)


DISTURBANCES = {
    "as read": clean,
    "pauses and noise": with_pauses,
    "a word omitted": with_omission,
    "a word inserted": with_insertion,
    "a word misread": with_misreading,
    "slow and distorted": distorted,
    "muffled too": muffled,
}


def disturbed(stimulus, disturbance, reader=TIMED_READER):
    random = np.random.default_rng(list(f"{stimulus} {disturbance}".encode()))
    case = DISTURBANCES[disturbance](as_read(stimulus, reader), random)
    return case._replace(samples=case.samples.astype(np.float32))
