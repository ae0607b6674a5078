"""The page about one run."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ocdata
from ocdata.arguments import Location
from ocdata.errors import count, listing
from ocmodels.analysis.audit import AUDIT
from ocmodels.display import (
    audit_tables,
    controls_table,
    describe_permutation,
    interval,
    metrics_table,
)
from ocmodels.explain.evidence import usual_candidate
from ocmodels.explain.explaining import explain_run
from ocmodels.metrics.intervals import RESAMPLES
from ocmodels.plotting import styled
from ocmodels.reports.page import write_page
from ocmodels.reports.participants import left_out_table, participants_table
from ocmodels.reports.plots import controls_picture, performance_pictures
from ocmodels.runners.registry import runner_class
from ocmodels.training.files import read_json
from ocmodels.training.run import Run

REFITTING_SECONDS = 60  # a report does not wait longer than this for an explanation


def write_report(run: Run, out: Location | None = None) -> Path:
    """One offline HTML page, by default reports/RUN/report.html in the study."""
    task, result = run.task, run.result
    with run.study.storage.job(), styled():
        labels = pd.Series(
            np.array(task.classes)[task.y] if task.classes else "all", task.table.index
        )
        audit = read_json(run.reports / AUDIT) if (run.reports / AUDIT).exists() else None
        explanations, unexplained = _explanations(run)
        return write_page(
            "report.html",
            out,
            run.reports / "report.html",
            run=run.name,
            result=result,
            is_synthetic=any(version.is_synthetic for version in run.versions),
            metric="AUC" if task.classes else "r",
            figure=run.headline[1],
            participants=participants_table(task.table, labels, task.classes or ["all"]),
            left_out=[left_out_table(version) for version in run.versions],
            metrics=metrics_table(result),
            performance=list(performance_pictures(run)),
            controls=controls_table(result),
            controls_picture=controls_picture(result),
            permutation=audit and describe_permutation(audit),
            audit=list(audit_tables(audit)) if audit else [],
            explanations=explanations,
            unexplained=unexplained,
            methods=methods_paragraph(run),
            commands=[
                *(c for version in run.versions for c in version_commands(version)),
                run.command(),
            ],
            libraries=", ".join(
                f"{name} {number}" for name, number in run.settings["libraries"].items()
            ),
        )


def _explanations(run: Run) -> tuple[list[Any], str | None]:
    try:
        runner = usual_candidate(run)
    except ocdata.OcError as error:  # the features are gone and cannot be built here
        return [], str(error)
    explained = explain_run(
        run, may_refit=10 * runner.runner.seconds(*runner.size()) < REFITTING_SECONDS
    )
    slow = f"Explaining this model means fitting it again. Run: oc explain {run.name}"
    return explained.pictures, None if explained.kind else slow


def version_commands(dataset: ocdata.Dataset) -> list[str]:
    selection = dataset.summary()["selection"]
    words = ["oc", "dataset", "create", dataset.name]
    for option, values in (
        ("--from", filter(None, [selection["from"]])),
        ("--where", selection["where"]),
        ("--include-source", selection["include_sources"]),
        ("--match", filter(None, [",".join(selection["match"])])),
        (
            "--tolerance",
            (f"{name}={value:g}" for name, value in selection.get("tolerances", {}).items()),
        ),
    ):
        words += [word for value in values for word in (option, value)]
    return [
        f"# {dataset.name} is frozen, with fingerprint {dataset.fingerprint[:16]}. It was made by:",
        f"#   {shlex.join(words)}",
    ]


def methods_paragraph(run: Run) -> str:
    result, task = run.result, run.task
    sizes = listing(
        (f"{name}: {number}" for name, number in result["speakers_per_class"].items()), 30
    )
    features = "; ".join(
        f"{feature.name} ({feature.description}, at {feature.preprocessing.rate / 1000:g} kHz)"
        for feature in run.features
    )
    tuned = (
        f" The {listing(result['chosen'])} was chosen by inner cross-validation over the "
        "training speakers." * bool(result["chosen"])
    )
    pooled = " Frames were pooled into their mean, SD and SD of deltas." * (
        any(feature.has_frames for feature in run.features) and not result["on_frames"]
    )
    how = (
        "The AUC was computed within each fold and averaged."
        if task.classes
        else "Correlations were computed on predictions less their fold's training mean."
    )
    widened = ", widened for the dependence between folds" * (run.resampling.inflation > 1)
    checked = [b["description"] for b in result["controls"]["baselines"] if not b["unchecked"]]
    controls = (
        " As controls, the label was predicted on the same folds from each of: "
        f"{', '.join(checked)}; "
        "these were tested by permuting labels between speakers, corrected for their number."
    ) * bool(checked)
    version, metric = run.settings["libraries"]["oc"], "AUC" if task.classes else "r"
    recordings, speakers = (count(result[f"{noun}s"], noun) for noun in ("recording", "speaker"))
    return (
        f"We analysed {recordings} of {speakers}{f' ({sizes})' * bool(sizes)} from dataset version "
        f"{result['dataset']} (fingerprint {result['fingerprint'][:12]}) with oc {version}. The "
        f"features were {features}.{pooled} To predict {task.column}, we used {_model(run)}. It "
        f"was evaluated by {result['split']} (seed {result['seed']}). No speaker was in both "
        "training and test data, and any scaling, tuning and early stopping used training "
        f"speakers only.{tuned} A speaker's prediction was the mean over their recordings. {how} "
        "The 95 % intervals are score intervals whose variance came from "
        f"{RESAMPLES} resamples of whole speakers{widened}.{controls} The speaker-level {metric} "
        f"was {interval(run.headline[1])}."
    )


def _model(run: Run) -> str:
    candidates = run.settings["candidates"]
    titles = " or ".join(dict.fromkeys(runner_class(c["model"]).title for c in candidates))
    fixed = {n: v for n, v in candidates[0].items() if all(c.get(n) == v for c in candidates)}
    told_apart = {"model", "features", "scale", "balance"}
    told_apart |= set() if fixed.get("kernel") == "poly" else {"degree"}
    settings = ", ".join(
        f"{name.replace('_', ' ')} = {value}"
        for name, value in fixed.items()
        if name not in told_apart and value not in ({}, None, False, -1)
    )
    inputs = "standardised" if fixed.get("scale") else "unscaled"
    weights = ", with classes and speakers weighted equally" * bool(fixed.get("balance"))
    return f"{titles}{f' ({settings})' * bool(settings)} on {inputs} inputs{weights}"
