"""Standardising, and filling in what could not be measured, from training rows alone."""

from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Array, Float32


@dataclass
class Scaler:
    mean: Array
    spread: Array
    standardise: bool
    sometimes_missing: Array

    @classmethod
    def fit(cls, x: Float32, *, standardise: bool) -> "Scaler":
        missing = np.isnan(x)
        if not missing.any():
            mean, spread = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)
        else:
            known = np.maximum((~missing).sum(axis=0), 1)
            mean = np.nansum(x, axis=0, dtype=float) / known
            spread = np.sqrt(np.nansum(np.square(x - mean), axis=0) / known)
        # A column that training never saw vary, or never saw at all, says nothing about a test row.
        spread[spread <= 1e-6 * np.abs(mean)] = np.inf
        partly = np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
        return cls(mean, spread, standardise, partly)

    def __call__(self, x: Float32, kind: type = np.float64) -> Array:
        """That a measure could not be taken is itself a sign, so it gets a column at the end."""
        scaled: Array = x.astype(kind)
        if self.standardise:
            scaled -= self.mean
            scaled /= self.spread
        if (missing := np.isnan(x)).any():
            scaled = np.where(missing, 0 if self.standardise else self.mean, scaled).astype(kind)
        if len(self.sometimes_missing):
            scaled = np.hstack([scaled, missing[:, self.sometimes_missing]], dtype=kind)
        return scaled
