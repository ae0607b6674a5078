"""A few plain sentences on what a result does and does not show."""

from collections.abc import Sequence

from ocdata.core.errors import listing
from ocmodels.checks.controls import Controls
from ocmodels.checks.findings import Finding
from ocmodels.display import metric_label
from ocmodels.metrics.figures import chance
from ocmodels.metrics.intervals import Estimate
from ocmodels.notices import RESEARCH_ONLY
from ocmodels.tasks import Task


def verdict(
    task: Task, figure: Estimate, controls: Controls, found: Sequence[Finding]
) -> list[str]:
    label, level = metric_label(task.is_regression), chance(task.is_regression)
    aim = f"tells {_and(task.classes)} apart" if task.classes else f"follows the {task.title}"
    if task.column not in ("group", "diagnosis") and task.classes:
        aim = f"tells {task.title} {_and(task.classes)} apart"
    numbers = (
        f"{label} {figure.value:.2f}, 95 % interval {figure.low:.2f} to {figure.high:.2f}; "
        f"chance is {level:g}"
    )
    works = figure.low > level
    if works:
        sentences = [
            f"On speakers that it has not heard, the model {aim} better than chance ({numbers})."
        ]
    else:
        sentences = [
            f"This run does not show that the model {aim} ({numbers}). Nor does it show "
            "that it cannot."
        ]
    confounds = [b for b in controls.baselines if b.is_confound and b.figure]
    checked = [b.description for b in controls.baselines if not b.unchecked or b.is_constant]
    if confounds:
        strongest = max(confounds, key=lambda b: b.figure.value if b.figure else 0)
        assert strongest.figure
        sentences.append(
            f"With no speech at all, {strongest.description} reaches {label} "
            f"{strongest.figure.value:.2f}"
            + (
                f"; {_and([b.description for b in confounds if b is not strongest])} can "
                "predict the label too" * (len(confounds) > 1)
            )
            + (
                ". So the figure above cannot be read as an effect of the disease alone."
                if works
                else "."
            )
        )
        sentences += [_beyond(controls.beyond, label, level)] if works else []
    elif any(finding.code == "confound-stimulus" for finding in found):
        sentences.append("The groups read different texts, so the model may be hearing the text.")
    elif works and checked:
        weak = " With so few speakers, only a strong confound would show."
        few = any(finding.code == "few-speakers" for finding in found)
        sentences.append(
            f"None of these was found to explain it: {', '.join(checked)}.{weak * few}"
        )
    if missed := [b for b in controls.baselines if b.unchecked and not b.is_constant]:
        reasons = listing((f"{b.description} ({b.unchecked})" for b in missed), 10)
        sentences.append(f"Not checked: {reasons}.")
    if controls.mae_gain and controls.mean_mae:
        gain = controls.mae_gain
        size = f"smaller by {gain}" if gain.low > 0 else "not clearly smaller"
        sentences.append(
            f"Always predicting the mean is off by {controls.mean_mae.value:.3g}; the "
            f"model's error is {size}."
        )
    sentences.append(
        f"It says nothing about other clinics, microphones or languages. {RESEARCH_ONLY}"
    )
    return sentences


def _beyond(beyond: Estimate | None, label: str, level: float) -> str:
    if beyond is None:
        return (
            "No speakers of different classes are alike in these respects, so nothing shows that "
            "the speech adds anything."
        )
    meaning = (
        "so the speech adds something"
        if beyond.low > level
        else "which does not show that the speech adds anything"
    )
    return f"Among speakers who are alike in such respects, its {label} is {beyond}, {meaning}."


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
