"""95 % intervals from resampling whole speakers.

A plain bootstrap interval fails here twice. A perfect score on ten speakers has no spread, and
folds share training speakers, so their errors go together. So the bootstrap gives only the
variance. That is turned into an effective number of speakers, which cannot exceed the real one
and is lowered for cross-validation, and then into a score interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from ocdata.core.arrays import Array
from ocmodels.splits import Fold, People
from ocmodels.tasks import Task

RESAMPLES = 400
# Without an effect, cross-validation up to doubles the variance: each speaker sways the others'
# scores as much as they sway that speaker's. scripts/simulate_intervals.py checks this value.
CROSS_VALIDATION_VARIANCE = 1.7

Scale = Literal["share", "correlation", "positive", "signed"]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True, eq=False)
class Resampled:
    """A figure under each row of speaker weights. The first row gives each speaker 1."""

    values: Array
    scale: Scale
    speakers: float  # the most that the figure can be worth in independent observations
    chance: float | None = None

    @property
    def value(self) -> float:
        return float(self.values[0])


@dataclass(frozen=True, eq=False)
class Resampling:
    weights: Array  # (resample, speaker)
    inflation: float

    @classmethod
    def of(cls, task: Task, folds: Sequence[Fold], seed: int) -> "Resampling":
        """Speakers are drawn within their class, so that no resample lacks one."""
        strata = np.zeros(len(task.speakers), int)
        strata[task.speaker] = task.table["version_number"] * (len(task.classes) + 1)
        strata += [0 if task.is_regression else int(own[0]) for own in People.of(task).labels]
        random, weights = np.random.default_rng(seed), np.ones((RESAMPLES + 1, len(strata)))
        for stratum in np.unique(strata):
            own = np.flatnonzero(strata == stratum)
            weights[1:, own] = random.multinomial(len(own), np.ones(len(own)) / len(own), RESAMPLES)
        return cls(weights, inflation(folds))

    def estimate(self, figure: Resampled, alpha: float = 0.05) -> Estimate | None:
        """None if the figure cannot be computed, as an AUC without two classes."""
        found = self._interval(figure, alpha)
        if found is None or figure.chance is None or self.inflation == 1:
            return found
        # A useless model can cross-validate far below chance: what the test speakers have too
        # much of, its training speakers lack. On fresh speakers it would be at chance.
        return replace(found, high=max(found.high, figure.chance))

    def _interval(self, figure: Resampled, alpha: float) -> Estimate | None:
        if not math.isfinite(value := figure.value):
            return None
        z, others = float(ndtri(1 - alpha / 2)), figure.values[1:]
        others = others[np.isfinite(others)]
        if figure.scale == "share":
            variance = others.var() if len(others) else 0
            worth = (
                value * (1 - value) / variance
                if variance > 1e-12 < value * (1 - value)
                else math.inf
            )
            return wilson(value, min(worth, figure.speakers) / self.inflation, z)
        if figure.scale == "correlation":
            if figure.speakers <= 3:
                return Estimate(value, -1, 1)
            variance = max(_fisher(others).var() if len(others) else 0, 1 / (figure.speakers - 3))
            half, centre = z * math.sqrt(variance * self.inflation), float(_fisher(value))
            return Estimate(
                value, min(value, math.tanh(centre - half)), max(value, math.tanh(centre + half))
            )
        freedom = max(figure.speakers - 1, 1)
        spread = math.sqrt(
            (others.var() if len(others) else 0) * figure.speakers / freedom * self.inflation
        )
        half = float(stdtrit(freedom, 1 - alpha / 2)) * spread
        if figure.scale == "signed" or value <= 0:
            return Estimate(value, value - half, value + half)
        factor = math.exp(min(half / value, 10))
        return Estimate(value, value / factor, value * factor)

    def difference(self, one: Resampled, other: Resampled, alpha: float = 0.05) -> Estimate | None:
        """One minus the other, from their intervals and how they vary together (Zou's MOVER)."""
        first, second = self.estimate(one, alpha), self.estimate(other, alpha)
        if first is None or second is None:
            return None
        both = np.stack([one.values[1:], other.values[1:]])
        both = both[:, np.isfinite(both).all(axis=0)]
        together = np.corrcoef(both)[0, 1] if both.size and both.std(axis=1).min() > 1e-9 else 0

        def reach(a: float, b: float) -> float:
            return math.sqrt(max(a * a + b * b - 2 * together * a * b, 0))

        value = first.value - second.value
        return Estimate(
            value,
            value - reach(first.value - first.low, second.high - second.value),
            value + reach(first.high - first.value, second.value - second.low),
        )


def inflation(folds: Sequence[Fold]) -> float:
    tested, trained = (
        np.concatenate([getattr(f, side) for f in folds]) for side in ("test", "train")
    )
    return CROSS_VALIDATION_VARIANCE if np.isin(tested, trained).any() else 1.0


def wilson(share: float, observations: float, z: float = 1.959964) -> Estimate:
    """
    >>> print(wilson(1.0, 10))
    1.00 (0.72 to 1.00)
    """
    share, pull = min(max(share, 0.0), 1.0), z * z / observations
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return Estimate(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)))


def effective_number(weights: Array) -> float:
    """Kish's: how many equal contributors these unequal ones are worth."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def _fisher(r: Array | float) -> Array:
    return np.asarray(np.arctanh(np.clip(r, -0.999, 0.999)))
