"""The steps of a run: plan, build, fit the folds that are not saved yet, check, and store."""

import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from importlib.metadata import version as library_version
from pathlib import Path
from typing import Any

import numpy as np

import ocdata
from ocdata.core.arguments import listed, names_in
from ocdata.core.digests import value_digest
from ocdata.core.errors import UsageError, count
from ocdata.core.json_values import to_json
from ocdata.core.parallel import in_processes, in_threads
from ocdata.core.progress import format_duration, notify, with_progress
from ocmodels.checks.review import review
from ocmodels.metrics.predictions import scored_recordings
from ocmodels.splits import SPLITS
from ocmodels.training import files
from ocmodels.training.experiment import FoldResult, quiet_fitting
from ocmodels.training.options import Options
from ocmodels.training.plan import Plan
from ocmodels.training.run import Run
from ocmodels.training.saved_model import has_model, save_model

LIBRARIES = (
    "oc",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "lightgbm",
    "soxr",
    "soundfile",
    "h5py",
)
WORTH_ANNOUNCING_SECONDS = 20


def train(
    dataset: ocdata.Dataset,
    task: str = "detection",
    features: str | ocdata.Feature | Sequence[str | ocdata.Feature] = (),
    model: str | None = None,
    *,
    classes: Sequence[str] | bool = False,
    params: Mapping[str, Any] | None = None,
    split: str | Path = "kfold",
    folds: int | None = None,
    repeats: int | None = None,
    test_dataset: ocdata.Dataset | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Cross-validate by speaker, check the result, and store the run. The options are `oc train`'s.

    The same call gives the same run, and resumes it if it was interrupted.
    """
    if not isinstance(dataset, ocdata.Dataset):
        raise UsageError('train takes a dataset version, such as study.dataset("v1").')
    if not isinstance(model, str | None):
        raise UsageError("model takes a name. For an estimator of your own, use speaker_folds.")
    chosen = names_in(features)
    if test_dataset and (str(split) != "kfold" or folds or repeats):
        raise UsageError(
            "--test-dataset is the split, so it takes no --split, --folds or --repeats."
        )
    if (folds and split not in ("kfold", "holdout")) or (repeats and split != "kfold"):
        raise UsageError("--folds and --repeats belong to --split kfold.")
    if seed not in range(2**31) or (folds is not None and folds < 2):
        raise UsageError("--seed runs from 0 to 2147483647, and --folds from 2.")
    options = Options(
        task=task,
        classes=classes if isinstance(classes, bool) else [*map(str, names_in(classes))],
        features=[f if isinstance(f, str) else f.name for f in chosen],
        model=model,
        params={name: _as_typed(value) for name, value in (params or {}).items()},
        split=str(split),
        folds=folds,
        repeats=repeats,
        seed=seed,
    )
    versions = [dataset, *([test_dataset] if test_dataset else [])]
    plan = Plan(versions, options, [f for f in chosen if not isinstance(f, str)])
    return carry_out(plan, jobs=jobs, scheduler=scheduler)


def carry_out(
    plan: Plan, *, jobs: int | None = None, scheduler: str | None = None, made_by: str | None = None
) -> Run:
    """A recipe's run (`made_by`) fits its final model only if `oc predict` ever asks for it."""
    study = ocdata.Study(plan.versions[0].study.root)
    with plan.versions[0].job() as scratch, plan.versions[-1].job():
        plan.build(jobs, scheduler)
        folder = _start(study, plan, made_by)
        if (folder / files.RESULT).exists():
            notify(f"The run {folder.name} is stored already.")
            return Run(study, folder.name)
        with quiet_fitting():
            results = _fit_folds(study, plan, folder, jobs, scheduler)
            if not made_by:
                fit_final_model(plan, folder, scratch)
            scored = scored_recordings(plan.task, plan.folds, [result.scores for result in results])
            result = review(plan, folder.name, scored, results)
        table = files.predictions_table(plan.task, scored)
        ocdata.write_whole(folder / "predictions.csv", ocdata.csv_text(table))
        _finish(folder, result)
    return Run(study, folder.name)


def fit_final_model(plan: Plan, folder: Path, scratch: Path) -> None:
    """The one model that is kept, fitted on the whole training version."""
    if not has_model(folder):
        speakers = np.unique(plan.task.speaker[plan.task.table["version_number"] == 0])
        save_model(folder, scratch, *plan.experiment.fit(speakers))


def _start(study: ocdata.Study, plan: Plan, made_by: str | None) -> Path:
    """The run's folder. Its name ends in a digest of all that the result depends on."""
    options = plan.options
    libraries = [*LIBRARIES, *(["keras"] if plan.experiment.is_neural else [])]
    libraries += [name for f in plan.features.values() for name in f.extractor.libraries]
    versions = {name: library_version(name) for name in libraries}
    if plan.experiment.is_neural:
        versions["tensorflow"] = _tensorflow_version()
    folds_text = ocdata.csv_text(files.folds_table(plan.task, plan.folds))
    settings = {
        "datasets": [version.name for version in plan.versions],
        "fingerprints": [version.fingerprint for version in plan.versions],
        "options": asdict(options if options.split in SPLITS else replace(options, split="file")),
        "features": {name: feature.recipe for name, feature in plan.features.items()},
        "feature_keys": [feature.key for feature in plan.features.values()],
        "candidates": [candidate.settings() for candidate in plan.experiment.candidates],
        "libraries": {"python": platform.python_version(), **versions},
    }
    features = "+".join(options.features)[:40]
    words = "-".join(filter(None, [plan.versions[0].name, options.task[:30], features, plan.model]))
    digest = value_digest([to_json(settings), folds_text])
    folder = study.root / "runs" / f"{re.sub(r'[^A-Za-z0-9+._-]+', '_', words)}-{digest[:8]}"
    if not (folder / files.SETTINGS).exists():
        created = datetime.now(UTC).isoformat(timespec="milliseconds")
        ocdata.Provenance(
            created=created,
            datasets=[version.name for version in plan.versions],
            speakers=plan.task.speakers,
            recordings=plan.task.table["recording"].tolist(),
            feature_keys=[feature.key for feature in plan.features.values()],
            tables=["folds.csv", "predictions.csv"],
        ).write(folder)
        files.write_json(
            folder / files.SETTINGS, settings | {"created": created, "made_by": made_by}
        )
    if not (folder / "folds.csv").exists():
        ocdata.write_whole(folder / "folds.csv", folds_text)
    return folder


def _fit_folds(
    study: ocdata.Study, plan: Plan, folder: Path, jobs: int | None, scheduler: str | None
) -> list[FoldResult]:
    results = {number: files.load_fold(folder, number) for number in range(len(plan.folds))}
    pending = [number for number, result in results.items() if result is None]
    experiment, workers = plan.experiment, plan.experiment.workers(jobs)
    seconds = plan.seconds(jobs) * len(pending) / len(results)
    if len(pending) < len(results):
        notify(
            f"Resuming {folder.name}: {len(results) - len(pending)} of {len(results)} "
            "folds are saved."
        )
    if seconds > WORTH_ANNOUNCING_SECONDS and not scheduler:
        notify(f"Fitting {count(len(pending), 'fold')}: roughly {format_duration(seconds)}.")
    fitted: Iterator[tuple[int, FoldResult]]
    if scheduler or (experiment.is_neural and workers > 1):
        fitted = in_processes(
            partial(_fit_elsewhere, study.root, folder.name), pending, workers, scheduler
        )
    else:
        fitted = in_threads(partial(_fit, plan), pending, workers)
    for number, result in with_progress(fitted, "Fitting folds", len(pending)):
        files.save_fold(folder, number, result)
        results[number] = result
    return [result for result in results.values() if result]


def _fit(plan: Plan, number: int) -> tuple[int, FoldResult]:
    fold = plan.folds[number]
    explain = fold.use != "counts"  # a fold of one speaker has no other class to contrast with
    return number, plan.experiment.run_fold(
        fold, explain=explain, score_training=plan.options.score_training
    )


def _fit_elsewhere(root: Path, name: str, number: int) -> tuple[int, FoldResult]:
    """In another process, which reads the study itself, so that no arrays travel."""
    with quiet_fitting():
        return _fit(_stored_plan(root, name), number)


@lru_cache(maxsize=1)
def _stored_plan(root: Path, name: str) -> Plan:
    return Run(ocdata.Study(root), name).plan


def _finish(folder: Path, result: dict[str, Any]) -> None:
    files.write_json(folder / files.RESULT, result)
    stored = [
        path for pattern in ("*.json", "*.csv", "folds/*.npz") for path in folder.glob(pattern)
    ]
    files.write_hashes(folder, [path for path in stored if path.name != files.HASHES])


def _as_typed(value: Any) -> str:
    """A setting as --param takes it, so that a run has one name however it was started."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}:{inner}" for name, inner in value.items())
    return ",".join(map(str, listed(value)))


def _tensorflow_version() -> str:
    """It installs under several names, such as tensorflow-cpu."""
    from importlib.metadata import packages_distributions

    return library_version(packages_distributions()["tensorflow"][0])
