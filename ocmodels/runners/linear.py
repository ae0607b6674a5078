"""The fitted model that lr, lasso and ridge share."""

from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.base import Explanation, Model, class_scores
from ocmodels.runners.scaling import Scaler


@dataclass
class LinearModel(Model):
    scaler: Scaler
    weights: Array  # (output, column)
    intercepts: Array

    def predict(self, examples: Examples) -> Array:
        if examples.has_frames:  # the mean of the frames' predictions is that of their mean
            x = np.stack([examples.frames(number).mean(axis=0) for number in range(len(examples))])
        else:
            x = examples.x
        outputs: Array = self.scaler(x) @ self.weights.T + self.intercepts
        return class_scores(outputs) if examples.classes else outputs

    def explain(self, test: Examples) -> Explanation:
        return {"weights": self.weights[:, : test.width]}
