"""Folds. They hold speakers, not recordings, so a speaker on both sides cannot be expressed."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ocdata.core.arrays import Array
from ocdata.core.errors import OcError, UsageError, listing
from ocmodels.fold_tables import NamedFold, read_folds
from ocmodels.tasks import Task

SPLITS = ("kfold", "speaker", "pairs", "holdout")
DEFAULT_FOLDS = 5
HOLDOUT_FOLDS = 3
MAX_PAIRS = 100  # beyond this, every speaker is still tested, but not with every partner

# Leave-one-out counts its errors on single speakers, and takes its AUC from left-out pairs.
Use = Literal["all", "counts", "auc"]


@dataclass(frozen=True, eq=False)
class Fold:
    test: Array  # places in the task's speakers
    train: Array
    repeat: int = 0
    use: Use = "all"

    def __post_init__(self) -> None:
        if np.intersect1d(self.test, self.train).size:
            raise ValueError("A speaker is on both sides of a fold.")


@dataclass(frozen=True, eq=False)
class People:
    """The speakers that may be split, with their labels in order of visit and their blocks."""

    speakers: Array
    block: Array
    labels: list[tuple[float, ...]]
    is_regression: bool

    @classmethod
    def of(cls, task: Task) -> "People":
        labels: list[dict[float, None]] = [{} for _ in task.speakers]
        for row in np.argsort(task.visit_order, kind="stable"):
            labels[task.speaker[row]][task.y[row].item()] = None
        return cls(
            np.arange(len(labels)), task.block, [(*own,) for own in labels], task.is_regression
        )

    def among(self, speakers: Array) -> "People":
        return People(np.asarray(speakers), self.block, self.labels, self.is_regression)

    def blocks(self) -> list[list[int]]:
        members: dict[int, list[int]] = {}
        for speaker in self.speakers.tolist():
            members.setdefault(self.block[speaker], []).append(speaker)
        return list(members.values())

    def classes(self, speakers: Iterable[int]) -> set[float]:
        return {label for speaker in speakers for label in self.labels[speaker]}

    def most_folds(self) -> int:
        """How many folds can each have every class."""
        blocks = self.blocks()
        if self.is_regression:
            return len(blocks)
        return min(Counter(label for block in blocks for label in self.classes(block)).values())

    def fold(self, test: Iterable[int], repeat: int = 0, use: Use = "all") -> Fold:
        """Everyone else trains, except those matched to a test speaker."""
        tested = np.array(sorted(test), int)
        is_free = ~np.isin(self.block[self.speakers], self.block[tested])
        return Fold(tested, self.speakers[is_free], repeat, use)


def make_folds(task: Task, split: str, folds: int | None, repeats: int, seed: int) -> list[Fold]:
    people, random = People.of(task), np.random.default_rng(seed)
    if split not in SPLITS:
        if not Path(split).is_file():
            raise UsageError(
                f'--split takes {", ".join(SPLITS)} or a table\'s file. There is no "{split}".'
            )
        return folds_of(task, read_folds(Path(split), task))
    if people.most_folds() < 2:
        raise OcError("All speakers of one class share a match_set, so they cannot be split.")
    if split == "kfold":
        return [f for n in range(repeats) for f in kfold(people, folds or DEFAULT_FOLDS, random, n)]
    if split == "holdout":
        return kfold(people, folds or HOLDOUT_FOLDS, random)[:1]
    if split == "pairs" and task.is_regression:
        raise UsageError("Pairs are of two classes. For regression use --split kfold or speaker.")
    if split == "pairs":
        return checked(task, [people.fold(pair) for pair in _pairs(people, random)])
    blocks = people.blocks()
    if task.is_regression or all(len(people.classes(b)) == len(task.classes) for b in blocks):
        return [people.fold(block) for block in blocks]
    singles = [_rebalanced(people, block, blocks, random) for block in blocks]
    return checked(task, singles + [people.fold(p, use="auc") for p in _pairs(people, random)])


def kfold(people: People, wanted: int, random: np.random.Generator, repeat: int = 0) -> list[Fold]:
    """Stratified folds, fewer than wanted if need be so that each has every class."""
    number, blocks = min(wanted, people.most_folds()), people.blocks()
    blocks = [blocks[place] for place in random.permutation(len(blocks))]
    members: list[list[int]] = [[] for _ in range(number)]
    if people.is_regression:
        blocks.sort(key=lambda block: sum(people.labels[s][0] for s in block) / len(block))
        for start in range(0, len(blocks), number):
            for place, block in zip(
                random.permutation(number), blocks[start : start + number], strict=False
            ):
                members[place] += block
        return [people.fold(test, repeat) for test in members]
    frequency = Counter(label for block in blocks for label in people.classes(block))
    described = []
    for block in blocks:
        classes = people.classes(block)
        rarest = min(classes, key=lambda label: (frequency[label], label))
        described.append(
            (rarest, tuple(sorted(people.labels[s][0] for s in block)), classes, block)
        )
    described.sort(key=lambda d: (frequency[d[0]], d[0], -len(d[2]), d[1]))
    held: list[Counter[object]] = [Counter() for _ in members]
    for rarest, first_labels, classes, block in described:
        loads = [
            (-sum(not has[label] for label in classes), has[first_labels], has[rarest], len(fold))
            for has, fold in zip(held, members, strict=True)
        ]
        place = loads.index(min(loads))
        members[place] += block
        held[place].update([first_labels, *classes])
    folds = [people.fold(test, repeat) for test in members]
    # Blocks with several classes can leave a fold short of one, although the counts allow it.
    is_complete = all(people.classes(test) == frequency.keys() for test in members)
    return folds if is_complete or number <= 2 else kfold(people, number - 1, random, repeat)


def inner_folds(people: People, wanted: int, seed: int) -> list[Fold]:
    """Folds within the training speakers, for tuning and early stopping. None if too few."""
    if people.most_folds() < 2:
        return []
    everyone = people.classes(people.speakers.tolist())
    folds = kfold(people, wanted, np.random.default_rng(seed))
    return [
        f for f in folds if people.is_regression or people.classes(f.train.tolist()) == everyone
    ]


def _rebalanced(
    people: People, test: list[int], blocks: list[list[int]], random: np.random.Generator
) -> Fold:
    """Training loses a speaker of each other class too.

    Otherwise the test speaker's class is always the one that is short, and a model that knows
    nothing is always wrong.
    """
    fold = people.fold(test, use="counts")
    train = set(fold.train.tolist())
    for label in sorted(people.classes(train) - people.classes(test)):
        candidates = [block for block in blocks if people.classes(block) == {label}]
        if len(candidates) > 1:
            train -= set(candidates[random.integers(len(candidates))])
    return Fold(fold.test, np.array(sorted(train)), use="counts")


def _pairs(people: People, random: np.random.Generator) -> Iterator[list[int]]:
    """One speaker of each class, as in Monen (2022). A matched set is its own pair."""
    everyone, blocks = people.classes(people.speakers.tolist()), people.blocks()
    complete = [block for block in blocks if people.classes(block) == everyone]
    partial = [block for block in blocks if people.classes(block) != everyone]
    yield from complete
    sides = [
        [b for b in partial if label in people.classes(b)] or complete for label in sorted(everyone)
    ]
    combinations: Iterable[Sequence[list[int]]] = itertools.product(*sides) if partial else ()
    if partial and math.prod(map(len, sides)) > MAX_PAIRS:
        number = max(MAX_PAIRS, *map(len, sides))
        rounds = [
            [
                side[place]
                for _ in range(-(-number // len(side)))
                for place in random.permutation(len(side))
            ]
            for side in sides
        ]
        combinations = list(zip(*rounds, strict=False))[:number]
    for combination in dict.fromkeys(frozenset(itertools.chain(*c)) for c in combinations):
        yield sorted(combination)


def folds_of(task: Task, tests: Sequence[NamedFold]) -> list[Fold]:
    people, places = People.of(task), {name: place for place, name in enumerate(task.speakers)}
    folds = []
    for repeat, test, train in tests:
        fold = people.fold((places[name] for name in test), repeat)
        allowed = fold.train if train is None else [places[name] for name in train]
        folds.append(Fold(fold.test, np.intersect1d(fold.train, allowed), repeat))
    return checked(task, folds)


def checked(task: Task, folds: list[Fold]) -> list[Fold]:
    people = People.of(task)
    for fold in folds:
        trained = people.classes(fold.train.tolist())
        absent = [name for number, name in enumerate(task.classes) if number not in trained]
        if absent or len(fold.train) < 2:
            tested = listing(task.speakers[place] for place in fold.test)
            raise OcError(
                f"Testing {tested} leaves {listing(absent) or 'too few'} without training speakers."
            )
    if task.classes and all(len(people.classes(fold.test.tolist())) < 2 for fold in folds):
        raise OcError(
            "No fold tests two classes, so there is no AUC. For one a fold, use --split speaker."
        )
    return folds
