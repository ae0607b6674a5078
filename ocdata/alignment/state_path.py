"""The cheapest path through a text's states, by the Viterbi algorithm.

Each word is a chain of states, and a gap state lies before, between and after the words. A path
stays in a state or moves to the next. It may pass a gap by, and it may skip whole words at a price.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Array, Float32

BLOCK_STEPS = 200
# Only the words this near the best path so far are followed, which keeps time and memory linear.
BEAM_WORDS = 80

# The cost of some steps (rows) in some states (columns).
Costs = Callable[[slice, slice], Float32]


@dataclass(frozen=True)
class Graph:
    gaps: Array  # the state of the gap before each word, and of the one after the last
    skip_costs: Array  # of omitting each word
    gap_cost: float  # of entering a gap between two words

    @classmethod
    def of_words(cls, sizes: Sequence[int], skip_costs: Array, gap_cost: float) -> "Graph":
        """For words of these numbers of states, each at least 1."""
        return cls(np.cumsum([0, *np.add(sizes, 1)]), skip_costs, gap_cost)

    @property
    def states(self) -> int:
        return int(self.gaps[-1]) + 1


@dataclass(frozen=True)
class Trace:
    """The choices made in one block of steps, for the states that were followed in it."""

    gaps: Array
    moved: Array  # (step, state from the first gap on): whether the path came from another state
    origins: Array  # (step, gap): the state from which the path came to that word boundary


def cheapest_path(graph: Graph, costs: Costs, steps: int) -> tuple[Array, float]:
    """The state at each step, and the total cost."""
    skipped = np.concatenate([[0], np.cumsum(graph.skip_costs)])
    entry_costs = np.full(len(graph.gaps), graph.gap_cost)
    entry_costs[[0, -1]] = 0
    totals = np.full(graph.states, np.inf)
    totals[0] = 0
    traces = []
    for first in range(0, steps, BLOCK_STEPS):
        centre = int(np.searchsorted(graph.gaps, totals.argmin()))
        near = slice(max(centre - BEAM_WORDS, 0), centre + BEAM_WORDS + 1)
        gaps = graph.gaps[near]
        states = slice(gaps[0], gaps[-1] + 1)
        totals[: states.start] = totals[states.stop :] = np.inf
        block = costs(slice(first, min(first + BLOCK_STEPS, steps)), states)
        traces.append(_advance(totals[states], block, gaps, skipped[near], entry_costs[near]))
    arrivals, origins = _at_boundaries(totals, graph.gaps, skipped)
    return _traced_back(traces, int(origins[-1])), float(arrivals[-1])


def _advance(
    totals: Array, costs: Float32, gaps: Array, skipped: Array, entry_costs: Array
) -> Trace:
    """Carry the totals through a block, in place."""
    trace = Trace(gaps, np.empty(costs.shape, bool), np.empty((len(costs), len(gaps)), np.int32))
    own_gaps = gaps - gaps[0]
    first_states = own_gaps[:-1] + 1
    moves = np.empty(len(totals))
    for step, row in enumerate(costs):
        arrivals, trace.origins[step] = _at_boundaries(totals, own_gaps, skipped)
        moves[1:] = totals[:-1]
        moves[own_gaps] = arrivals + entry_costs
        moves[first_states] = arrivals[:-1]
        np.less(moves, totals, out=trace.moved[step])
        np.minimum(moves, totals, out=totals)
        totals += row
    return trace


def _at_boundaries(totals: Array, gaps: Array, skipped: Array) -> tuple[Array, Array]:
    """The cheapest way to each word boundary, skipping any words, and the state that it leaves."""
    word_ends = np.maximum(gaps - 1, 0)
    leaving = np.where(totals[word_ends] < totals[gaps], word_ends, gaps)
    relative = totals[leaving] - skipped
    best = np.minimum.accumulate(relative)
    return best + skipped, np.maximum.accumulate(np.where(relative == best, leaving, 0))


def _traced_back(traces: Sequence[Trace], state: int) -> Array:
    path = []
    for trace in reversed(traces):
        offset = int(trace.gaps[0])
        boundaries = {int(gap) + 1: number for number, gap in enumerate(trace.gaps)}
        boundaries |= {int(gap): number for number, gap in enumerate(trace.gaps)}
        for step in reversed(range(len(trace.moved))):
            path.append(state)
            if not trace.moved[step, state - offset]:
                continue
            if state in boundaries:
                state = offset + int(trace.origins[step, boundaries[state]])
            else:
                state -= 1
    return np.array(path[::-1], int)
