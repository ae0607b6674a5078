"""How much a result depends on luck, one speaker, a doubtful label or the sample's size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ocdata.core.errors import OcError
from ocdata.core.json_values import to_json
from ocdata.core.parallel import in_threads
from ocdata.core.progress import format_duration, notify, with_progress
from ocmodels.analysis.permutation import permutation_test
from ocmodels.metrics.figures import classification_figures, headline
from ocmodels.metrics.intervals import Estimate, Resampling
from ocmodels.metrics.predictions import Scored
from ocmodels.notices import SYNTHETIC
from ocmodels.splits import Fold, People, checked
from ocmodels.training.experiment import Experiment, quiet_fitting
from ocmodels.training.files import write_json
from ocmodels.training.run import Run

PERMUTATIONS = 499
MIN_PERMUTATIONS = 39  # fewer could not reach p = 0.025
PERMUTING_SECONDS = 90  # slow models get fewer permutations, unless the user names a number
REFITTED_REPEATS = 3
MAX_REFITTED_SPEAKERS = 20
MAX_INFLUENTIAL = 5
TRAINING_SHARES = (0.25, 0.5, 0.75)
AUDIT = "audit.json"


def audit(run: Run, *, permutations: int | None = None, jobs: int | None = None) -> dict[str, Any]:
    """Fit the run's models again under changes. The result is kept for `oc report` to show."""
    with run.job(), quiet_fitting():
        experiment = run.plan.experiment
        workers = 1 if experiment.is_neural else experiment.workers(jobs)
        folds = [fold for fold in run.folds if fold.repeat < REFITTED_REPEATS]
        a_repeat = sum(fold.repeat == 0 for fold in folds) * experiment.seconds_a_fold() / workers
        affordable = min(PERMUTATIONS, max(MIN_PERMUTATIONS, int(PERMUTING_SECONDS / a_repeat)))
        permutations = permutations or affordable
        refitted = (
            len(run.task.speakers)
            if len(run.task.speakers) <= MAX_REFITTED_SPEAKERS
            else MAX_INFLUENTIAL
        )
        seconds = a_repeat * (
            permutations + (refitted + len(TRAINING_SHARES)) * (folds[-1].repeat + 1)
        )
        notify(
            f"Fitting the models again under up to {permutations} permutations: roughly "
            f"{format_duration(seconds)}."
        )
        result = to_json(
            {
                "run": run.name,
                "metric": run.headline[0],
                "figure": run.headline[1],
                "permutation": permutation_test(run.plan, permutations, workers),
                "influence": _influence(run, folds, refitted, workers),
                "uncertain_labels": list(_other_readings(run)),
                "learning_curve": _learning_curve(run, folds, workers),
                "by_surgery": list(_by_surgery(run)),
                "by_source": list(_by_source(run)),
                "notes": [SYNTHETIC] * run.is_synthetic,
            }
        )
        write_json(run.reports / AUDIT, result)
    return dict(result)


def _influence(
    run: Run, folds: Sequence[Fold], refitted: int, workers: int
) -> list[dict[str, Any]]:
    """The figure without each speaker's predictions, and for some, without them in training too."""
    speakers, units = len(run.task.speakers), run.speakers
    whole = run.headline[1].value
    blocks = np.array_split(np.arange(speakers), -(-speakers // 500))
    unscored = np.concatenate(
        [headline(units, (block[:, None] != np.arange(speakers)) * 1.0).values for block in blocks]
    )
    order = np.argsort(-np.nan_to_num(np.abs(unscored - whole)), kind="stable").tolist()
    everyone = np.ones((1, speakers))
    reference = headline(units.take(units.repeat < REFITTED_REPEATS), everyone).value

    def change_when_refitted(speaker: int) -> float | None:
        without = [
            replace(f, test=f.test[f.test != speaker], train=f.train[f.train != speaker])
            for f in folds
        ]
        refit = _refit(run.plan.experiment, [fold for fold in without if len(fold.test)])
        return None if refit is None else headline(refit, everyone).value - reference

    changes = with_progress(
        in_threads(change_when_refitted, order[:refitted], workers),
        "Leaving speakers out",
        refitted,
    )
    refits = dict(zip(order[:refitted], changes, strict=True))
    order[:refitted] = sorted(refits, key=lambda s: -abs(unscored[s] - whole) - abs(refits[s] or 0))
    return [
        {
            "speaker": run.task.speakers[s],
            "without": unscored[s],
            "change": unscored[s] - whole,
            "change_refitted": refits.get(s),
        }
        for s in order
    ]


def _other_readings(run: Run) -> Iterator[dict[str, Any]]:
    task = run.task
    doubtful = (
        task.table[task.table["other_severity"].notna()]
        if task.column == "severity"
        else task.table[:0]
    )
    for (speaker, visit), rows in doubtful.groupby(["speaker", "visit"], sort=False):
        other, figure = str(rows["other_severity"].iloc[0]), None
        if other in task.classes:
            y = task.y.copy()
            y[rows.index] = task.classes.index(other)
            experiment = run.plan.experiment.with_labels(y)
            try:
                folds = run.plan.folds_for(experiment.task)
            except OcError:  # the other reading leaves a class with one speaker
                folds = []
            if folds and (units := _refit(experiment, folds)):
                resampling = Resampling.of(experiment.task, folds, run.options.seed)
                figure = resampling.estimate(headline(units, resampling.weights))
        label = task.classes[task.y[rows.index[0]]]
        yield {"speaker": speaker, "visit": visit, "label": label, "other": other, "figure": figure}


def _learning_curve(run: Run, folds: Sequence[Fold], workers: int) -> list[dict[str, Any]]:
    people = People.of(run.task)

    def point(share: float) -> dict[str, Any]:
        random = np.random.default_rng(run.options.seed)
        smaller = [
            replace(fold, train=_subsample(people.among(fold.train), share, random))
            for fold in folds
        ]
        units = (
            _refit(run.plan.experiment, smaller)
            if share < 1
            else run.speakers.take(run.speakers.repeat < REFITTED_REPEATS)
        )
        size = round(float(np.mean([len(fold.train) for fold in smaller])), 1)
        return {"training_speakers": size, "figure": units and _estimate(run, units)}

    points = with_progress(
        in_threads(point, [*TRAINING_SHARES, 1.0], workers),
        "Learning curve",
        len(TRAINING_SHARES) + 1,
    )
    return list({point["training_speakers"]: point for point in points if point["figure"]}.values())


def _subsample(people: People, share: float, random: np.random.Generator) -> Any:
    """Whole blocks, and at least one of each kind."""
    kinds: dict[object, list[list[int]]] = {}
    for block in people.blocks():
        kinds.setdefault(
            None if people.is_regression else frozenset(people.classes(block)), []
        ).append(block)
    fewest = 3 if people.is_regression else 1
    kept = (
        blocks[place]
        for blocks in kinds.values()
        for place in random.permutation(len(blocks))[: max(fewest, round(share * len(blocks)))]
    )
    return np.array(sorted(speaker for block in kept for speaker in block))


def _by_surgery(run: Run) -> Iterator[dict[str, Any]]:
    """Each type's speakers, with all controls to set them against."""
    table, rows = run.task.table, run.recordings
    is_control = table["control"].fillna(False).to_numpy(bool)
    for surgery in sorted(table.loc[~is_control, "surgery"].dropna().unique()):
        own = (table["surgery"] == surgery).to_numpy(bool) & ~is_control
        theirs = rows.take(own[rows.item])
        if not len(theirs):
            continue
        units = rows.take((own | is_control)[rows.item]).pooled(run.task.unit)
        figure = _estimate(run, units) if len(np.unique(units.speaker)) > 2 else None
        recall = None
        if run.task.classes:
            counted = classification_figures(theirs.pooled(run.task.unit), run.resampling.weights)
            recall = run.resampling.estimate(counted["accuracy"])
        yield {
            "surgery": surgery,
            "speakers": len(np.unique(theirs.speaker)),
            "figure": figure,
            "recall": recall,
        }


def _by_source(run: Run) -> Iterator[dict[str, Any]]:
    table, rows = run.task.table, run.recordings
    for source in sorted(table["source"].dropna().unique()):
        own = rows.take((table["source"] == source).to_numpy(bool)[rows.item])
        if len(own):
            figure = _estimate(run, own.pooled(run.task.unit))
            yield {"source": source, "recordings": len(np.unique(own.item)), "figure": figure}


def _refit(experiment: Experiment, folds: list[Fold]) -> Scored | None:
    try:
        return experiment.cross_validate(checked(experiment.task, folds))
    except OcError:  # too few speakers are left for some class
        return None


def _estimate(run: Run, units: Scored) -> Estimate | None:
    return run.resampling.estimate(headline(units, run.resampling.weights))
