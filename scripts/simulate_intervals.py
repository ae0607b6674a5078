"""Check oc's intervals, claims and confound tests on synthetic studies whose truth is known.

    python scripts/simulate_intervals.py [--studies 300] [--jobs 2]

Speakers differ twice as much as one speaker's recordings do. Each study gets the default model and
split. Its truth is the AUC of its fitted models on 1,000 fresh speakers. Age, sex, site, level,
duration, noise floor and pauses are drawn without regard to the group, so any confound is false.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

from ocmodels.checks.controls import run_controls
from ocmodels.examples import Examples, Inputs
from ocmodels.metrics.figures import headline
from ocmodels.metrics.intervals import Resampling
from ocmodels.metrics.predictions import scored_recordings
from ocmodels.runners.svm import Svm
from ocmodels.splits import make_folds
from ocmodels.tasks import Task
from ocmodels.training.experiment import Candidate, Experiment, quiet_fitting, recording_scores

COLUMNS = 20
RECORDINGS = 3
RECORDING_SD = 0.5
FRESH_SPEAKERS = 1000
MODELS_IN_THE_TRUTH = 10
# The distance between the groups, in speaker SDs. "moderate" gives 100 speakers a true AUC of 0.8.
EFFECTS = {"none": 0.0, "moderate": 1.66, "strong": 3.0}


def recordings(speakers, effect, random):
    groups = np.arange(speakers) % 2
    voices = random.standard_normal((speakers, COLUMNS)) + effect * groups[:, None] / COLUMNS**0.5
    x = np.repeat(voices, RECORDINGS, axis=0)
    x += RECORDING_SD * random.standard_normal(x.shape)
    inputs = Inputs({"feature": [*map(str, range(COLUMNS))]}, np.arange(len(x)), x.astype("f4"))
    return inputs, np.repeat(groups, RECORDINGS)


def manifest(speakers, random):
    people = pd.DataFrame(
        {
            "speaker": [f"S{number}" for number in range(speakers)],
            "visit": "1",
            "date": None,
            "version_number": 0,
            "age": random.normal(62, 9, speakers),
            "sex": random.choice(["F", "M"], speakers),
            "site": random.choice(["A", "B", "C"], speakers),
            "level": random.normal(-24, 3, speakers),
            "duration": random.lognormal(1, 0.2, speakers),
            "noise_floor": random.normal(-62, 4, speakers),
        }
    )
    return people.loc[people.index.repeat(RECORDINGS)].reset_index(drop=True)


def one_study(speakers, effect, seed):
    random = np.random.default_rng([seed, speakers, round(100 * effect)])
    inputs, y = recordings(speakers, effect, random)
    task = Task("detection", "group", ("control", "patient"), manifest(speakers, random), y)
    candidate = Candidate("svm", Svm(), ("synthetic",), inputs)
    experiment = Experiment(task, [candidate], seed)
    folds = make_folds(task, "kfold", None, Svm.repeats, seed)
    fresh_inputs, fresh_y = recordings(FRESH_SPEAKERS, effect, random)
    fresh = Examples(fresh_inputs, np.arange(len(fresh_y)), task.classes)
    scores, truths = [], []
    with quiet_fitting():
        for number, fold in enumerate(folds):
            model = experiment.fit(fold.train)[1]
            scores.append(recording_scores(model, experiment.examples(candidate, fold.test)))
            if effect and number < MODELS_IN_THE_TRUTH:
                by_speaker = model.predict(fresh)[:, 1].reshape(-1, RECORDINGS).mean(axis=1)
                truths.append(roc_auc_score(fresh_y[::RECORDINGS], by_speaker))
        units = scored_recordings(task, folds, scores).pooled(task.unit)
        resampling = Resampling.of(task, folds, seed)
        figure = resampling.estimate(headline(units, resampling.weights))
        confound = np.nan
        if not effect:
            pauses = np.repeat(random.standard_normal((speakers, 20)), RECORDINGS, axis=0)
            baselines = run_controls(task, folds, units, resampling, pauses, seed).baselines
            confound = any(baseline.is_confound for baseline in baselines)
    truth = np.mean(truths) if effect else 0.5
    return {
        "true AUC": truth,
        "estimate": figure.value,
        "covered": figure.low <= truth <= figure.high,
        "claimed": figure.low > 0.5,
        "confound": confound,
        "width": figure.high - figure.low,
    }


def simulate(speakers, effect, studies, seed=0, jobs=1):
    each = (delayed(one_study)(speakers, EFFECTS[effect], seed + n) for n in range(studies))
    results = pd.DataFrame(Parallel(jobs)(each)).astype(float)
    return results.mean().to_dict() | {"width": results["width"].median()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--effects", nargs="+", choices=EFFECTS, default=["none", "moderate"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print(
        "speakers | effect | true AUC | estimate | covered | claimed | any confound | median width"
    )
    for speakers in (10, 30, 100):
        for effect in options.effects:
            found = simulate(speakers, effect, options.studies, options.seed, options.jobs)
            print(
                speakers,
                effect,
                *(f"{value:.3f}" for value in found.values()),
                sep=" | ",
                flush=True,
            )


if __name__ == "__main__":
    main()
