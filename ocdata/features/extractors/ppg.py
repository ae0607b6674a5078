"""Phonetic posteriorgrams from the English acoustic model that pocketsphinx carries."""

import hashlib
from dataclasses import dataclass
from functools import cache
from math import log
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.core.extras import require_extra
from ocdata.features.extractor import Columns, FrameExtractor
from ocdata.features.feature import Feature
from ocdata.features.preprocessing import Preprocessing, resample

# The model's context-free units, in its own order. Their states come first among its scores.
UNITS = (
    *("+NSN+", "+SPN+", "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER"),
    *("EY", "F", "G", "HH", "IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY", "P", "R"),
    *("S", "SH", "SIL", "T", "TH", "UH", "UW", "V", "W", "Y", "Z", "ZH"),
)
SILENCES = ("SIL", "+NSN+", "+SPN+")
PHONES = tuple(unit for unit in UNITS if unit not in SILENCES)
STATES_A_UNIT = 3
MODEL_RATE = 16000
WINDOW, HOP = 410, 160
PREEMPHASIS = 0.97
LOG_BASE = 1.0001
NATS_A_SCORE = -1024 * log(LOG_BASE)  # a score is a negated logarithm without its 10 low bits
LEVEL = Preprocessing(normalise="peak")


@dataclass(frozen=True)
class Ppg(FrameExtractor):
    """Each phone's posterior under equal priors. What a row lacks to 1 is silence or noise."""

    extra: ClassVar[str | None] = "voice"
    libraries: ClassVar[tuple[str, ...]] = ("pocketsphinx",)

    gaussians: int = 4  # how many of a state's best Gaussians are summed
    piece_seconds: float = 30.0  # the most decoded at once: scores take 1 MB of disk a second
    context_seconds: float = 0.5  # decoded on both sides of a piece, and discarded

    def __post_init__(self) -> None:
        if not 1 <= self.gaussians <= 128:
            raise ValueError(f"gaussians is {self.gaussians}. Use 1 to 128.")
        if not 1 <= self.piece_seconds <= 120:
            raise ValueError(f"piece_seconds is {self.piece_seconds}. Use 1 to 120.")
        if not 0 <= self.context_seconds <= 10:
            raise ValueError(f"context_seconds is {self.context_seconds}. Use 0 to 10.")

    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        samples = resample(samples, sample_rate, MODEL_RATE)
        frames = max(0, 1 + (len(samples) - WINDOW) // HOP)
        values = np.zeros((frames, len(PHONES)), np.float32)
        # Digital silence stays 0: the model was not trained on it, and would guess a phone.
        for rows in self._pieces(frames):
            context = round(self.context_seconds * MODEL_RATE / HOP)
            first = max(0, rows.start - context)
            piece = samples[first * HOP : (rows.stop + context - 1) * HOP + WINDOW]
            sounding = _sounding(piece)[rows.start - first : rows.stop - first]
            if sounding.any():
                scores = self._state_scores(piece)[rows.start - first : rows.stop - first]
                values[rows] = _posteriors(scores) * sounding[:, np.newaxis]
        return values

    def columns(self, sample_rate: int) -> Columns:
        return {"feature": PHONES, "phone": PHONES}

    def timing(self, sample_rate: int) -> tuple[float, float]:
        return WINDOW / 2 / MODEL_RATE, HOP / MODEL_RATE

    def weights(self) -> str:
        return _digest(_model_folder())

    def caveat(self, language: str | None) -> str | None:
        if language == "en":
            return None
        return (
            "The ppg model is English: it maps other languages' sounds to the nearest English "
            "phones, and its posteriors are less reliable on them."
        )

    def _pieces(self, frames: int) -> list[slice]:
        """Pieces of equal length: a short last one would have an unreliable cepstral mean."""
        count = -(-frames // round(self.piece_seconds * MODEL_RATE / HOP))
        return [slice(frames * n // count, frames * (n + 1) // count) for n in range(count)]

    def _state_scores(self, samples: Float32) -> Array:
        """(frame, state) scores. A decoder keeps its noise estimate, so each is used once."""
        from pocketsphinx import Decoder

        # At full scale, rounding to 16 bits costs a quiet recording nothing and clips no loud one.
        levelled = np.asarray(LEVEL.normalised(samples))
        pcm = np.rint(levelled * np.iinfo(np.int16).max).astype("<i2")
        with TemporaryDirectory(prefix="oc-ppg-") as folder:
            decoder = Decoder(
                hmm=str(_model_folder()),  # its feat.params sets the rest of the front end
                lm=None,
                dict=None,
                samprate=MODEL_RATE,
                wlen=WINDOW / MODEL_RATE,
                frate=MODEL_RATE // HOP,
                alpha=PREEMPHASIS,
                dither=False,
                remove_dc=False,
                logbase=LOG_BASE,
                topn=self.gaussians,
                ds=1,
                compallsen=True,
                senlogdir=folder,
                allphone_ci=True,
                pl_window=0,  # looking ahead would log frames twice
                loglevel="ERROR",
            )
            try:
                decoder.add_allphone_file("phones", None)
                decoder.activate_search("phones")
                decoder.start_utt()
                decoder.process_raw(pcm.tobytes(), full_utt=True)
                decoder.end_utt()
            finally:
                del decoder  # closes the log, which Windows could not remove while it is open
            (score_log,) = Path(folder).iterdir()
            return _read_scores(score_log, 1 + (len(samples) - WINDOW) // HOP)


def _read_scores(score_log: Path, frames: int) -> Array:
    """After a text header and a byte-order mark, a frame is a count and that many scores."""
    content = score_log.read_bytes()
    start = content.find(b"endhdr\n") + len(b"endhdr\n") + 4
    words = np.frombuffer(memoryview(content)[start:], np.int16, max(0, len(content) - start) // 2)
    if not len(words) or len(words) < frames * (width := 1 + int(words[0])):
        raise OSError(f"pocketsphinx could not write all of {score_log}. Is that disk full?")
    return words[: frames * width].reshape(frames, width)[:, 1 : 1 + len(UNITS) * STATES_A_UNIT]


def _posteriors(scores: Array) -> Array:
    likelihoods = np.exp(NATS_A_SCORE * (scores - scores.min(axis=1, keepdims=True)))
    units = likelihoods.reshape(len(scores), len(UNITS), STATES_A_UNIT).sum(axis=2)
    posteriors: Array = units / units.sum(axis=1, keepdims=True)
    return posteriors[:, np.isin(UNITS, PHONES)]


def _sounding(samples: Float32) -> Array:
    """Whether each frame holds anything but digital silence."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]
    return np.asarray(np.ptp(frames, axis=1) > 0)


def _model_folder() -> Path:
    """The model inside the package. get_model_path would let the environment swap it."""
    require_extra(Ppg.extra, "The ppg feature")
    import pocketsphinx

    return Path(pocketsphinx.__file__).parent / "model" / "en-us" / "en-us"


@cache
def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.iterdir()):
        digest.update(file.name.encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


PPG = Feature("ppg", "Posteriors of 39 English phones a frame", Ppg())
