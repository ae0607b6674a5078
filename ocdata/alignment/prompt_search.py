"""The likeliest way in which a list of prompts was read, by one-pass dynamic time warping.

Each prompt is a chain of states, one for each frame of its synthetic reading. A frame of the
recording gains by being like its state, and gains nothing if it is left between prompts. So a
remark is left out, and a prompt is found only where it gains more than it costs to begin it.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.core.progress import Advance

BLOCK_FRAMES = 128
MAX_STEP = 3  # the most states that one frame may move on
IMPOSSIBLE = np.float32(-1e9)
# In the unit of a frame's gain, which is about 1 where it matches.
TAKE_COST = 2.0
RETAKE_COST = 2.0
SKIP_COST = 2.0
COST_PER_SKIPPED = 0.3
JUMP_COST = 9.0  # to go on anywhere in the list, as when a prompt is read again at the end
FALSE_START_COST = 6.0
OMISSION_COST = 0.8  # for each state left out at a prompt's beginning or end
BETWEEN, TAKE, FALSE_START = range(3)


class Gains(Protocol):
    def __call__(self, frames: slice) -> Float32:
        """(frame, state) gains, with the states of all prompts in the list's order."""


@dataclass(frozen=True)
class Chains:
    """The prompts' states."""

    lengths: Array  # by prompt
    step_costs: Array  # (prompt, step), for a frame to move on by 0 to MAX_STEP states
    pause_weights: Array  # by prompt: how much a pause inside it counts


@dataclass(frozen=True)
class Breaks:
    """The places at which a prompt may begin or end. The first is 0, and the last is the end."""

    frames: Array  # the frame that follows each
    cut_costs: Array  # to begin or end there
    pause_costs: Array  # to go on through it


class Passage(NamedTuple):
    prompt: int
    first: int  # the numbers of its breaks
    last: int
    is_false_start: bool
    gain: float


def search(gains: Gains, chains: Chains, breaks: Breaks, advance: Advance) -> list[Passage]:
    """The passages of the best path, in the order of time. `advance` is given frames."""
    paths = _Paths(chains, len(breaks.frames))
    number_at = {int(frame): number for number, frame in enumerate(breaks.frames)}
    frames = int(breaks.frames[-1])
    for first in range(0, frames, BLOCK_FRAMES):
        block = gains(slice(first, first + BLOCK_FRAMES))
        for frame, row in enumerate(block, start=first):
            number = number_at.get(frame)
            if number is not None:
                paths.end_prompts(number, breaks.cut_costs[number])
                paths.pause(breaks.pause_costs[number])
            paths.step()
            if number is not None:
                paths.begin_prompts(number, breaks.cut_costs[number])
            paths.scores += row
        advance(len(block))
    paths.end_prompts(len(breaks.frames) - 1, breaks.cut_costs[-1])
    return paths.best()


class _Paths:
    """The best path into each state, and into each position between two prompts.

    At position k, prompt k is the next. A path remembers only the break at which its prompt began,
    so that nothing is stored for a frame and a state.
    """

    def __init__(self, chains: Chains, breaks: int) -> None:
        prompts = len(chains.lengths)
        self._starts = np.cumsum(chains.lengths) - chains.lengths
        self._prompt = np.repeat(np.arange(prompts), chains.lengths)
        place = np.arange(len(self._prompt)) - self._starts[self._prompt]
        remaining = chains.lengths[self._prompt] - 1 - place
        self._late_costs = np.float32(OMISSION_COST) * place.astype(np.float32)
        self._early_costs = np.float32(OMISSION_COST) * remaining.astype(np.float32)
        self._pause_weights = chains.pause_weights[self._prompt].astype(np.float32)
        self._step_costs = [
            np.where(place >= step, costs[self._prompt], -IMPOSSIBLE).astype(np.float32)
            for step, costs in enumerate(chains.step_costs.T)
        ]
        self.scores = np.full(len(self._prompt), IMPOSSIBLE)
        self._began = np.zeros(len(self._prompt), np.int32)
        self._waiting = np.full(prompts + 1, IMPOSSIBLE)
        self._waiting[0] = 0
        # By break: how each position was reached, and from which position each prompt was begun.
        self._kinds = np.zeros((breaks, prompts + 1), np.int8)
        self._firsts = np.zeros((breaks, prompts + 1), np.int32)
        self._origins = np.zeros((breaks, prompts), np.int16)

    def step(self) -> None:
        scores, began = self.scores - self._step_costs[0], self._began.copy()
        for step, costs in enumerate(self._step_costs[1:], start=1):
            moved = self.scores[:-step] - costs[step:]
            is_better = moved > scores[step:]
            np.maximum(scores[step:], moved, out=scores[step:])
            # Without branches, this is several times as fast as numpy's `where`.
            began[step:] += is_better * (self._began[:-step] - began[step:])
        self.scores, self._began = scores, began

    def pause(self, cost: float) -> None:
        self.scores -= np.float32(cost) * self._pause_weights

    def end_prompts(self, number: int, cut_cost: float) -> None:
        endings = (
            (TAKE, slice(1, None), self.scores - self._early_costs),
            (FALSE_START, slice(None, -1), self.scores - np.float32(FALSE_START_COST)),
        )
        for kind, positions, scores in endings:
            best = np.maximum.reduceat(scores, self._starts)
            is_best = scores == best[self._prompt]
            began = np.maximum.reduceat(self._began * is_best, self._starts)
            best -= np.float32(cut_cost)
            is_better = best > self._waiting[positions]
            self._waiting[positions][is_better] = best[is_better]
            self._kinds[number, positions][is_better] = kind
            self._firsts[number, positions][is_better] = began[is_better]
        # Only differences count, and single precision keeps those best near zero.
        top = self._waiting.max()
        self._waiting -= top
        self.scores -= top

    def begin_prompts(self, number: int, cut_cost: float) -> None:
        scores, self._origins[number] = _best_origins(self._waiting)
        begun = (scores - cut_cost - TAKE_COST).astype(np.float32)[self._prompt] - self._late_costs
        self._began[begun > self.scores] = number
        np.maximum(self.scores, begun, out=self.scores)

    def best(self) -> list[Passage]:
        passages = []
        number, position = len(self._kinds) - 1, int(self._waiting.argmax())
        while number > 0:
            kind = self._kinds[number, position]
            if kind == BETWEEN:
                number -= 1
                continue
            prompt = position - 1 if kind == TAKE else position
            first = int(self._firsts[number, position])
            passages.append(Passage(prompt, first, number, bool(kind == FALSE_START), 0.0))
            number, position = first, int(self._origins[first, prompt])
        return passages[::-1]


def _best_origins(waiting: Array) -> tuple[Array, Array]:
    """For each prompt, the best score with which it can begin, and the position that gives it."""
    prompts = np.arange(len(waiting) - 1)
    tilted = waiting[:-1] + COST_PER_SKIPPED * prompts
    best_before = np.maximum.accumulate(tilted)
    before = np.maximum.accumulate(np.where(tilted == best_before, prompts, 0))
    options = [
        (waiting[:-1], prompts),
        (waiting[1:] - RETAKE_COST, prompts + 1),
        (best_before - COST_PER_SKIPPED * prompts - SKIP_COST, before),
        (np.full(len(prompts), waiting.max() - JUMP_COST), np.full(len(prompts), waiting.argmax())),
    ]
    scores, origins = (np.array(values) for values in zip(*options, strict=True))
    chosen = scores.argmax(axis=0)
    return scores[chosen, prompts], origins[chosen, prompts]
