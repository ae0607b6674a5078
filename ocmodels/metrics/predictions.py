"""Out-of-fold predictions, and the two levels at which they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from ocdata.core.arrays import Array, run_slices, run_starts
from ocmodels.splits import Fold
from ocmodels.tasks import Task


@dataclass(frozen=True, eq=False)
class Scored:
    """A row for each time that a recording or a speaker was tested, by fold and speaker."""

    item: Array  # the recording or the unit
    speaker: Array
    y: Array
    scores: Array  # (row, class), or (row, 1) in regression
    fold: Array
    repeat: Array
    in_auc: Array
    in_counts: Array
    training_mean: Array  # of the label in the row's fold

    def __len__(self) -> int:
        return len(self.item)

    def take(self, rows: Array) -> "Scored":
        return Scored(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def is_regression(self) -> bool:
        return bool(self.scores.shape[1] == 1)

    @property
    def predicted(self) -> Array:
        return self.scores[:, 0] if self.is_regression else self.scores.argmax(axis=1)

    def by_fold(self) -> list[slice]:
        return run_slices(self.fold)

    def pooled(self, unit_of_item: Array) -> "Scored":
        """The mean over the rows of each unit in each fold."""
        unit = unit_of_item[self.item]
        order = np.lexsort((unit, self.speaker, self.fold))
        rows, unit = self.take(order), unit[order]
        starts = np.union1d(run_starts(unit), run_starts(rows.fold))
        sizes = np.diff(starts, append=len(rows))
        scores = np.add.reduceat(rows.scores, starts) / sizes[:, None]
        y = np.add.reduceat(rows.y, starts) / sizes if self.is_regression else rows.y[starts]
        return replace(rows.take(starts), item=unit[starts], scores=scores, y=y)

    def averaged(self) -> "Scored":
        """One row an item: its mean over the folds that tested it. For plots, not for AUC."""
        rows = self.take(self.in_counts)
        in_one_fold = replace(rows, fold=np.zeros(len(rows), int))
        return in_one_fold.pooled(np.arange(rows.item.max() + 1))


def tested_rows(task: Task, fold: Fold) -> Array:
    return np.flatnonzero(np.isin(task.speaker, fold.test))


def scored_recordings(task: Task, folds: Sequence[Fold], scores: Sequence[Array]) -> Scored:
    """From each fold's scores for its `tested_rows`."""
    rows = [tested_rows(task, fold) for fold in folds]
    item, sizes = np.concatenate(rows), [len(own) for own in rows]
    speaker_means = np.bincount(task.speaker, task.y) / np.bincount(task.speaker)
    scored = Scored(
        item,
        task.speaker[item],
        task.y[item],
        np.concatenate(scores),
        np.repeat(np.arange(len(folds)), sizes),
        np.repeat([fold.repeat for fold in folds], sizes),
        np.repeat([fold.use != "counts" for fold in folds], sizes),
        np.repeat([fold.use != "auc" for fold in folds], sizes),
        np.repeat([speaker_means[fold.train].mean() for fold in folds], sizes),
    )
    return scored.take(np.lexsort((scored.speaker, scored.fold)))
