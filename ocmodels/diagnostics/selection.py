"""Several models on the same speakers: their paired differences, and the price of picking one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocmodels.evaluation.intervals import ALPHA, Bootstrapped, Estimate, SpeakerBootstrap
from ocmodels.evaluation.metrics import headline
from ocmodels.evaluation.record import Record
from ocmodels.evaluation.scoring import Evaluation

MIN_SHARED_SPEAKERS = 4


class Winner(Record):
    number: int
    speakers: int
    metric: Estimate
    corrected: Estimate
    is_clearly_best: bool


class SharedSpeakers:
    """Some evaluations' headline metrics on the speakers whom all tested, resampled alike."""

    def __init__(self, evaluations: Sequence[Evaluation]) -> None:
        self.speakers = set.intersection(*map(tested_speakers, evaluations))
        inflation = max(evaluation.bootstrap.inflation for evaluation in evaluations)
        self.bootstrap = SpeakerBootstrap(evaluations[0].bootstrap.weights, inflation)
        self.metrics: list[Bootstrapped] = []
        if len(self.speakers) >= MIN_SHARED_SPEAKERS:
            numbers = {name: n for n, name in enumerate(evaluations[0].task.speakers)}
            for evaluation in evaluations:
                names, rows = evaluation.task.speakers, evaluation.speakers
                weights = self.bootstrap.weights[:, [numbers.get(name, 0) for name in names]]
                is_shared = np.isin(names, list(self.speakers))
                self.metrics.append(headline(rows.take(is_shared[rows.speaker]), weights))

    def difference(self, one: int, other: int, n_comparisons: int) -> Estimate | None:
        """The interval is widened for the number of comparisons, so that all hold together."""
        if not self.metrics:
            return None
        alpha = ALPHA / n_comparisons
        return self.bootstrap.difference(self.metrics[one], self.metrics[other], alpha)

    def winner(self) -> Winner | None:
        """The best model's lead over the models' mean is shrunk by the part that is noise.

        Its interval is one of a set that holds for all models at once (Bonferroni).
        """
        values = np.array([metric.values for metric in self.metrics])
        if not self.metrics or np.isnan(values[:, 0]).any():
            return None
        number, n_models = int(values[:, 0].argmax()), len(values)
        leads = values - values.mean(axis=0)
        noise = self.bootstrap.inflation * np.nanvar(leads, axis=1).mean()
        signal_share = max(0.0, 1 - noise / max(np.mean(leads[:, 0] ** 2), 1e-12))
        shrunk = float(values[:, 0].mean() + signal_share * leads[number, 0])
        metric = self.bootstrap.estimate(self.metrics[number])
        joint = self.bootstrap.estimate(self.metrics[number], ALPHA / n_models)
        assert metric and joint

        n_pairs = n_models * (n_models - 1) // 2  # any model could have won
        others = [other for other in range(n_models) if other != number]
        differences = [self.difference(number, other, n_pairs) for other in others]
        return Winner(
            number=number,
            speakers=len(self.speakers),
            metric=metric,
            corrected=replace(metric, value=shrunk, low=min(joint.low, shrunk)),
            is_clearly_best=all(lead is not None and lead.low > 0 for lead in differences),
        )


def tested_speakers(evaluation: Evaluation) -> set[str]:
    return {evaluation.task.speakers[speaker] for speaker in np.unique(evaluation.speakers.speaker)}
