"""Whether `oc train --features articulation` finds an effect that is only the controls' role.

Where no recogniser knows the language, the controls are both a class and the reference. Each
phone here is a synthetic vector, which depends on the phone, its word, and the speaker's sex,
accent and precision. From there on, the code is that of a run.
"""

from functools import partial

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.claims.simulation import FALSE_CLAIM, POWER, POWER_SIZE, REPORTED, Simulation
from benchmarks.claims.studies import (
    DETECTION,
    RECORDINGS,
    Speakers,
    cross_validate,
    seeded,
    two_groups,
)
from ocdata.alignment.reference import MAX_REFERENCES
from ocdata.features.extractor import SourceRows
from ocdata.features.extractors.articulation import COLUMNS, Articulation
from ocdata.features.extractors.scored_phones import stored_rows
from ocmodels.evaluation.cross_validation import Candidate, Experiment
from ocmodels.evaluation.inputs import Inputs

PHONES = np.array(list("ptksfxmnlraeiou"))
REPETITIONS = 2  # of each phone in a text
WIDTH = 24
# SDs, as shares of that between phones.
WORD_SD, SEX_SD, ACCENT_SD, TOKEN_SD = 0.6, 0.3, 0.4, 0.6
PRECISION_SD = 0.2  # of the logarithm of a speaker's accent and token SDs
WORKS, ABOVE_HALF = "better than chance", "AUC above 0.5 (half of the studies, if fair)"


def readings(y, effect, random):
    """Each speaker reads each of the texts. Patients are less precise by `effect` SDs."""
    numbers = np.tile(np.arange(len(PHONES)), REPETITIONS)
    words = random.standard_normal((len(PHONES), WIDTH))[numbers]
    words = words + WORD_SD * random.standard_normal((RECORDINGS, len(numbers), WIDTH))
    sexes = SEX_SD * random.standard_normal((2, len(PHONES), WIDTH))
    for speaker, label in enumerate(y):
        spread = np.exp(PRECISION_SD * (random.standard_normal() + effect * label))
        accent = spread * ACCENT_SD * random.standard_normal((len(PHONES), WIDTH))
        vectors = words + (sexes[random.integers(2)] + accent)[numbers]
        vectors += spread * TOKEN_SD * random.standard_normal(vectors.shape)
        vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
        for text, own in enumerate(vectors):
            rows = stored_rows(PHONES[numbers].tolist(), np.zeros(len(own)), True, own)
            yield SourceRows(rows, f"text {text}", f"S{speaker}")


def evaluate(effect, size, random):
    y, extractor = two_groups(size), Articulation()
    recordings = list(readings(y, effect, random))
    reference = extractor.reference(recordings[: min(size, MAX_REFERENCES) * RECORDINGS])
    X = np.array([extractor.summarise(rows, reference) for rows in recordings])
    inputs = Inputs(X, np.arange(len(X)), {"feature": list(COLUMNS)})
    candidate = Candidate(make_pipeline(StandardScaler(), SVC()), inputs)
    task = Speakers.draw(y, random).task(DETECTION)
    experiment = Experiment(task, [candidate], int(random.integers(2**31)), False)
    return cross_validate(experiment).headline()


def study(effect, size, random):
    auc = evaluate(effect, size, random)
    return {WORKS: auc.low > 0.5, ABOVE_HALF: auc.value > 0.5}


SIMULATIONS = [
    Simulation(
        "`articulation` against the controls: no effect",
        seeded(partial(study, 0)),
        {WORKS: FALSE_CLAIM, ABOVE_HALF: REPORTED},
        sizes=(5, 15),  # with more controls, each weighs still less in the reference
    ),
    Simulation(
        "`articulation` against the controls: patients 1.5 SD less precise",
        seeded(partial(study, 1.5)),
        {WORKS: POWER},
        sizes=(POWER_SIZE,),
    ),
]
