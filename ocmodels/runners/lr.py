"""Logistic regression with an L2 penalty."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.base import Model, Runner
from ocmodels.runners.linear import LinearModel
from ocmodels.runners.scaling import Scaler


@dataclass(frozen=True)
class Lr(Runner):
    title = "logistic regression with an L2 penalty"

    C: PositiveFloat = 0.1
    solver: Literal["lbfgs", "liblinear"] = "lbfgs"
    max_iter: PositiveInt = 1000

    def fit(self, train: Examples, seed: int) -> Model:
        from scipy.linalg import solve_triangular
        from sklearn.linear_model import LogisticRegression

        scaler = Scaler.fit(train.x, standardise=self.scale)
        x, weights = scaler(train.x), self.weights(train)
        # liblinear stops at another point after a rotation, and it is there to give a paper's own.
        is_wide = x.shape[1] > 2 * len(x) and self.solver != "liblinear"
        design = _in_own_span(x) if is_wide else x
        # liblinear knows two classes only, so more are fitted one against the rest.
        one_each = self.solver == "liblinear" and len(train.classes) > 2
        targets = [train.y == c for c in range(len(train.classes))] if one_each else [train.y]
        fits = [
            LogisticRegression(
                C=self.C, solver=self.solver, max_iter=self.max_iter, random_state=seed
            ).fit(design, target, sample_weight=weights)
            for target in targets
        ]
        coefficients = np.vstack([fit.coef_ for fit in fits])
        if is_wide:
            coefficients = solve_triangular(design.T, coefficients.T).T @ x
        return LinearModel(scaler, coefficients, np.concatenate([fit.intercept_ for fit in fits]))


def _in_own_span(x: Array) -> Array:
    """The rows rotated into as many columns as there are rows. An L2 penalty does not notice."""
    gram = x @ x.T
    gram[np.diag_indices_from(gram)] += 1e-12 * gram.diagonal().max() + 1e-300
    return np.linalg.cholesky(gram)
