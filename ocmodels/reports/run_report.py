"""The page about one run."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.arguments import StrPath
from ocmodels.analysis.audit import AUDIT
from ocmodels.display import (
    audit_tables,
    controls_table,
    describe_permutation,
    metric_label,
    metrics_table,
)
from ocmodels.explain.evidence import usual_candidate
from ocmodels.explain.explaining import explain_run
from ocmodels.reports.methods import methods_paragraph
from ocmodels.reports.page import write_page
from ocmodels.reports.participants import left_out_table, participants_table, version_commands
from ocmodels.reports.plots import controls_picture, performance_pictures
from ocmodels.reports.plotting import styled
from ocmodels.training.files import read_json
from ocmodels.training.run import Run

REFITTING_SECONDS = 60  # a report does not wait longer than this for an explanation


def write_report(run: Run, out: StrPath | None = None) -> Path:
    """One offline HTML page, by default reports/RUN/report.html in the study."""
    task, result = run.task, run.result
    with run.job(), styled():
        labels = pd.Series(
            np.array(task.class_titles)[task.y] if task.classes else "all", task.table.index
        )
        audit = read_json(run.reports / AUDIT) if (run.reports / AUDIT).exists() else None
        explanations, unexplained = _explanations(run)
        return write_page(
            "report.html",
            out,
            run.reports / "report.html",
            run=run.name,
            title=task.name if task.name == "detection" else task.title,
            classes=task.class_titles,
            result=result,
            is_synthetic=run.is_synthetic,
            metric=metric_label(task.is_regression),
            figure=run.headline[1],
            participants=participants_table(task.table, labels, task.class_titles or ["all"]),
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
