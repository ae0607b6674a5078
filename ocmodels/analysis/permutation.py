"""A permutation test that moves labels between speakers, and fits every fold again."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Array
from ocdata.core.errors import OcError
from ocdata.core.parallel import in_threads
from ocdata.core.progress import with_progress
from ocmodels.metrics.figures import headline
from ocmodels.tasks import Task
from ocmodels.training.plan import Plan

# AUC has few distinct values in a small study. The margin, which lies within 1, breaks its ties.
MARGIN_WEIGHT = 1e-6

Labels = tuple[float, ...]  # one speaker's, in order of visit


@dataclass(frozen=True)
class PermutationTest:
    observed: float  # on one repeat of the folds, as each permutation is
    p: float
    permutations: int
    is_exact: bool
    smallest_p: float  # that these speakers allow, however many permutations are run
    null_mean: float
    null_95: float


class Relabelling:
    """Speakers swap all their labels as a block, within their matched set or with the unmatched."""

    def __init__(self, task: Task) -> None:
        self._task = task
        visits: list[dict[tuple[int, float], None]] = [{} for _ in task.speakers]
        keys = list(zip(task.visit_order.tolist(), task.y.tolist(), strict=True))
        for row in sorted(range(len(keys)), key=keys.__getitem__):
            visits[task.speaker[row]][keys[row]] = None
        self._place = np.array(
            [[*visits[s]].index(key) for s, key in zip(task.speaker, keys, strict=True)]
        )
        sequences = [tuple(label for _, label in own) for own in visits]
        self.labels: list[Labels] = [s[:1] if len(set(s)) == 1 else s for s in sequences]
        version = np.zeros(len(task.speakers), int)
        version[task.speaker] = task.table["version_number"]
        is_matched = np.bincount(task.block)[task.block] > 1
        pool = np.where(is_matched, task.block, -1 - version)
        self._pools = [np.flatnonzero(pool == name).tolist() for name in np.unique(pool)]
        # If all go from one class to the other, swapping changes nothing: each is mirrored.
        self._is_mirrored = len(task.classes) == 2 and len(set(self.labels)) == 1

    def count(self) -> int:
        ways = 1 << len(self.labels) * self._is_mirrored
        for pool in self._pools:
            repeats = Counter(self.labels[speaker] for speaker in pool).values()
            ways *= math.factorial(len(pool)) // math.prod(map(math.factorial, repeats))
        return ways

    def is_symmetric(self) -> bool:
        """Whether swapping two classes whole is a relabelling too. It scores the same."""
        return self._is_mirrored or (
            len(self._task.classes) == 2
            and all(
                Counter(self.labels[s] for s in pool)
                == Counter(tuple(1 - y for y in self.labels[s]) for s in pool)
                for pool in self._pools
            )
        )

    def draws(self, number: int, seed: int) -> Iterator[Array]:
        """Labels for the recordings: distinct relabellings other than the true one."""
        random, seen = np.random.default_rng(seed), {tuple(self.labels)}
        while len(seen) <= number:
            moved = list(self.labels)
            for pool in self._pools:
                for speaker, giver in zip(pool, random.permutation(pool), strict=True):
                    moved[speaker] = self.labels[giver]
            if self._is_mirrored:
                moved = [own if random.integers(2) else tuple(1 - y for y in own) for own in moved]
            if tuple(moved) not in seen:
                seen.add(tuple(moved))
                yield self._for_recordings(moved)

    def _for_recordings(self, labels: Sequence[Labels]) -> Array:
        places = zip(self._task.speaker, self._place, strict=True)
        return np.array([labels[s][min(place, len(labels[s]) - 1)] for s, place in places])


def permutation_test(plan: Plan, most: int, workers: int) -> PermutationTest:
    relabelling = Relabelling(plan.task)
    others = relabelling.count() - 1
    number = min(most, others)

    def statistic(y: Array) -> float:
        experiment = plan.experiment.with_labels(y)
        try:
            units = experiment.cross_validate(plan.folds_for(experiment.task, repeats=1))
        except OcError:  # given folds that these labels leave without a class
            return math.nan
        figure = headline(units, np.ones((1, len(plan.task.speakers)))).value
        margin = 0 if units.is_regression else units.scores[np.arange(len(units)), units.y].mean()
        return round(figure + MARGIN_WEIGHT * float(margin), 9)

    labellings = [plan.task.y, *relabelling.draws(number, plan.options.seed)]
    values = np.array(
        list(
            with_progress(
                in_threads(statistic, labellings, workers), "Permuting labels", len(labellings)
            )
        )
    )
    usable = values[np.isfinite(values)]
    return PermutationTest(
        observed=round(float(values[0]), 5),
        p=float(np.mean(usable >= values[0] - 2e-9)),
        permutations=len(usable) - 1,
        is_exact=number == others,
        smallest_p=max((1 + relabelling.is_symmetric()) / min(others + 1, 10**300), 1e-300),
        null_mean=float(usable.mean()),
        null_95=float(np.quantile(usable, 0.95)),
    )
