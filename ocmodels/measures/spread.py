"""Intervals from Student's t."""

import numpy as np
from scipy.special import stdtrit

from ocdata.core.arrays import Array

CONFIDENCE = 0.95
FEWEST = 3  # values whose spread is worth estimating


def margin(standard_error: float, degrees: int) -> float:
    """Half the width of an interval; NaN without degrees of freedom."""
    return float(stdtrit(degrees, (1 + CONFIDENCE) / 2) * standard_error)


def margin_of_mean(values: Array) -> float:
    if len(values) < 2:
        return np.nan
    return margin(values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1)
