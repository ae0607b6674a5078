"""What a runner is: frozen settings, and one function from examples to a fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat

from ocdata.core.arrays import Array
from ocmodels.examples import Examples

# Named arrays that say what a fold's model looked at. ocmodels.explain draws them.
Explanation = dict[str, Array]


class Model(ABC):
    @abstractmethod
    def predict(self, examples: Examples) -> Array:
        """(example, class) scores that sum to 1, or (example, 1) numbers in regression."""

    def explain(self, test: Examples) -> Explanation:
        return {}


@dataclass(frozen=True)
class Runner(ABC):
    """Every dataclass field is a setting that --param can change, or tune over several values."""

    title: ClassVar[str]  # for a methods paragraph
    takes: ClassVar[Literal["vectors", "frames", "either"]] = "vectors"
    classifies: ClassVar[bool] = True
    regresses: ClassVar[bool] = False
    extra: ClassVar[str | None] = None
    only_feature: ClassVar[str | None] = None
    repeats: ClassVar[int] = 10  # of k-fold, by default
    grid: ClassVar[
        Mapping[str, tuple[float, ...]]
    ] = {}  # tuned by default; the first is the fallback

    scale: bool = True
    balance: bool = True
    class_weights: dict[str, PositiveFloat] = field(default_factory=dict)

    @abstractmethod
    def fit(self, train: Examples, seed: int) -> Model: ...

    def seconds(self, rows: int, width: int) -> float:
        """Roughly how long one fit takes on one core, to warn of long jobs."""
        return 0.01 + 1e-7 * rows * width

    def bytes(self, rows: int, width: int) -> float:
        """Roughly the memory of one fit, to decide how many run at once."""
        return 48.0 * rows * width

    def weights(self, train: Examples) -> Array:
        weights = train.weights() if self.balance else np.ones(len(train))
        if train.classes and self.class_weights:
            named = {name.casefold(): weight for name, weight in self.class_weights.items()}
            weights = (
                weights * np.array([named.get(c.casefold(), 1) for c in train.classes])[train.y]
            )
        return weights


def class_scores(decisions: Array) -> Array:
    """Scores that sum to 1, from one decision value a class, or one for the second of two."""
    from scipy.special import softmax

    decisions = decisions.reshape(len(decisions), -1).astype(float)
    if decisions.shape[1] == 1:
        decisions = np.hstack([np.zeros_like(decisions), decisions])
    return np.asarray(softmax(decisions, axis=1))
