"""How like each frame of a recording is to each frame of the prompts' synthetic readings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ocdata.alignment.held_sounds import steadiness, unlikeness
from ocdata.alignment.prompt_search import MAX_STEP, Chains
from ocdata.alignment.speech_stretches import Speech
from ocdata.core.arrays import Array, Float32

COMPONENTS = 128
WHITENING = 0.25  # the power of its variance by which a component is divided; 0.5 is in full
BLOCK_FRAMES = 4096
MIN_GAIN = -1.5  # so that a cough or a misread word costs little more than any other
STEP_WEIGHT = 0.6
HELD_STATES = 8
UNLIKENESS_COST, MAX_UNLIKENESS_COST = 0.5, 7.0  # for each dB, and for a whole stretch
WORD_PAUSE_WEIGHT = 6.0
RIDGE_FRAMES = 300
FOLDS, FOLD_STRETCHES = 4, 1


@dataclass(frozen=True)
class Template:
    """What a prompt should sound like: the frames of its reading, or a held sound."""

    frames: Array = field(default_factory=lambda: np.empty((0, 0)))
    words: int = 1
    held_sound: str | None = None  # empty for any


class Matcher:
    """Likeness is a z-score: against how like the frame is to synthetic speech in general.

    Attributes:
        threshold: The likeness at which a frame gains nothing.
        pace: The frames of synthetic speech that go by in one frame of the recording.
    """

    def __init__(self, speech: Speech, templates: Sequence[Template], threshold: float) -> None:
        self.threshold, self.pace = threshold, 0.8
        self._templates = templates
        self._is_held = np.array([template.held_sound is not None for template in templates])
        self._lengths = np.where(self._is_held, HELD_STATES, [len(t.frames) for t in templates])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._is_held_state = np.repeat(self._is_held, self._lengths)
        self._stretch_of = speech.stretch_of
        self.steadiness = np.array([steadiness(speech.levels[a:b]) for a, b in speech.stretches])
        self._held_gains = self._gains_of_held_sounds(speech)
        self._unadapted = self._frames = np.zeros((len(speech.frames), 1), np.float32)
        self._states = np.zeros((self._lengths.sum(), 1), np.float32)
        is_read = self.steadiness[speech.stretch_of] < 0.5
        if not self._is_held.all() and is_read.any():
            readings = np.concatenate([t.frames for t in templates if t.held_sound is None])
            self._unadapted, states = _common_space(speech.frames, is_read, readings)
            self._states = np.zeros((self._lengths.sum(), states.shape[1]), np.float32)
            self._states[~self._is_held_state] = states
            self._frames = self._scaled(self._unadapted)

    def chains(self) -> Chains:
        """A step is as likely as in a Poisson process, and costs nothing on average."""
        steps = np.arange(MAX_STEP + 1)
        chances = self.pace**steps / np.cumprod(np.maximum(steps, 1))
        costs = -np.log(chances)
        costs = STEP_WEIGHT * (costs - costs.min())
        is_word = np.array([template.words == 1 for template in self._templates])
        return Chains(
            self._lengths,
            np.where(self._is_held[:, np.newaxis], 0, costs),
            np.where(is_word, WORD_PAUSE_WEIGHT, 1),
        )

    def gains(self, frames: slice) -> Float32:
        """(frame, state) for all prompts."""
        gains: Float32 = self._frames[frames] @ self._states.T
        gains -= np.float32(self.threshold)
        np.maximum(gains, np.float32(MIN_GAIN), out=gains)
        stretches = self._stretch_of[frames]
        # A held vowel is like a vowel of any sentence, for as long as it lasts.
        is_steady = self.steadiness[stretches] >= 1
        gains[is_steady] = np.minimum(gains[is_steady], 0)
        gains[:, self._is_held_state] = self._held_gains[stretches].repeat(HELD_STATES, axis=1)
        return gains

    def likeness(self, frames: slice, prompt: int) -> Float32:
        """(frame, state) for one prompt that is read."""
        states = self._states[self._starts[prompt] :][: self._lengths[prompt]]
        likeness: Float32 = self._frames[frames] @ states.T
        return likeness

    def adapt(self, frames: Array, prompts: Array, places: Array) -> None:
        """Learn how this speaker's sounds map to the synthetic ones, from frames and their states.

        No frame is mapped by what was learnt from itself, or a wrong match would confirm itself.
        """
        targets = self._states[self._starts[prompts] + places]
        sources = self._unadapted[frames]
        prior = RIDGE_FRAMES / sources.shape[1] * np.eye(sources.shape[1], dtype=np.float32)
        shrinkage = np.mean(np.vecdot(sources, targets))
        fold_of = self._stretch_of // FOLD_STRETCHES % FOLDS
        adapted = np.empty_like(self._unadapted)
        for fold in range(FOLDS):
            x, y = (values[fold_of[frames] != fold] for values in (sources, targets))
            mapping = np.linalg.solve(x.T @ x + prior, x.T @ y + shrinkage * prior)
            adapted[fold_of == fold] = self._unadapted[fold_of == fold] @ mapping
        self._frames = self._scaled(adapted)

    def _scaled(self, frames: Float32) -> Float32:
        """So that each frame's products with the states have a standard deviation of 1."""
        states = self._states[~self._is_held_state]
        variances = np.vecdot(frames @ (states.T @ states / len(states)), frames)
        scaled: Float32 = frames / np.sqrt(np.maximum(variances, 1e-12))[:, np.newaxis]
        return scaled

    def _gains_of_held_sounds(self, speech: Speech) -> Array:
        """(stretch, held prompt): the gain of each of its frames."""
        sounds = [t.held_sound for t in self._templates if t.held_sound is not None]
        gains = np.repeat(self.steadiness[:, np.newaxis], len(sounds), axis=1)
        frames = np.bincount(speech.stretch_of, minlength=len(gains))
        for number in np.flatnonzero(self.steadiness > 0):
            distances = unlikeness(speech.levels[slice(*speech.stretches[number])], sounds)
            costs = np.minimum(UNLIKENESS_COST * distances, MAX_UNLIKENESS_COST)
            gains[number] -= costs / max(frames[number], 1)
        return gains


def _common_space(frames: Array, is_read: Array, readings: Array) -> tuple[Float32, Float32]:
    """Both as unit vectors, without what is constant in a voice, in their main components."""
    own_mean, own_covariance = _moments(frames, np.flatnonzero(is_read))
    mean, covariance = _moments(readings, np.arange(len(readings)))
    variances, components = np.linalg.eigh(own_covariance + covariance)
    variances = np.maximum(variances, 1e-6 * variances[-1] + 1e-12)
    basis = (components * variances**-WHITENING)[:, -COMPONENTS:].astype(np.float32)
    return _projected(frames, own_mean, basis), _projected(readings, mean, basis)


def _moments(frames: Array, chosen: Array) -> tuple[Array, Array]:
    total, products = np.zeros(frames.shape[1]), np.zeros((frames.shape[1], frames.shape[1]))
    for first in range(0, len(chosen), BLOCK_FRAMES):
        block = frames[chosen[first : first + BLOCK_FRAMES]].astype(np.float32)
        total += block.sum(axis=0)
        products += block.T @ block
    mean = total / len(chosen)
    return mean.astype(np.float32), products / len(chosen) - np.outer(mean, mean)


def _projected(frames: Array, mean: Array, basis: Float32) -> Float32:
    blocks = np.split(frames, range(BLOCK_FRAMES, len(frames), BLOCK_FRAMES))
    projected: Float32 = np.concatenate([(block - mean) @ basis for block in blocks])
    projected /= np.maximum(np.linalg.norm(projected, axis=1, keepdims=True), 1e-12)
    return projected


def warp(gains: Float32, step_costs: Array, omission_cost: float) -> Array:
    """The state of each frame on the best path through one prompt, as the search would take it."""
    places = np.arange(gains.shape[1])
    scores = gains[0] - omission_cost * places
    steps = np.zeros(gains.shape, np.int8)
    options = np.full((len(step_costs), len(places)), -np.inf)
    for frame in range(1, len(gains)):
        for step, cost in enumerate(step_costs[: len(places)]):
            options[step, step:] = scores[: len(places) - step] - cost
        steps[frame] = options.argmax(axis=0)
        scores = options.max(axis=0) + gains[frame]
    path = np.empty(len(gains), int)
    path[-1] = np.argmax(scores - omission_cost * places[::-1])
    for frame in range(len(gains) - 1, 0, -1):
        path[frame - 1] = path[frame] - steps[frame, path[frame]]
    return path
