"""A stored run."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

import ocdata
from ocdata.core.errors import OcError, UsageError, listing, unknown_name
from ocmodels.metrics.figures import headline_name
from ocmodels.metrics.intervals import Estimate, Resampling
from ocmodels.metrics.predictions import Scored, scored_recordings
from ocmodels.splits import SPLITS, Fold
from ocmodels.tasks import Task, make_task
from ocmodels.training.experiment import FoldResult
from ocmodels.training.files import RESULT, SETTINGS, folds_from_table, load_fold, read_json
from ocmodels.training.options import Options
from ocmodels.training.plan import Plan


class Run:
    def __init__(self, study: ocdata.Study, name: str) -> None:
        self.study, self.name = study, name
        self.folder = study.root / "runs" / name
        self.reports = study.root / "reports" / name
        self.settings: dict[str, Any] = read_json(self.folder / SETTINGS)
        self.options = Options(**self.settings["options"])

    @property
    def state(self) -> str:
        if self.settings.get("revoked"):
            return "revoked"
        return "finished" if (self.folder / RESULT).exists() else "unfinished"

    @cached_property
    def result(self) -> dict[str, Any]:
        """What `oc train --json` prints."""
        self._refuse_if_revoked()
        if self.state == "unfinished":
            raise OcError(f"{self.name} has not finished. Resume it with: {self.command()}")
        result: dict[str, Any] = read_json(self.folder / RESULT)
        return result

    @property
    def metrics(self) -> pd.DataFrame:
        """Each figure with its 95 % interval, at speaker and at recording level."""
        levels = {level: pd.DataFrame(self.result[level]).T for level in ("speaker", "recording")}
        return pd.concat(levels, names=["level", "metric"])

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(self.result["findings"])

    @property
    def headline(self) -> tuple[str, Estimate]:
        name = headline_name(not self.result["classes"])
        return name, Estimate(**self.result["speaker"][name])

    @property
    def predictions(self) -> pd.DataFrame:
        """One row for each time that a recording was tested."""
        table = ocdata.read_own_csv(self.folder / "predictions.csv")
        numeric = table.columns[table.columns.str.match("score|repeat|fold|training_mean")].tolist()
        numeric += ["label", "predicted"] if "training_mean" in table else []
        return table.assign(**{name: pd.to_numeric(table[name]) for name in numeric})

    @property
    def is_synthetic(self) -> bool:
        return any(version.is_synthetic for version in self.versions)

    @contextmanager
    def job(self) -> Iterator[Path]:
        """For work that writes about this run: nobody has withdrawn, and nobody can meanwhile."""
        with self.study.storage.job() as scratch:
            self.settings = read_json(self.folder / SETTINGS)
            self._refuse_if_revoked()
            yield scratch

    def _refuse_if_revoked(self) -> None:
        if self.state == "revoked":
            raise OcError(
                f"{self.name} was revoked when a participant withdrew. Train on a new version."
            )

    def summary(self) -> dict[str, Any]:
        is_finished = self.state == "finished"
        metric, figure = self.headline if is_finished else (None, None)
        return {
            "run": self.name,
            "state": self.state,
            "created": self.settings["created"],
            "dataset": self.settings["datasets"][0],
            "task": self.options.task,
            "features": list(self.settings["features"]),
            "model": self.options.model,
            "metric": metric,
            "figure": figure,
            "findings": [finding["code"] for finding in self.findings] if is_finished else [],
        }

    def __repr__(self) -> str:
        if self.state != "finished":
            return f"<Run {self.name}: {self.state}>"
        codes = listing(finding["code"] for finding in self.findings) or "none"
        return (
            f"<Run {self.name}: speaker-level {self.headline[0]} {self.headline[1]}; "
            f"findings: {codes}>"
        )

    def _repr_html_(self) -> str:
        if self.state != "finished":
            return html.escape(repr(self))
        sentences = [*self.result["verdict"], *(finding["message"] for finding in self.findings)]
        paragraphs = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences)
        return f"<h4>{html.escape(self.name)}</h4>{paragraphs}{self.metrics.round(3).to_html()}"

    @cached_property
    def versions(self) -> list[ocdata.Dataset]:
        versions = [self.study.dataset(name) for name in self.settings["datasets"]]
        if [version.fingerprint for version in versions] != self.settings["fingerprints"]:
            raise OcError(
                f"{self.name} was trained on other content than {versions[0].name} now has."
            )
        return versions

    @cached_property
    def features(self) -> list[ocdata.Feature]:
        """As they were defined when the run was made, whatever oc.toml says now."""
        return [
            ocdata.in_study(ocdata.derive_feature(name, recipe), self.study.root)
            for name, recipe in self.settings["features"].items()
        ]

    @cached_property
    def plan(self) -> Plan:
        """For work that fits models again, or computes features as the run did."""
        if [feature.key for feature in self.features] != self.settings["feature_keys"]:
            raise OcError(f"The features of {self.name} are computed differently now. Train again.")
        return Plan(
            self.versions, self._options_with(str(self.folder / "folds.csv")), self.features
        )

    @cached_property
    def task(self) -> Task:
        task = make_task(self.versions, self.options.task, self.options.classes)
        used = task.table["speaker"].isin(self._folds_table["speaker"])
        return task.take(
            (used & ~task.table["recording"].isin(self.result["no_speech"])).to_numpy()
        )

    @cached_property
    def folds(self) -> list[Fold]:
        return folds_from_table(self.task, self._folds_table)

    @cached_property
    def fold_results(self) -> list[FoldResult]:
        results = [load_fold(self.folder, number) for number in range(len(self.folds))]
        if None in results:
            raise OcError(
                f"A fold of {self.name} is missing or damaged. Delete the run and train again."
            )
        return [result for result in results if result]

    @cached_property
    def recordings(self) -> Scored:
        return scored_recordings(self.task, self.folds, [r.scores for r in self.fold_results])

    @cached_property
    def speakers(self) -> Scored:
        return self.recordings.pooled(self.task.unit)

    @cached_property
    def resampling(self) -> Resampling:
        return Resampling.of(self.task, self.folds, self.options.seed)

    @cached_property
    def _folds_table(self) -> pd.DataFrame:
        return ocdata.read_own_csv(self.folder / "folds.csv")

    def command(self) -> str:
        """The command that makes this run."""
        options = self._options_with(f"runs/{self.name}/folds.csv")
        return self.settings.get("made_by") or options.command(self.settings["datasets"])

    def _options_with(self, folds_file: str) -> Options:
        """Folds that came from a user's file are taken from the run's own copy."""
        is_named = self.options.split in SPLITS
        return self.options if is_named else replace(self.options, split=folds_file)


def list_runs(study: ocdata.Study) -> list[Run]:
    """Oldest first."""
    with study.storage.reading():
        runs = [Run(study, path.parent.name) for path in study.root.glob(f"runs/*/{SETTINGS}")]
    return sorted(runs, key=lambda run: (run.settings["created"], run.name))


def open_run(study: ocdata.Study, name: str) -> Run:
    """A finished run, by its name, by a part of its name that no other has, or as "last"."""
    runs, name = list_runs(study), name.replace("\\", "/").rstrip("/").rpartition("/")[2]
    found = [run for run in runs if run.name == name]
    if not found and name == "last":
        found = [run for run in runs if run.state == "finished"][-1:] or runs[-1:]
    found = found or [run for run in runs if name and name in run.name]
    if len(found) > 1:
        raise UsageError(f'"{name}" could be any of: {listing(run.name for run in found)}.')
    if not found:
        raise unknown_name("run", name, [run.name for run in runs])
    _ = found[0].result  # refuses a run that is revoked or unfinished
    return found[0]
