"""A run's result: its figures, controls, findings and verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ocmodels.checks.baselines import has_pauses
from ocmodels.checks.controls import run_controls
from ocmodels.checks.findings import Trained, findings
from ocmodels.checks.verdict import verdict
from ocmodels.metrics.figures import confusions, estimates, headline_name
from ocmodels.metrics.intervals import Resampling
from ocmodels.metrics.predictions import Scored
from ocmodels.notices import SYNTHETIC
from ocmodels.training.experiment import FoldResult
from ocmodels.training.options import Options
from ocmodels.training.plan import Plan


def review(
    plan: Plan, name: str, recordings: Scored, results: Sequence[FoldResult]
) -> dict[str, Any]:
    task, folds, seed, version = plan.task, plan.folds, plan.options.seed, plan.versions[0]
    units, resampling = recordings.pooled(task.unit), Resampling.of(task, folds, seed)
    by_speaker = estimates(units, resampling)
    figure = by_speaker[headline_name(task.is_regression)]
    pauses = None
    if has_pauses(task):
        places = plan.places(version.feature("pauses"), task)
        pauses = np.stack([arrays.vector(position) for arrays, position in places])
    controls = run_controls(task, folds, units, resampling, pauses, seed)
    found = list(findings(task, units, figure, controls, _trained(plan, name)))
    return {
        "run": name,
        "dataset": version.name,
        "fingerprint": version.fingerprint,
        "task": plan.options.task,
        "classes": task.classes,
        "features": list(plan.features),
        "on_frames": plan.experiment.candidates[0].inputs.vectors is None,
        "model": plan.model,
        "seed": seed,
        "speakers": len(task.speakers),
        "speakers_per_class": task.speakers_per_class(),
        "recordings": len(task.y),
        "split": describe_split(plan),
        "speaker": by_speaker,
        "recording": estimates(recordings, resampling),
        "confusion": confusions(units, len(task.speakers)).sum(axis=0) if task.classes else None,
        "chosen": plan.experiment.chosen(results),
        "controls": controls,
        "findings": found,
        "verdict": verdict(task, figure, controls, found),
        "notes": [
            *[SYNTHETIC] * any(v.is_synthetic for v in plan.versions),
            *task.notes,
            *plan.caveats(),
        ],
        "no_speech": plan.no_speech,
    }


def _trained(plan: Plan, name: str) -> Trained:
    runners, datasets = (
        [c.runner for c in plan.experiment.candidates],
        [v.name for v in plan.versions],
    )
    same_task = Options(plan.options.task, plan.options.classes)
    is_usual = all(runner.scale and runner.balance for runner in runners)
    return Trained(name, datasets[0], plan.model, same_task.command(datasets), is_usual)


def describe_split(plan: Plan) -> str:
    folds, split = plan.folds, plan.options.split
    repeats = folds[-1].repeat + 1
    if len(plan.versions) > 1:
        return f"a test on the separate version {plan.versions[1].name}"
    if plan.options.test_sets or split == "pairs":
        return f"{len(folds)} folds that each test one speaker or matched set of every class"
    if split == "speaker":
        pairs = sum(fold.use == "auc" for fold in folds)
        return (
            "leave-one-speaker-out cross-validation"
            + f", with the AUC from {pairs} left-out pairs" * bool(pairs)
        )
    if split == "holdout":
        return f"one stratified split by speaker, testing {len(folds[0].test)} speakers"
    if split != "kfold":
        return f"{len(folds)} folds of speakers from a file"
    if plan.options.most_folds:
        return f"the first {len(folds)} folds of stratified cross-validation by speaker"
    times = f", repeated {repeats} times" * (repeats > 1)
    return f"stratified {len(folds) // repeats}-fold cross-validation by speaker{times}"
