"""Runs the real Kaldi programs on samples held in memory."""

import struct
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from ocdata.core.arrays import Float32
from ocdata.features.extractors.kaldi import KALDI_MFCC, KALDI_PLP, KALDI_SPECTROGRAM
from ocdata.features.extractors.kaldi_pitch import KALDI_PITCH
from ocdata.features.preprocessing import resample
from ocdata.features.vad import FULL_SCALE

RATE = 16000
FEATURES = {
    "mfcc": KALDI_MFCC,
    "plp": KALDI_PLP,
    "spectrogram": KALDI_SPECTROGRAM,
    "pitch": KALDI_PITCH,
}
COMMANDS = {
    "mfcc": ["compute-mfcc-feats", "--dither=0"],
    "plp": ["compute-plp-feats", "--dither=0"],
    "spectrogram": ["compute-spectrogram-feats", "--dither=0"],
    "pitch": ["compute-kaldi-pitch-feats"],
}


class Kaldi:
    """Kaldi's programs, with the recordings laid out for them in a scratch folder."""

    def __init__(
        self, programs: Path, scratch: Path, recordings: Sequence[Float32], rate: int = RATE
    ) -> None:
        self.programs, self.scratch, self.rate = programs.resolve(), scratch, rate
        for number, samples in enumerate(recordings):
            soundfile.write(scratch / f"{number}.wav", (samples * FULL_SCALE).astype("i2"), rate)
        (scratch / "wav.scp").write_text("".join(f"{n} {n}.wav\n" for n in range(len(recordings))))

    def run(self, name: str, output: str) -> None:
        self._call(*COMMANDS[name], f"--sample-frequency={self.rate}", "scp:wav.scp", output)

    def features(self, name: str) -> list[Float32]:
        self.run(name, "ark:features.ark")
        return list(_read_archive(self.scratch / "features.ark"))

    def vad(self) -> list[Float32]:
        self.run("mfcc", "ark:mfcc.ark")
        self._call("compute-vad", "ark:mfcc.ark", "ark:vad.ark")
        return list(_read_archive(self.scratch / "vad.ark"))

    def _call(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), *arguments]
        done = subprocess.run(command, cwd=self.scratch, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{program} failed:\n{done.stderr}")


def read_recordings(folder: Path) -> list[Float32]:
    """Every WAV and FLAC file under a folder, as the 16-bit, 16 kHz samples that both sides get."""
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in (".wav", ".flac"))
    if not files:
        raise SystemExit(f"There is no WAV or FLAC file under {folder}.")
    decoded = (soundfile.read(file, dtype="float32", always_2d=True) for file in files)
    return [as_16_bit(resample(samples.mean(axis=1), rate, RATE)) for samples, rate in decoded]


def as_16_bit(samples: Float32) -> Float32:
    steps = np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1)
    return np.asarray(steps / FULL_SCALE, np.float32)


def _read_archive(path: Path) -> Iterator[Float32]:
    """The matrices or vectors of a binary archive."""
    content, position = path.read_bytes(), 0
    while position < len(content):
        position = content.index(b" \0B", position) + 3
        layout = {b"FM ": "<3xxixi", b"FV ": "<3xxi"}[content[position : position + 3]]
        shape = struct.unpack_from(layout, content, position)
        position += struct.calcsize(layout)
        values = np.frombuffer(content, "<f4", int(np.prod(shape)), position)
        position += values.nbytes
        yield values.reshape(shape)
