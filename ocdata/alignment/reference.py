"""Scoring phones against control speakers' own, where no recogniser knows the language."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ocdata.core.arrays import Array, Float32

VECTOR_WIDTH = 256
MIN_REFERENCES = 2  # a lone control would have nobody to be scored against
MAX_REFERENCES = 12  # more would hardly change a mean


@dataclass(frozen=True)
class SpokenPhones:
    """The phones of one recording's text."""

    text: str
    phones: Array  # in IPA
    vectors: Float32  # (phone, VECTOR_WIDTH), of unit length; zeros where the word was omitted


class ReferenceSpeaker:
    """One control's phones: in each text that they read, and on average."""

    def __init__(self, readings: Sequence[SpokenPhones]) -> None:
        self._readings = {reading.text: reading.vectors for reading in readings}
        phones = np.concatenate([reading.phones for reading in readings])
        vectors = np.concatenate([reading.vectors for reading in readings])
        names, numbers = np.unique(phones, return_inverse=True)
        sums = np.zeros((len(names) + 1, vectors.shape[1]), np.float32)  # the last is for no phone
        np.add.at(sums, numbers, vectors)
        self._means = _unit(sums)
        self._numbers = {name: number for number, name in enumerate(names.tolist())}

    def similarities(self, spoken: SpokenPhones) -> Array:
        """Each phone's cosine with the same phone in the same text, or else with their mean of it.

        It is NaN for a phone that this speaker never said.
        """
        theirs = self._means[[self._numbers.get(phone, -1) for phone in spoken.phones.tolist()]]
        if (same := self._readings.get(spoken.text)) is not None:
            theirs = np.where(same.any(axis=1, keepdims=True), same, theirs)
        cosines = np.einsum("pu,pu->p", spoken.vectors, theirs)
        return np.where(theirs.any(axis=1), cosines, np.nan)


class Reference:
    """Control speakers, in the order in which they are used."""

    def __init__(self, speakers: Mapping[str, ReferenceSpeaker]) -> None:
        self._speakers = speakers

    @classmethod
    def of(cls, readings: Iterable[tuple[str, SpokenPhones]]) -> "Reference | None":
        """From each reading with its speaker. None if the speakers are too few."""
        by_speaker = defaultdict(list)
        for speaker, reading in readings:
            by_speaker[speaker].append(reading)
        if len(by_speaker) < MIN_REFERENCES:
            return None
        return cls({speaker: ReferenceSpeaker(own) for speaker, own in by_speaker.items()})

    def scores(self, spoken: SpokenPhones, speaker: str | None) -> Array:
        """From 0 to 1 for each phone: the mean of its similarities to the other controls'.

        Each control is compared on their own. So a control, who has one reference fewer, scores
        as high on average as a patient who speaks as well. The nearest of all controls' phones
        would lie nearer for the patient.
        """
        others = [other for name, other in self._speakers.items() if name != speaker]
        table = np.array([other.similarities(spoken) for other in others[:MAX_REFERENCES]])
        known = np.isfinite(table).sum(axis=0)
        totals = np.nansum(table.clip(0, 1), axis=0)
        return np.asarray(totals / np.where(known, known, np.nan))


def phone_vectors(layers: Sequence[Float32], is_speech: Array, spans: Sequence[slice]) -> Float32:
    """Each phone's mean direction in an encoder's layers, in fewer columns."""
    # The mean of the speech holds the voice, the microphone and the room.
    frames = np.hstack([_unit(layer - layer[is_speech].mean(axis=0)) for layer in layers])
    sums = np.array([frames[span].sum(axis=0) for span in spans])
    return _unit(sums @ _projection(frames.shape[1]))


@cache
def _projection(width: int) -> Float32:
    """Fixed random signs, which keep angles. RandomState's numbers are the same in every numpy."""
    return np.random.RandomState(0).choice([-1, 1], (width, VECTOR_WIDTH)).astype(np.float32)


def _unit(vectors: Float32) -> Float32:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths, lengths, 1), np.float32)
