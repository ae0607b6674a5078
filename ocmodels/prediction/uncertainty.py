"""From a model's score to a probability or an interval, learned from the run's test predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ocdata.core.arrays import Array
from ocmodels.metrics.predictions import Scored
from ocmodels.notices import RESEARCH_ONLY


@dataclass
class Prediction:
    file: str
    predicted: str | float
    probability: float | None = None  # of the positive class, or else of the predicted one
    probabilities: dict[str, float] | None = None
    low: float | None = None  # the 95 % prediction interval, in regression
    high: float | None = None
    warnings: list[dict[str, str]] = field(default_factory=list)
    notice: str = RESEARCH_ONLY


class Calibration:
    """Platt's scaling. A speaker is one observation, so few speakers give cautious values."""

    def __init__(self, tested: Scored, classes: Sequence[str]) -> None:
        from sklearn.linear_model import LogisticRegression

        rows, self._classes = tested.take(tested.in_counts), classes
        unit = np.unique(rows.speaker * len(classes) + rows.y, return_inverse=True)[1]
        weights = 1 / np.bincount(unit)[unit]
        weights *= weights.sum() / len(classes) / np.bincount(rows.y, weights)[rows.y]
        logits = self._logits(rows.scores)
        self._spread = logits.std() or 1.0
        self._fit = LogisticRegression(C=2.0).fit(
            logits / self._spread, rows.y, sample_weight=weights
        )
        if len(classes) == 2 and self._fit.coef_[0, 0] < 0:
            # A model that did worse than chance knows nothing; it does not know the opposite.
            self._fit.coef_[:], self._fit.intercept_[:] = 0, 0

    def prediction(self, file: str, scores: Array) -> Prediction:
        chances = np.zeros(len(self._classes))
        chances[self._fit.classes_] = self._fit.predict_proba(
            self._logits(scores[None]) / self._spread
        )[0]
        likeliest = int((chances + 1e-9 * scores).argmax())
        shown = float(chances[1 if len(chances) == 2 else likeliest])
        return Prediction(
            file,
            self._classes[likeliest],
            shown,
            dict(zip(self._classes, chances.tolist(), strict=True)),
        )

    @staticmethod
    def _logits(scores: Array) -> Array:
        logs: Array = np.log(scores.clip(1e-6))
        return (
            logs[:, 1:] - logs[:, :1]
            if scores.shape[1] == 2
            else logs - logs.mean(axis=1, keepdims=True)
        )


class Residuals:
    """Errors on unseen speakers' single recordings, with a degree of freedom a speaker."""

    def __init__(self, tested: Scored) -> None:
        squares = pd.Series((tested.predicted - tested.y) ** 2).groupby(tested.speaker).mean()
        self._half = float(
            stdtrit(max(len(squares) - 1, 1), 0.975)
            * np.sqrt(squares.mean() * (1 + 1 / len(squares)))
        )

    def prediction(self, file: str, scores: Array) -> Prediction:
        value = float(scores[0])
        return Prediction(file, value, low=value - self._half, high=value + self._half)
