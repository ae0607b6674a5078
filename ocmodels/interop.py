"""Arrays, labels and speaker folds for use with other libraries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

import ocdata
from ocdata.core.arguments import names_in
from ocdata.core.arrays import Array
from ocmodels.metrics.predictions import tested_rows
from ocmodels.splits import make_folds
from ocmodels.tasks import make_task

if TYPE_CHECKING:
    import xarray as xr


def speaker_folds(
    dataset: ocdata.Dataset,
    task: str = "detection",
    features: str | ocdata.Feature | Sequence[str | ocdata.Feature] = "mfcc",
    *,
    classes: Sequence[str] | bool = False,
    split: str = "kfold",
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> tuple["xr.DataArray", Array, list[tuple[Array, Array]]]:
    """X, y and the (train, test) rows that scikit-learn takes as `cv=`, for labelled recordings.

    y holds class numbers, named in X.attrs["classes"], or the numbers to predict.
    """
    labelled = make_task(
        [dataset], task, classes if isinstance(classes, bool) else [*map(str, names_in(classes))]
    )
    x = dataset.only(labelled.table["recording"]).features(features)
    rows = [
        (np.flatnonzero(np.isin(labelled.speaker, fold.train)), tested_rows(labelled, fold))
        for fold in make_folds(labelled, split, folds, repeats, seed)
        if fold.use != "auc"
    ]
    return x.assign_attrs(classes=list(labelled.classes)), labelled.y, rows
