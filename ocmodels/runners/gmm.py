"""One Gaussian mixture a class, over frames."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveInt

from ocdata.core.arrays import Array
from ocdata.core.errors import OcError
from ocmodels.examples import Examples
from ocmodels.runners.base import Explanation, Model, Runner, class_scores
from ocmodels.runners.scaling import Scaler


@dataclass(frozen=True)
class Gmm(Runner):
    """Classes are balanced by construction: each has its own model, and the same prior."""

    title = "a diagonal Gaussian mixture for each class"
    takes = "frames"
    repeats = 1
    grid: ClassVar = {"components": (8, 4, 10, 12, 16)}

    components: PositiveInt = 8
    max_frames: PositiveInt = 100_000

    def fit(self, train: Examples, seed: int) -> Model:
        from sklearn.mixture import GaussianMixture

        frames, owner = train.sample_frames(self.max_frames, seed)
        scaler = Scaler.fit(frames, standardise=self.scale)
        mixtures = []
        for label in range(len(train.classes)):
            own = scaler(frames[train.y[owner] == label])
            if len(own) < 2:
                raise OcError(
                    f"A fold has one training frame of {train.classes[label]}, and a mixture needs "
                    "two. Add recordings, or use a feature with more frames."
                )
            mixture = GaussianMixture(
                min(self.components, len(own)),
                covariance_type="diag",
                reg_covar=1e-3 if self.scale else 1e-6,
                init_params="k-means++",
                random_state=seed,
            )
            mixtures.append(mixture.fit(own))
        return GmmModel(scaler, mixtures)

    def seconds(self, rows: int, width: int) -> float:
        return min(rows, self.max_frames) * (4e-6 * self.components + 2e-7 * width)

    def bytes(self, rows: int, width: int) -> float:
        return 40.0 * min(rows, self.max_frames) * (width + self.components)


@dataclass
class GmmModel(Model):
    scaler: Scaler
    mixtures: list[Any]

    def predict(self, examples: Examples) -> Array:
        sequences = (self.scaler(examples.frames(number)) for number in range(len(examples)))
        likelihoods = np.array([[mixture.score(x) for mixture in self.mixtures] for x in sequences])
        # Per column, so that the scores of wide features do not all round to 0 or 1.
        return class_scores(likelihoods / np.sqrt(examples.width))

    def explain(self, test: Examples) -> Explanation:
        means = np.stack([mixture.means_.mean(axis=0)[: test.width] for mixture in self.mixtures])
        unit = np.nan_to_num(self.scaler.spread, posinf=0) if self.scaler.standardise else 1
        return {"differences": (means[1:] - means[0]) * unit}
