"""`oc predict`: its interval for an SHI total, and its decision between unequal classes."""

from functools import partial

import numpy as np

from benchmarks.claims.simulation import Required, Simulation
from benchmarks.claims.studies import (
    DETECTION,
    RECORDINGS,
    SHI,
    Speakers,
    cross_validate,
    seeded,
    two_groups,
)
from ocmodels.evaluation.prediction_intervals import PredictionIntervals

THIRDS = ("covers the mildest third", "covers the middle third", "covers the most severe third")
IN_SCALE = "stays within the scale"
NARROW = "is narrower than half the scale"
# How the voice may follow the total, from 0 to 1. Each study draws one.
SHAPES = (lambda share: share, np.sqrt, np.square, lambda share: np.tanh(3 * share))


def interval(effects, size, random):
    """One new patient from each third of the scale, where most of the study has low totals."""
    effect, shape = random.uniform(*effects), SHAPES[random.integers(len(SHAPES))]
    severe_vary_more = random.integers(2)

    def with_totals(totals):
        noise = severe_vary_more * totals / 60 * random.standard_normal(len(totals))
        return Speakers.draw(totals, random).add(effect * shape(totals / 60) + noise)

    totals = (60 * random.beta(1.2, 2.5, 2 * size)).round()
    experiment = with_totals(totals).experiment(SHI, random)
    intervals = PredictionIntervals(cross_validate(experiment).recordings, SHI.scale)
    new = with_totals((20 * (np.arange(3) + random.random(3))).round())
    model = experiment.fit(np.arange(len(totals)))
    predicted = model.scores(new.inputs(random), RECORDINGS * np.arange(3), 0)[:, 0]
    _, low, high = np.array([intervals.around(value) for value in predicted]).T
    outcome = dict(zip(THIRDS, (low <= new.y) & (new.y <= high), strict=True))
    return outcome | {IN_SCALE: low.min() >= 0 and high.max() <= 60, NARROW: (high - low)[0] < 30}


def decision(size, random):
    """Whether the run's sensitivity and specificity hold for the model that predicts."""
    y = two_groups(size, 6 * size)
    experiment = Speakers.draw(y, random).add(3 * y).experiment(DETECTION, random, calibrate=True)
    evaluation = cross_validate(experiment)
    metrics = evaluation.metrics(evaluation.recordings)
    model = experiment.final_model(evaluation)
    fresh = Speakers.draw(two_groups(300), random)
    inputs, truth = fresh.add(3 * fresh.y).inputs(random), np.repeat(fresh.y, RECORDINGS)
    answers = model.probabilities(model.scores(inputs, inputs.recording, 2)).argmax(axis=1)
    return {
        "the run's sensitivity holds": not metrics["sensitivity"].excludes(
            answers[truth == 1].mean()
        ),
        "the run's specificity holds": not metrics["specificity"].excludes(
            1 - answers[truth == 0].mean()
        ),
    }


COVERAGE = dict.fromkeys(THIRDS, Required(at_least=0.9)) | {IN_SCALE: Required(at_least=1)}
SIMULATIONS = [
    Simulation(
        "An SHI total that the voice follows weakly or not at all",
        seeded(partial(interval, (0, 6))),
        COVERAGE,
    ),
    Simulation(
        "An SHI total that the voice follows closely",
        seeded(partial(interval, (15, 25))),
        COVERAGE | {NARROW: Required()},
    ),
    Simulation(
        "Six controls a patient, 3 SD apart: new recordings",
        seeded(decision),
        dict.fromkeys(
            ["the run's sensitivity holds", "the run's specificity holds"], Required(at_least=0.92)
        ),
    ),
]
