"""`oc compare`: the best of several runs, and paired differences."""

from dataclasses import replace
from functools import partial

from benchmarks.claims.simulation import FALSE_CLAIM, POWER, Simulation
from benchmarks.claims.studies import (
    DEFAULT_REPEATS,
    DETECTION,
    SHI,
    Speakers,
    cross_validate,
    seeded,
    two_groups,
)
from ocmodels.diagnostics.selection import SharedSpeakers
from ocmodels.evaluation.splits import make_folds

BEST_WORKS = "the best is better than chance"
DIFFER = "the first two differ"
CLEARLY_BEST = "one is clearly the best"


def compared(effects, target, size, random, shared=0.0, repeats=1):
    """One run for each effect, on features that have a `shared` part of their noise in common."""
    y = two_groups(size) if target.classes else random.standard_normal(2 * size)
    common, evaluations = Speakers.draw(y, random), []
    for effect in effects:
        own = random.standard_normal(common.voices.shape)
        speakers = replace(common, voices=shared**0.5 * common.voices + (1 - shared) ** 0.5 * own)
        experiment = speakers.add(effect * y).experiment(target, random)
        evaluations.append(
            cross_validate(experiment, make_folds(experiment.task, "kfold", 5, repeats, 0))
        )
    together = SharedSpeakers(evaluations)
    winner = together.winner()
    return {
        BEST_WORKS: winner.corrected.low > target.chance,
        CLEARLY_BEST: winner.is_clearly_best,
        DIFFER: together.difference(1, 0, 1).excludes(0),
    }


def two_equal(size, random, repeats=1):
    target, effect = (DETECTION, SHI)[random.integers(2)], random.uniform(0, 2)
    return compared([effect, effect], target, size, random, random.choice([0, 0.5, 0.9]), repeats)


SIMULATIONS = [
    Simulation(
        "Six runs, of which none works",
        seeded(partial(compared, [0] * 6, DETECTION)),
        {BEST_WORKS: FALSE_CLAIM, CLEARLY_BEST: FALSE_CLAIM, DIFFER: FALSE_CLAIM},
    ),
    Simulation(
        "Two equally good runs, for classes or a number", seeded(two_equal), {DIFFER: FALSE_CLAIM}
    ),
    Simulation(
        "The same, with ten repeats",
        seeded(partial(two_equal, repeats=DEFAULT_REPEATS)),
        {DIFFER: FALSE_CLAIM},
        sizes=(15,),
    ),
    Simulation(
        "Three runs, with effects of 2.5, 0.5 and 0 SD",
        seeded(partial(compared, [2.5, 0.5, 0], DETECTION)),
        {BEST_WORKS: POWER, CLEARLY_BEST: POWER, DIFFER: POWER},
    ),
]
