"""Names for array types, and the runs in a sequence."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Float32 = NDArray[np.float32]


def run_starts(numbers: Array) -> Array:
    """Where each run of equal numbers starts.

    Args:
        numbers: Whole numbers, none negative.

    >>> run_starts(np.array([4, 4, 0, 7])).tolist()
    [0, 2, 3]
    """
    return np.flatnonzero(np.diff(numbers, prepend=-1))


def run_slices(numbers: Array) -> list[slice]:
    """The slice of each run of equal numbers.

    Args:
        numbers: Whole numbers, none negative.
    """
    return [slice(*ends) for ends in pairwise([*run_starts(numbers).tolist(), len(numbers)])]


def true_runs(flags: Array) -> Array:
    """The start and stop of each run of True, a row each.

    >>> true_runs(np.array([True, False, True, True])).tolist()
    [[0, 1], [2, 4]]
    """
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
