"""Ridge regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from ocmodels.examples import Examples
from ocmodels.runners.base import Model, Runner
from ocmodels.runners.linear import LinearModel
from ocmodels.runners.scaling import Scaler


@dataclass(frozen=True)
class Ridge(Runner):
    title = "ridge regression"
    classifies = False
    regresses = True
    repeats = 5
    grid: ClassVar = {"alpha": (1.0, 0.1, 10.0, 100.0)}

    alpha: PositiveFloat = 1.0  # per column, so that one grid suits 20 columns and 2,000

    def fit(self, train: Examples, seed: int) -> Model:
        from sklearn import linear_model

        scaler = Scaler.fit(train.x, standardise=self.scale)
        ridge = linear_model.Ridge(self.alpha * train.width, solver="cholesky", copy_X=False)
        ridge.fit(scaler(train.x), train.y, sample_weight=self.weights(train))
        return LinearModel(scaler, np.atleast_2d(ridge.coef_), np.atleast_1d(ridge.intercept_))
