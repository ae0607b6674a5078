"""The cheapest path through ordered states, where a jump costs the square of its length."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from ocdata.core.arrays import Array, Float32


def smoothest_path(costs: Iterable[Float32], frames: int, states: int, penalty: float) -> Array:
    """A state for each frame, given blocks of (frame, state) costs and the cost of one step."""
    origins = np.empty((frames, states), np.uint16)
    totals = np.zeros(states, np.float32)
    first = 0
    for block in costs:
        _compiled_advance()(totals, block, np.float32(penalty), origins[first : first + len(block)])
        first += len(block)
    path = np.empty(frames, np.intp)
    state = int(totals.argmin())
    for frame in reversed(range(frames)):
        path[frame] = state
        state = origins.item(frame, state)
    return path


@cache
def _compiled_advance() -> Callable[[Float32, Float32, np.float32, Array], None]:
    from numba import njit

    compiled: Callable[[Float32, Float32, np.float32, Array], None] = njit(_advance)
    return compiled


def _advance(totals: Float32, costs: Float32, penalty: np.float32, origins: Array) -> None:
    """Carry the totals through a block of frames, noting where each state is best reached from.

    The best origin of state i minimises height[k] - 2ik * penalty, with height[k] = totals[k] +
    k^2 * penalty. It lies on the heights' lower convex hull and never falls as i rises, so a
    frame takes time linear in the number of states.
    """
    states = len(totals)
    hull = np.empty(states, np.int64)
    heights = np.empty(states, np.float64)
    arrivals = np.empty(states, np.float32)
    for frame in range(len(costs)):
        last = -1
        for state in range(states):
            height = totals[state] + np.float64(penalty) * state * state
            while last > 0 and (heights[last] - heights[last - 1]) * (state - hull[last]) >= (
                height - heights[last]
            ) * (hull[last] - hull[last - 1]):
                last -= 1
            last += 1
            hull[last], heights[last] = state, height
        corner = 0
        cheapest = np.float32(np.inf)
        for state in range(states):
            slope = 2.0 * state * penalty
            while corner < last and heights[corner + 1] - heights[corner] < slope * (
                hull[corner + 1] - hull[corner]
            ):
                corner += 1
            origin = hull[corner]
            origins[frame, state] = origin
            jump = np.float32((state - origin) ** 2) * penalty
            arrivals[state] = totals[origin] + jump + costs[frame, state]
            cheapest = min(cheapest, arrivals[state])
        for state in range(states):
            totals[state] = arrivals[state] - cheapest
