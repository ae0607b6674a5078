"""What a CTC model made of one recording: how sure it was, and of which sounds."""

from dataclasses import dataclass

import numpy as np

import ocdata
from ocdata.core.arrays import Array

SOUNDS_A_STRETCH = 4  # about a syllable or two: neighbouring sounds are unclear together


@dataclass(frozen=True)
class Hearing:
    clarity: float  # NaN if nothing was recognised
    variance: float  # of the clarity, from the differences between stretches
    stretches: int
    counts: Array  # of each symbol
    strengths: Array  # the sum of each symbol's peak posteriors

    @classmethod
    def of(cls, posteriors: Array) -> "Hearing":
        """Clarity is the mean top posterior of the frames in which a symbol beats the blank."""
        top, best = posteriors.max(axis=1).astype(float), posteriors.argmax(axis=1)
        is_heard = top > 1 - posteriors.sum(axis=1)
        symbols = posteriors.shape[1]
        if not is_heard.any():
            return cls(np.nan, np.nan, 0, np.zeros(symbols), np.zeros(symbols))
        begins = (np.diff(np.where(is_heard, best, -1), prepend=-1) != 0)[is_heard]
        top, best, starts = top[is_heard], best[is_heard], np.flatnonzero(begins)
        # The variance of a mean over clustered values.
        excesses = np.add.reduceat(top - top.mean(), starts[::SOUNDS_A_STRETCH])
        stretches = len(excesses)
        spread = np.square(excesses).sum() / len(top) ** 2
        return cls(
            float(top.mean()),
            float(spread * stretches / (stretches - 1)) if stretches > 1 else np.nan,
            stretches,
            np.bincount(best[starts], minlength=symbols),
            np.bincount(best[starts], np.maximum.reduceat(top, starts), symbols),
        )


def hearings(posteriors: ocdata.FeatureArrays) -> list[Hearing]:
    return [Hearing.of(posteriors.values(position)) for position in range(len(posteriors))]
