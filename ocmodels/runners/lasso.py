"""LASSO regression on the label, frame by frame where the feature has frames."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ocmodels.examples import Examples
from ocmodels.runners.base import Model, Runner
from ocmodels.runners.linear import LinearModel
from ocmodels.runners.scaling import Scaler

LOGIT_SLOPE = 4.0  # a logistic curve with slope 1 at 0.5, so scores keep the predictions' order


@dataclass(frozen=True)
class Lasso(Runner):
    title = "LASSO regression"
    takes = "either"
    regresses = True
    repeats = 2
    grid: ClassVar = {"alpha": (0.01, 0.1, 0.001, 0.0001)}

    alpha: PositiveFloat = 0.01
    max_iter: PositiveInt = 1000
    max_frames: PositiveInt = 200_000

    def fit(self, train: Examples, seed: int) -> Model:
        from sklearn import linear_model

        x, owner = (
            train.sample_frames(self.max_frames, seed)
            if train.has_frames
            else (train.x, np.arange(len(train)))
        )
        weights = self.weights(train) / (np.bincount(owner) if self.balance else 1)
        scaler = Scaler.fit(x, standardise=self.scale)
        if train.classes:
            targets, unit = np.eye(len(train.classes))[train.y, int(len(train.classes) == 2) :], 1.0
        else:
            targets, unit = train.y[:, None], train.y.std() or 1.0
        lasso = linear_model.Lasso(
            self.alpha * unit, precompute=len(x) > x.shape[1], max_iter=self.max_iter, copy_X=False
        ).fit(scaler(x), targets[owner], sample_weight=weights[owner])
        slope, middle = (LOGIT_SLOPE, 0.5) if train.classes else (1.0, 0.0)
        intercepts = slope * (np.atleast_1d(lasso.intercept_) - middle)
        return LinearModel(scaler, slope * np.atleast_2d(lasso.coef_), intercepts)

    def seconds(self, rows: int, width: int) -> float:
        return 0.02 + min(rows, self.max_frames) * width * 5e-8 + 1e-6 * width * min(rows, width)

    def bytes(self, rows: int, width: int) -> float:
        return 32.0 * min(rows, self.max_frames) * width
