"""A task, its inputs and the candidate models, in memory: fitting one fold, with its tuning."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ocdata.core.arrays import Array, run_starts
from ocdata.core.parallel import cores
from ocmodels.examples import Examples, Inputs
from ocmodels.metrics.predictions import Scored, scored_recordings
from ocmodels.metrics.ranking import auc
from ocmodels.runners.base import Explanation, Model, Runner
from ocmodels.splits import Fold, People, inner_folds
from ocmodels.tasks import Task

INNER_FOLDS = 3
CORES_A_NETWORK = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    model: str
    runner: Runner
    features: tuple[str, ...]
    inputs: Inputs
    layer: float | None = None

    def settings(self) -> dict[str, Any]:
        layer = {} if self.layer is None else {"layer": int(self.layer)}
        return {
            "model": self.model,
            "features": ",".join(self.features),
            **layer,
            **asdict(self.runner),
        }

    def size(self) -> tuple[int, int]:
        """Rows (or frames) and columns."""
        frames = sum(chunk.stop - chunk.start for _, chunk in self.inputs.sequences)
        return frames or len(self.inputs.recording), len(self.inputs.columns["feature"])


@dataclass
class FoldResult:
    scores: Array  # of the fold's test recordings
    candidate: int
    explanation: Explanation = field(default_factory=dict)
    training_scores: Array | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    task: Task
    candidates: Sequence[Candidate]
    seed: int

    @cached_property
    def people(self) -> People:
        return People.of(self.task)

    @property
    def is_neural(self) -> bool:
        return any(candidate.runner.extra == "neural" for candidate in self.candidates)

    def with_labels(self, y: Array) -> "Experiment":
        return replace(self, task=self.task.with_labels(y))

    def examples(self, candidate: Candidate, speakers: Array) -> Examples:
        return Examples.of(candidate.inputs, self.task, self.people, speakers)

    def fit(self, speakers: Array) -> tuple[int, Model]:
        """Choose a candidate and fit it, seeing these speakers only."""
        chosen = self._choose(speakers)
        candidate = self.candidates[chosen]
        return chosen, candidate.runner.fit(self.examples(candidate, speakers), self.seed)

    def run_fold(
        self, fold: Fold, *, explain: bool = False, score_training: bool = False
    ) -> FoldResult:
        chosen, model = self.fit(fold.train)
        test = self.examples(self.candidates[chosen], fold.test)
        result = FoldResult(recording_scores(model, test), chosen)
        if explain:
            result.explanation = model.explain(test)
        if score_training:
            result.training_scores = recording_scores(
                model, self.examples(self.candidates[chosen], fold.train)
            )
        return result

    def cross_validate(self, folds: Sequence[Fold]) -> Scored:
        """Speaker-level predictions, with nothing stored."""
        scores = [self.run_fold(fold).scores for fold in folds]
        return scored_recordings(self.task, folds, scores).pooled(self.task.unit)

    def seconds_a_fold(self) -> float:
        """A rough estimate, for one core."""
        each = [candidate.runner.seconds(*candidate.size()) for candidate in self.candidates]
        return 0.8 * (float(np.mean(each)) + (len(each) > 1) * (INNER_FOLDS - 1) * sum(each))

    def workers(self, jobs: int | None) -> int:
        """As many folds at once as cores and memory allow."""
        import psutil

        needed = max(candidate.runner.bytes(*candidate.size()) for candidate in self.candidates)
        wanted = jobs or cores() // (CORES_A_NETWORK if self.is_neural else 1)
        return max(1, min(wanted, int(0.7 * psutil.virtual_memory().available / needed)))

    def chosen(self, results: Sequence[FoldResult]) -> dict[str, dict[str, int]]:
        """For each setting on which the candidates differ, how many folds chose each value."""
        settings = [candidate.settings() for candidate in self.candidates]
        is_one_model = len({s["model"] for s in settings}) == 1
        names = (
            dict.fromkeys(name for s in settings for name in s)
            if is_one_model
            else ["model", "features", "layer"]
        )
        counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for name in names:
            if len({str(s.get(name)) for s in settings}) > 1:
                for result in results:
                    if name in settings[result.candidate]:
                        counts[name][str(settings[result.candidate][name])] += 1
        return {
            name: dict(sorted(c.items(), key=lambda item: -item[1])) for name, c in counts.items()
        }

    def _choose(self, speakers: Array) -> int:
        if len(self.candidates) == 1:
            return 0
        folds = inner_folds(self.people.among(speakers), INNER_FOLDS, self.seed)
        if not folds:
            return 0
        merits = [self._merit(candidate, folds) for candidate in self.candidates]
        return merits.index(max(merits))

    def _merit(self, candidate: Candidate, folds: Sequence[Fold]) -> tuple[float, float]:
        """AUC, with squared error to break its many ties; in regression, squared error alone."""
        scores = []
        for fold in folds:
            model = candidate.runner.fit(self.examples(candidate, fold.train), self.seed)
            scores.append(recording_scores(model, self.examples(candidate, fold.test)))
        units = scored_recordings(self.task, folds, scores).pooled(self.task.unit)
        if self.task.is_regression:
            return 0.0, -float(np.mean((units.predicted - units.y) ** 2))
        error = np.square(units.scores - np.eye(len(self.task.classes))[units.y]).mean()
        ranking = auc(units, np.ones((1, len(self.task.speakers)))).value
        return round(float(np.nan_to_num(ranking)), 9), -float(error)


def recording_scores(model: Model, examples: Examples) -> Array:
    """The mean over each recording's chunks, in the order of the recordings."""
    scores = model.predict(examples.unlabelled())
    starts = run_starts(examples.inputs.recording[examples.rows])
    return np.asarray(
        np.add.reduceat(scores, starts) / np.diff(starts, append=len(scores))[:, None]
    )


@contextmanager
def quiet_fitting() -> Iterator[None]:
    """One BLAS thread a fit, so that results do not depend on how many run at once."""
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with warnings.catch_warnings(), threadpool_limits(1, "blas"):
        warnings.simplefilter("ignore", ConvergenceWarning)  # the papers cap their iterations
        yield
