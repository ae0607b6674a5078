"""LightGBM."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.base import Model, Runner, class_scores


@dataclass(frozen=True)
class LightGbm(Runner):
    """Trees need no scaling, and take missing values as they are."""

    title = "gradient-boosted trees (LightGBM)"
    regresses = True
    repeats = 2

    trees: PositiveInt = 150
    learning_rate: PositiveFloat = 0.05
    leaves: Annotated[int, Field(ge=2, le=4096)] = 8
    column_share: Annotated[float, Field(gt=0, le=1)] = 0.3
    leaf_rows: PositiveInt | None = None  # LightGBM's 20 would allow no split of a small study

    def fit(self, train: Examples, seed: int) -> Model:
        import lightgbm

        many = len(train.classes) > 2
        settings = {
            "objective": "multiclass" if many else "binary" if train.classes else "regression",
            "num_class": len(train.classes) if many else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "feature_fraction": self.column_share,
            "min_data_in_leaf": self.leaf_rows or min(20, max(1, len(train) // 10)),
            "min_data_in_bin": 1,
            "max_bin": 63,
            "feature_pre_filter": False,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "seed": seed,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(train.x, train.y, weight=self.weights(train), params=settings)
        return LightGbmModel(lightgbm.train(settings, data, self.trees).model_to_string())

    def seconds(self, rows: int, width: int) -> float:
        return 0.02 + self.trees * width * self.column_share * (1e-6 * self.leaves + 6e-9 * rows)


@dataclass
class LightGbmModel(Model):
    trees: str  # LightGBM's own text format, which runs no code on loading

    def predict(self, examples: Examples) -> Array:
        import lightgbm

        booster = lightgbm.Booster(model_str=self.trees)
        outputs = np.asarray(booster.predict(examples.x, raw_score=True, num_threads=1))
        return class_scores(outputs) if examples.classes else outputs[:, None]
