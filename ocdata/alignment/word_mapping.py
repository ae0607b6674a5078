"""Which word of a text each spoken phone belongs to.

espeak-ng's own word events join words ("in the"), split them ("21") and misplace them, so they
only settle ties. The phones of the sentence are matched with those of each word spoken alone.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ocdata.alignment.phonetics import describe_phone
from ocdata.core.arrays import Array

SIMILAR_COST, DIFFERENT_COST, GAP_COST = 0.5, 1.5, 1.0
UNMARKED_BOUNDARY_COST = 0.25  # of starting a word where espeak-ng starts none
EMPTY_WORD_COST = 3.0


def word_starts(
    phones: Sequence[str], words: Sequence[Sequence[str]], marked: Collection[int]
) -> list[int]:
    """The number of each word's first phone, by the least edit distance.

    Args:
        phones: The phones of the sentence.
        words: The phones of each word, spoken alone.
        marked: The numbers of the phones at which espeak-ng starts a word.

    >>> word_starts(list("inðəkar"), [list("in"), list("ði"), list("kar")], {0, 4})
    [0, 2, 4]
    """
    places = np.arange(len(phones) + 1)
    boundary_costs = np.where(np.isin(places, list(marked)), 0, UNMARKED_BOUNDARY_COST)
    totals = np.where(places == 0, 0, np.inf)  # of the words so far, by the phones that they take
    starts_by_end = []
    for word in words:
        totals, starts = totals + boundary_costs, places
        for expected in word:
            costs = np.array([_cost(expected, phone) for phone in phones])
            replaced = np.concatenate([[np.inf], totals[:-1] + costs])
            dropped = totals + GAP_COST
            starts = np.where(replaced <= dropped, np.roll(starts, 1), starts)
            totals, starts = _with_insertions(np.minimum(replaced, dropped), starts)
        totals, starts = _with_insertions(totals, starts)
        if word:
            totals = totals + np.where(starts == places, EMPTY_WORD_COST, 0)
        starts_by_end.append(starts)
    chosen = [len(phones)]
    for starts in reversed(starts_by_end):
        chosen.append(int(starts[chosen[-1]]))
    return chosen[:0:-1]


def _with_insertions(totals: Array, starts: Array) -> tuple[Array, Array]:
    """Let each path also take further phones, which the word does not have when spoken alone."""
    places = np.arange(len(totals))
    relative = totals - GAP_COST * places
    best = np.minimum.accumulate(relative)
    origins = np.maximum.accumulate(np.where(relative == best, places, 0))
    return best + GAP_COST * places, starts[origins]


def _cost(expected: str, spoken: str) -> float:
    if expected == spoken:
        return 0
    is_similar = describe_phone(expected).is_vowel == describe_phone(spoken).is_vowel
    return SIMILAR_COST if is_similar else DIFFERENT_COST
