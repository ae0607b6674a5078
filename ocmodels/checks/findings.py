"""What a user must know about a result, each under a stable code and with a command that helps."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import ocdata
from ocdata.core.digests import value_digest
from ocdata.core.errors import count, listing
from ocmodels.checks.controls import Baseline, Controls
from ocmodels.display import class_sizes, metric_label
from ocmodels.metrics.figures import chance
from ocmodels.metrics.intervals import Estimate
from ocmodels.metrics.predictions import Scored
from ocmodels.tasks import Task

FEW_A_CLASS = 10
FEW_IN_REGRESSION = 20
RECORDING_FACTS = ("site", "rate", "duration", "level", "noise_floor")


class Finding(NamedTuple):
    code: str
    message: str
    remedy: str


class Trained(NamedTuple):
    """What the remedies need to know of the run."""

    run: str
    dataset: str
    model: str
    command: str  # trains the same task with the defaults
    is_scaled_and_balanced: bool


def _finding(code: str, what: str, advice: str, command: str) -> Finding:
    return Finding(code, f"{what} {advice}: {command}", command)


def findings(
    task: Task, units: Scored, figure: Estimate, controls: Controls, trained: Trained
) -> Iterator[Finding]:
    yield from _confounds(task, controls, trained.dataset)
    run = trained.run
    # A remedy is never the command that the user has just run.
    retry = (
        "Add speakers, or let the training folds choose the model",
        f"{trained.command} --model auto",
    )
    if trained.model == "auto":
        retry = "See whether more speakers would help", f"oc audit {run}"
    if _is_constant(units):
        what = "The model gives every speaker the same answer, so its accuracy means nothing."
        defaults = "Try the defaults, which scale and balance", trained.command
        yield _finding(
            "constant-prediction", what, *(retry if trained.is_scaled_and_balanced else defaults)
        )
    if figure.low <= chance(task.is_regression):
        what = f"The interval of the {metric_label(task.is_regression)} includes chance: {figure}."
        yield _finding("chance-level", what, *retry)
    sizes = task.speakers_per_class()
    tested = len(np.unique(units.speaker))
    if min(sizes.values(), default=FEW_A_CLASS) < FEW_A_CLASS or tested < FEW_IN_REGRESSION:
        people = f"{len(task.speakers)} speakers{class_sizes(task.column, sizes)}"
        what = f"There are only {people}, so one person can sway the result."
        what += f" {tested} of them were tested." * (tested < len(task.speakers))
        yield _finding("few-speakers", what, "See each one's influence", f"oc audit {run}")
    doubtful = task.table.loc[
        task.table["severity_uncertain"].fillna(False).astype(bool), "speaker"
    ]
    if task.column == "severity" and len(doubtful):
        what = f"The severity of {listing(doubtful.unique())} rests on an imputed answer."
        yield _finding(
            "uncertain-label", what, "See the result under the other reading", f"oc audit {run}"
        )


def _confounds(task: Task, controls: Controls, dataset: str) -> Iterator[Finding]:
    found = {baseline.name: baseline for baseline in controls.baselines if baseline.is_confound}
    has_both_groups = not task.is_regression and task.table["control"].nunique() == 2

    def create(column: str, *selection: str) -> str:
        """Conditions depend on the task, so they get a name of their own."""
        tag = f"-{value_digest(selection)[:4]}" * (selection[0] == "--where")
        name = f"{dataset[:40]}-by-{column}{tag}"
        return shlex.join(["oc", "dataset", "create", name, "--from", dataset, *selection])

    def predicts(baseline: Baseline) -> str:
        subject = baseline.description[0].upper() + baseline.description[1:]
        return (
            f"{subject} alone predicts the label, with {metric_label(task.is_regression)} "
            f"{baseline.figure}."
        )

    def narrowed(column: str) -> str:
        cells = task.table[column].dropna()
        if column in ("sex", "site", "rate"):
            return create(column, "--where", f"{column}={cells.mode().iloc[0]}")
        low, high = cells.quantile([0.25, 0.75])
        return create(column, "--where", f"{column}>={low:.3g}", "--where", f"{column}<={high:.3g}")

    def evened(column: str) -> tuple[str, str]:
        if not has_both_groups:
            return "Compare speakers who are alike in this", narrowed(column)
        # Matching on one thing alone would unsettle the others.
        known = [name for name in ("sex", "age") if task.table[name].notna().any()]
        columns = list(dict.fromkeys([*known, column]))
        if not ocdata.can_match(task.table, columns):
            advice = "Too few patients have a control who is alike, so record some. To see the gap"
            return advice, f"oc dataset card {dataset}"
        return "Compare matched speakers", create(column, "--match", ",".join(columns))

    for name in ("age", "sex"):
        if name in found:
            yield _finding(f"confound-{name}", predicts(found[name]), *evened(name))
    if facts := [name for name in RECORDING_FACTS if name in found]:
        what = " ".join(predicts(found[name]) for name in facts)
        if {"duration", "level"} & set(facts):
            what += (
                " Duration and level can be symptoms too: patients may speak more slowly or softly."
            )
        if columns := [
            name for name in facts if name in task.table and task.table[name].nunique() > 1
        ]:
            yield _finding("confound-recording", what, *evened(columns[0]))
        else:
            yield _finding(
                "confound-recording", what, "See how the recordings differ", "oc qc --all"
            )
    if "pauses" in found:
        what = f"{predicts(found['pauses'])} The model may be hearing the room or the equipment."
        advice = "Record all groups in the same way. To see where the spectra differ"
        yield _finding("confound-silence", what, advice, f"oc dataset card {dataset}")
    read = [set(task.table.loc[task.y == c, "stimulus"].dropna()) for c in range(len(task.classes))]
    common = set.intersection(*read) if read else set(task.table["stimulus"].dropna())
    is_checked = any(b.name == "stimulus" and not b.unchecked for b in controls.baselines)
    if "stimulus" in found or (is_checked and read and all(read) and not common):
        what = (
            predicts(found["stimulus"])
            if "stimulus" in found
            else "No text was read by every group."
        )
        what = f"The groups read different texts. {what}"
        everyone = set.intersection(*map(set, task.table.groupby("speaker")["stimulus"].unique()))
        if shared := sorted((everyone & common) or common):
            condition = f"stimulus={','.join(shared[:20])}"
            advice = f"Keep to what all groups read ({count(len(shared), 'text')})"
            yield _finding(
                "confound-stimulus", what, advice, create("stimulus", "--where", condition)
            )
        else:
            yield _finding(
                "confound-stimulus",
                what,
                "Have all read the same texts. To see who lacks which",
                "oc validate",
            )


def _is_constant(units: Scored) -> bool:
    """Whether every fitted model gave all its test speakers the same answer."""
    rows = units.take(units.in_counts)
    answers = rows.predicted - rows.training_mean if rows.is_regression else rows.predicted
    folds = [answers[fold] for fold in rows.by_fold() if fold.stop - fold.start > 1]
    return all(np.ptp(fold) < 1e-9 for fold in folds or [answers])
