"""Samples of the real recordings, in two halves by speaker, and synthetic noise to add to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import soxr

from ocdata.audio.decode import decode
from ocdata.core.arrays import Array

SENTENCES = ("svd-phrase", "librispeech", "dutch", "speechocean")
VOWELS = ("svd-vowel", "voiced")
NOISES = ("white", "pink", "rumble", "speech-shaped", "babble", "hum")
LOWEST_NOISE_HZ = 50
BABBLE_TALKERS = 8


@dataclass(frozen=True)
class Recording:
    corpus: str
    group: str
    samples: Array
    sample_rate: int


def recordings(data: Path, corpus: str, half: int, limit: int | None) -> Iterator[Recording]:
    """A seeded sample of one half of the speakers. Half 0 is for development, half 1 to report."""
    files = _files(data / corpus)
    speakers = sorted(set(files["speaker"]), key=lambda speaker: crc32(speaker.encode()))
    files = files[files["speaker"].isin(speakers[half::2])].sample(frac=1, random_state=0)
    seen = set()
    for path, group in zip(files["path"], files["group"], strict=True):
        sound = decode(path).sound
        if sound.digest not in seen:
            seen.add(sound.digest)
            yield Recording(corpus, group, sound.mono(), sound.sample_rate)
        if len(seen) == limit:
            return


def _files(folder: Path) -> pd.DataFrame:
    if folder.name == "voiced":
        paths = sorted(folder.glob("*.dat"))
        notes = [path.with_name(f"{path.stem}-info.txt").read_bytes() for path in paths]
        groups = ["control" if b"healthy" in note else "patient" for note in notes]
        return pd.DataFrame({"path": paths, "speaker": [p.stem for p in paths], "group": groups})
    if folder.name == "librispeech":
        paths = sorted(folder.rglob("*.flac"))
        speakers = [path.parent.name for path in paths]
        return pd.DataFrame({"path": paths, "speaker": speakers, "group": "control"})
    table = pd.read_csv(folder / "recordings.csv", dtype=str)
    paths = [folder / file for file in table["file"]]
    return table.assign(path=paths, group=table.get("group", "control"))


def active_power(samples: Array, sample_rate: int) -> float:
    """The mean power of the 20 ms frames within 30 dB of the loudest."""
    length = sample_rate // 50
    powers = samples[: len(samples) // length * length].reshape(-1, length).var(axis=1)
    return float(powers[powers > powers.max() / 1000].mean())


def noise(
    kind: str, length: int, sample_rate: int, talkers: list[Recording], random: np.random.Generator
) -> Array:
    """Noise with a power of 1. Babble is made of the `talkers`."""
    if kind == "babble":
        sound = _babble(length, sample_rate, talkers, random)
    elif kind == "hum":
        phase = 2 * np.pi * (random.choice([50, 60]) + random.uniform(-0.1, 0.1)) / sample_rate
        sound = sum(
            random.uniform(0.2, 1)
            / k
            * np.sin(k * phase * np.arange(length) + random.uniform(0, 7))
            for k in range(1, 8)
        )
    else:
        size = 1 << length.bit_length()
        hz = np.fft.rfftfreq(size, 1 / sample_rate).clip(1)
        gains = {
            "white": np.ones(len(hz)),
            "pink": hz**-0.5,
            "rumble": 1 / hz,
            "speech-shaped": 1 / np.hypot(1, hz / 500) / np.hypot(1, 100 / hz),
        }
        spectrum = np.fft.rfft(random.standard_normal(size)) * gains[kind] * (hz >= LOWEST_NOISE_HZ)
        sound = np.fft.irfft(spectrum)[:length]
    return np.asarray(sound / np.std(sound), np.float32)


def _babble(
    length: int, sample_rate: int, talkers: list[Recording], random: np.random.Generator
) -> Array:
    needed = int(length * talkers[0].sample_rate / sample_rate) + 2
    sound = np.zeros(needed, np.float32)
    for number in random.choice(len(talkers), BABBLE_TALKERS, replace=False):
        voice = talkers[number].samples
        sound += np.resize(np.roll(voice, random.integers(len(voice))), needed) / voice.std()
    return np.asarray(soxr.resample(sound, talkers[0].sample_rate, sample_rate)[:length])
