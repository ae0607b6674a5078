"""The Viterbi search, against trying every path."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocdata.alignment import state_path
from ocdata.alignment.state_path import Graph, cheapest_path


def move_cost(graph, before, after):
    """The rules of the module's docstring, written out for one move."""
    gaps = graph.gaps.tolist()
    if after == before:
        return 0
    if after not in gaps and after - 1 not in gaps:
        return 0 if after == before + 1 else np.inf
    if before not in gaps and before + 1 not in gaps:
        return np.inf
    left = gaps.index(before if before in gaps else before + 1)
    reached = gaps.index(after if after in gaps else after - 1)
    if reached < left:
        return np.inf
    return graph.skip_costs[left:reached].sum() + graph.gap_cost * (after in gaps[1:-1])


def path_cost(graph, costs, path):
    states = [0, *path, graph.states - 1]
    moves = sum(move_cost(graph, *states[step : step + 2]) for step in range(len(states) - 1))
    return moves + costs[np.arange(len(path)), list(path)].sum()


@settings(max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 2), min_size=1, max_size=2), st.integers(1, 4), st.integers(0, 999))
def test_no_path_is_cheaper(sizes, steps, seed):
    random = np.random.default_rng(seed)
    graph = Graph.of_words(sizes, random.random(len(sizes)), 0.2)
    costs = random.random((steps, graph.states))
    path, total = cheapest_path(graph, lambda rows, states: costs[rows, states], steps)
    every_path = product(range(graph.states), repeat=steps)
    assert total == pytest.approx(min(path_cost(graph, costs, other) for other in every_path))
    assert total == pytest.approx(path_cost(graph, costs, path))


def test_a_long_text_is_followed_a_few_words_at_a_time():
    graph = Graph.of_words([3] * 1000, np.ones(1000), 1.0)
    is_said = ~np.isin(np.arange(graph.states), [*graph.gaps, *range(2001, 2080)])
    planted = np.repeat(np.flatnonzero(is_said), 2)
    widths = []

    def costs(rows, states):
        widths.append(states.stop - states.start)
        return np.float32(planted[rows, np.newaxis] != np.arange(states.start, states.stop))

    path, _ = cheapest_path(graph, costs, len(planted))
    np.testing.assert_array_equal(path, planted)
    assert max(widths) <= 4 * 2 * state_path.BEAM_WORDS + 1
