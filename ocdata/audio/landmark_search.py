"""Which recordings share landmarks. Sorting by key is the index, so no two are compared unasked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ocdata.audio.landmarks import HOP_LENGTH, SAMPLE_RATE
from ocdata.core.arrays import Array

# A landmark meets this many others of its key at most, so that a common key costs linear time.
MAX_NEIGHBOURS = 64
# Unrelated signatures differ in about 32 bits. Each bit under this is a point for a match, and
# each bit over it a point against.
NEUTRAL_BITS = 27
MIN_SCORE = 14
MIN_SCORE_PER_LANDMARK = 0.6  # of the recording with fewer landmarks
SURE_SCORE = 100
MAX_CANDIDATES = 8  # for one recording. More copies than that are found through each other


class Candidate(NamedTuple):
    """Two recordings, by position, of which the second may begin `offset` s into the first."""

    first: int
    second: int
    offset: float


def find_candidates(landmarks: Sequence[Array], known: int = 0) -> list[Candidate]:
    """The pairs that share enough landmarks at one offset for their waveforms to be compared.

    Args:
        landmarks: Each recording's landmarks.
        known: The first so many recordings are not compared with each other.
    """
    if len(landmarks) <= max(known, 1):
        return []
    sizes = np.array([len(own) for own in landmarks])
    pairs, offsets, scores = _best_offsets(*_collisions(landmarks, sizes, known))
    firsts, seconds = np.divmod(pairs, len(landmarks))
    fewer = np.minimum(sizes[firsts], sizes[seconds])
    needed = np.clip(MIN_SCORE_PER_LANDMARK * fewer, MIN_SCORE, SURE_SCORE)
    passed = np.flatnonzero(scores >= needed)
    candidates = []
    taken: Counter[int] = Counter()
    for index in passed[np.argsort(-scores[passed], kind="stable")]:
        first, second = int(firsts[index]), int(seconds[index])
        if min(taken[first], taken[second]) < MAX_CANDIDATES:
            taken.update((first, second))
            seconds_apart = float(offsets[index]) * HOP_LENGTH / SAMPLE_RATE
            candidates.append(Candidate(first, second, seconds_apart))
    return sorted(candidates)


def _collisions(landmarks: Sequence[Array], sizes: Array, known: int) -> tuple[Array, Array, Array]:
    """For two recordings' landmarks of one key: the pair's number, the offset and the evidence."""
    owners = np.repeat(np.arange(len(landmarks), dtype=np.int32), sizes)
    keys = np.concatenate([own["key"] for own in landmarks])
    order = _sorted_by_key(keys, owners >= known)
    keys, owners = keys[order], owners[order]
    frames = np.concatenate([own["frame"] for own in landmarks])[order]
    signatures = np.concatenate([own["signature"] for own in landmarks])[order]
    # Within a key, like signatures become neighbours.
    order = np.lexsort((signatures, keys))
    owners, frames, signatures = owners[order], frames[order], signatures[order]

    pairs, offsets, evidence = [], [], []
    for one, other in _neighbours(keys):
        points = NEUTRAL_BITS - np.bitwise_count(signatures[one] ^ signatures[other]).astype(int)
        first, second = (
            np.minimum(owners[one], owners[other]),
            np.maximum(owners[one], owners[other]),
        )
        counts = (first != second) & (second >= known)
        apart = (frames[one] - frames[other]) * np.where(owners[one] == first, 1, -1)
        pairs.append(first[counts].astype(np.int64) * len(landmarks) + second[counts])
        offsets.append(apart[counts])
        evidence.append(points[counts])
    return np.concatenate(pairs), np.concatenate(offsets), np.concatenate(evidence)


def _sorted_by_key(keys: Array, is_new: Array) -> Array:
    """The positions of the landmarks whose key occurs twice, and in a new recording."""
    order = np.argsort(keys)
    ordered = keys[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=np.int64(-1)))
    lengths = np.diff(starts, append=len(keys))
    is_wanted = (lengths > 1) & np.logical_or.reduceat(is_new[order], starts)
    return np.asarray(order[np.repeat(is_wanted, lengths)])


def _neighbours(keys: Array) -> Iterator[tuple[Array, Array]]:
    """Positions in sorted keys that hold the same key and lie 1, 2, 3, ... apart."""
    positions = np.arange(len(keys))
    for distance in range(1, MAX_NEIGHBOURS + 1):
        positions = positions[positions + distance < len(keys)]
        positions = positions[keys[positions] == keys[positions + distance]]
        yield positions, positions + distance


def _best_offsets(pairs: Array, offsets: Array, evidence: Array) -> tuple[Array, Array, Array]:
    """Each pair once, with the offset in frames that has the most evidence, and that evidence."""
    if not len(pairs):
        return pairs, offsets, evidence
    # A cut falls between two frames, so a collision counts for the half frame on either side.
    pairs, evidence = np.tile(pairs, 2), np.tile(evidence, 2)
    offsets = np.concatenate([offsets - 0.5, offsets + 0.5])
    order = np.lexsort((offsets, pairs))
    pairs, offsets = pairs[order], offsets[order]
    starts = np.flatnonzero(np.r_[True, (np.diff(pairs) != 0) | (np.diff(offsets) != 0)])
    scores = np.add.reduceat(evidence[order], starts)
    pairs, offsets = pairs[starts], offsets[starts]
    order = np.lexsort((-scores, pairs))
    best = order[np.r_[True, np.diff(pairs[order]) != 0]]
    return pairs[best], offsets[best], scores[best]
