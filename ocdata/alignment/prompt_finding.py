"""Finding the takes of a list's prompts in a long recording."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ocdata.alignment.prompt_breaks import Places
from ocdata.alignment.prompt_matching import MIN_GAIN, Matcher, Template, warp
from ocdata.alignment.prompt_search import OMISSION_COST, Passage, search
from ocdata.alignment.speech_stretches import Speech
from ocdata.core.arrays import Array
from ocdata.core.progress import progress_step

FIRST_THRESHOLD = 1.5
THRESHOLD_SHARE = 0.55
MIN_THRESHOLD = 1.5
PASSES = 2


@dataclass(frozen=True)
class Take:
    prompt: int
    start: float
    end: float
    confidence: float
    check: str


@dataclass(frozen=True)
class Found:
    takes: list[Take] = field(default_factory=list)
    begun: set[int] = field(default_factory=set)  # the prompts that have a false start


@dataclass(frozen=True)
class Warped:
    """A passage of a prompt that is read, with each frame's state and its likeness to that."""

    passage: Passage
    frames: slice
    path: Array
    likeness: Array


def find_prompts(speech: Speech, templates: Sequence[Template]) -> Found:
    """Search, learn the speaker's pace and sounds from what was found, and search again."""
    if not len(speech.frames) or not templates:
        return Found()
    places, matcher = Places(speech), Matcher(speech, templates, FIRST_THRESHOLD)
    with progress_step("Finding the prompts", PASSES * len(speech.frames)) as advance:
        for number in range(PASSES):
            passages = search(matcher.gains, matcher.chains(), places.breaks, advance)
            read = [one for one in passages if templates[one.prompt].held_sound is None]
            warped = [_warped(passage, places, matcher) for passage in read]
            takes = [one for one in warped if not one.passage.is_false_start]
            if number + 1 < PASSES and takes:
                _learn(matcher, places, takes)
    return Found(
        [
            Take(p.prompt, *places.times(p.first, p.last), 1, "")
            for p in passages
            if not p.is_false_start
        ]
    )


def _warped(passage: Passage, places: Places, matcher: Matcher) -> Warped:
    frames = places.frames(passage.first, passage.last)
    likeness = matcher.likeness(frames, passage.prompt)
    gains = np.maximum(likeness - matcher.threshold, MIN_GAIN)
    path = warp(gains, matcher.chains().step_costs[passage.prompt], OMISSION_COST)
    return Warped(passage, frames, path, likeness[np.arange(len(path)), path])


def _learn(matcher: Matcher, places: Places, takes: list[Warped]) -> None:
    paces = [(take.path[-1] - take.path[0] + 1) / len(take.path) for take in takes]
    matcher.pace = float(np.clip(np.median(paces), 0.2, 1.5))
    matcher.adapt(
        np.concatenate([np.arange(take.frames.start, take.frames.stop) for take in takes]),
        np.concatenate([np.full(len(take.path), take.passage.prompt) for take in takes]),
        np.concatenate([take.path for take in takes]),
    )
    typical = np.median([_warped(t.passage, places, matcher).likeness.mean() for t in takes])
    matcher.threshold = max(MIN_THRESHOLD, THRESHOLD_SHARE * float(typical))
