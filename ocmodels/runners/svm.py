"""A support vector machine. Its kernel is one matrix product, far faster than libsvm's own loop."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.base import Model, Runner, class_scores
from ocmodels.runners.images import as_image_coordinates
from ocmodels.runners.scaling import Scaler

MAX_ROWS_FOR_A_MATRIX = 10_000  # 0.8 GB; past this, libsvm computes the kernel as it goes
MARGIN_LOGIT = 2.0  # a row on the margin scores 0.88. Scores are not calibrated probabilities


@dataclass(frozen=True)
class Svm(Runner):
    title = "a support vector machine"
    regresses = True

    C: PositiveFloat = 1.0
    kernel: Literal["rbf", "linear", "poly"] = "rbf"
    gamma: Literal["scale", "auto"] | PositiveFloat = "scale"  # as in scikit-learn
    degree: PositiveInt = 3
    max_iter: Literal[-1] | PositiveInt = -1
    image: bool = False  # compare MFCC matrices as Kim's 224 x 224 images

    def fit(self, train: Examples, seed: int) -> Model:
        from sklearn.svm import SVC, SVR

        raw = as_image_coordinates(train) if self.image else train.x
        scaler = Scaler.fit(raw, standardise=self.scale)
        x = scaler(raw)
        # An image's coordinates have no origin of their own, so only their spread can set a scale.
        variance = x.var(axis=0).sum() if self.image else x.shape[1] * x.var()
        automatic = {"scale": 1 / (variance or 1), "auto": 1 / x.shape[1]}
        gamma = float(automatic[self.gamma] if isinstance(self.gamma, str) else self.gamma)
        kernel = Kernel(self.kernel, gamma, self.degree)
        by_matrix = len(x) <= MAX_ROWS_FOR_A_MATRIX
        settings = {"kernel": "precomputed"} if by_matrix else vars(kernel)
        machine = (SVC if train.classes else SVR)(C=self.C, max_iter=self.max_iter, **settings)
        centre, spread = (0.0, 1.0) if train.classes else (train.y.mean(), train.y.std() or 1.0)
        target = train.y if train.classes else (train.y - centre) / spread
        machine.fit(kernel(x, x) if by_matrix else x, target, sample_weight=self.weights(train))
        support = x[machine.support_] if by_matrix else None
        return SvmModel(scaler, kernel, machine, support, self.image, float(centre), float(spread))

    def seconds(self, rows: int, width: int) -> float:
        return 0.01 + rows * rows * (4e-8 + 3e-11 * width) + 3e-8 * rows * width

    def bytes(self, rows: int, width: int) -> float:
        return 32.0 * rows * width + 16.0 * min(rows, MAX_ROWS_FOR_A_MATRIX) ** 2


@dataclass
class Kernel:
    kernel: str
    gamma: float
    degree: int

    def __call__(self, a: Array, b: Array) -> Array:
        from sklearn.metrics.pairwise import pairwise_kernels

        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": 0}  # SVC's coef0
        return np.asarray(pairwise_kernels(a, b, self.kernel, filter_params=True, **settings))


@dataclass
class SvmModel(Model):
    scaler: Scaler
    kernel: Kernel
    machine: Any
    support: Array | None
    image: bool
    centre: float
    spread: float

    def predict(self, examples: Examples) -> Array:
        x = self.scaler(as_image_coordinates(examples) if self.image else examples.x)
        if self.support is not None:
            against_support = self.kernel(x, self.support)
            x = np.zeros((len(x), self.machine.shape_fit_[0]))
            x[:, self.machine.support_] = against_support
        if not examples.classes:
            return np.asarray(self.machine.predict(x) * self.spread + self.centre)[:, None]
        return class_scores(MARGIN_LOGIT * self.machine.decision_function(x))
