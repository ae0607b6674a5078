"""Early stopping on the loss of training speakers that were held aside."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.base import Model

Weights = TypeVar("Weights")


class EarlyStopping(Generic[Weights]):
    best: Weights

    def __init__(self, validation: Examples, weights: Array, patience: int | None) -> None:
        self._validation, self._weights, self._patience = validation, weights, patience
        self._lowest: float | None = None
        self._epochs_since = 0

    def is_due(self, model: Model, copy_weights: Callable[[], Weights]) -> bool:
        """Call after each epoch. The best weights so far are kept in `best`."""
        scores = model.predict(self._validation.unlabelled())
        right = scores[np.arange(len(scores)), self._validation.y]
        loss = float(np.average(-np.log(np.maximum(right, 1e-12)), weights=self._weights))
        self._epochs_since += 1
        if self._lowest is None or loss < self._lowest:
            self.best, self._lowest, self._epochs_since = copy_weights(), loss, 0
        return self._patience is not None and self._epochs_since >= self._patience
