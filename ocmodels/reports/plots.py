"""The figures of a run's report."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ocdata.core.arrays import Array
from ocmodels.display import metric_label
from ocmodels.metrics.figures import chance, headline_name
from ocmodels.metrics.intervals import wilson
from ocmodels.metrics.predictions import Scored
from ocmodels.metrics.ranking import mean_roc
from ocmodels.reports.plotting import COLOURS, GREY, Picture, dots, line, new_plot, short
from ocmodels.training.run import Run

ROC_GRID = np.linspace(0, 1, 201)
MAX_NAMED_SPEAKERS = 30


def performance_pictures(run: Run) -> Iterator[Picture]:
    units, classes = run.speakers.averaged(), run.task.class_titles
    names = [run.task.speakers[speaker] for speaker in units.speaker]
    if not classes:
        yield Picture(
            "speakers",
            "One dot a speaker and visit, predicted by models that never heard them.",
            _scatter(units, names, run.task.title),
        )
        yield Picture(
            "agreement",
            "Errors, with their mean and the limits of agreement.",
            _agreement(units, run.result["speaker"]),
        )
        return
    yield Picture(
        "speakers",
        "One dot a speaker: the score from models that never heard them.",
        _speaker_dots(units, names, classes),
    )
    labels = [1] if len(classes) == 2 else range(len(classes))
    curves = {classes[label]: mean_roc(run.speakers, label, ROC_GRID) for label in labels}
    yield Picture("roc", "Speaker-level ROC curve, averaged over folds.", roc_plot(curves))
    caption = "Speakers by true and predicted class, averaged over repeats."
    yield Picture("confusion", caption, confusion_plot(np.array(run.result["confusion"]), classes))
    caption = "Scores against how often they were right, with 95 % intervals. They are not risks."
    yield Picture("calibration", caption, _calibration(units, classes))


def roc_plot(curves: dict[str, Array]) -> Figure:
    figure, axes = new_plot()
    draw_roc(axes, curves)
    return figure


def draw_roc(axes: Axes, curves: dict[str, Array]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle=":")
    for number, (name, curve) in enumerate(curves.items()):
        axes.plot([0, *ROC_GRID], [0, *curve], label=short(name), **line(number))
    axes.set(xlabel="1 - specificity", ylabel="sensitivity", aspect="equal")
    axes.legend(loc="lower right", fontsize=8)


def confusion_plot(table: Array, classes: Sequence[str]) -> Figure:
    figure, axes = new_plot()
    draw_confusion(axes, table, classes)
    return figure


def draw_confusion(axes: Axes, table: Array, classes: Sequence[str]) -> None:
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-9)
    axes.imshow(shares, "Blues", vmin=0, vmax=1)
    for (down, across), share in np.ndenumerate(shares) if len(classes) <= 8 else ():
        text = f"{round(float(table[down, across]), 1):g}\n{share:.0%}"
        axes.text(
            across,
            down,
            text,
            ha="center",
            va="center",
            fontsize=9 if len(classes) < 4 else 7,
            color="white" if share > 0.6 else "black",
        )
    labels = [short(name) for name in classes]
    axes.set_xticks(range(len(classes)), labels, rotation=0 if len(classes) < 3 else 30)
    axes.set_yticks(range(len(classes)), labels)
    axes.set(xlabel="predicted", ylabel="true")


def controls_picture(result: dict[str, Any]) -> Picture:
    controls, is_regression = result["controls"], not result["classes"]
    rows = [("the model", result["speaker"][headline_name(is_regression)], 0)]
    rows += [("the model, the rest held equal", controls["beyond"], 0)]
    rows += [
        (f"{b['name'].replace('_', ' ')} alone", b["figure"], 1 if b["is_confound"] else 2)
        for b in controls["baselines"]
    ]
    rows = [row for row in rows if row[1]]
    figure, axes = new_plot(
        metric_label(is_regression), size=(4.4, max(2.2, 1.1 + 0.3 * len(rows)))
    )
    axes.axvline(chance(is_regression), color=GREY, linewidth=0.8, linestyle=":")
    for place, (_, estimate, kind) in enumerate(rows):
        colour = (COLOURS[0], COLOURS[1], GREY)[kind]
        axes.plot([estimate["low"], estimate["high"]], [place] * 2, color=colour)
        axes.plot(
            estimate["value"],
            place,
            "o^s"[kind],
            color=colour,
            markerfacecolor="white" if kind == 2 else colour,
            clip_on=False,
        )
    axes.set_yticks(range(len(rows)), [name.replace(", ", ",\n") for name, _, _ in rows])
    axes.set(xlim=(-1 if is_regression else 0, 1), ylim=(len(rows) - 0.5, -0.5))
    caption = (
        "The model beside predictions from no speech. Triangles are confounds; the dotted "
        "line is chance."
    )
    return Picture("controls", caption, figure)


def _speaker_dots(units: Scored, names: Sequence[str], classes: Sequence[str]) -> Figure:
    is_binary = len(classes) == 2
    scores = units.scores[:, 1] if is_binary else units.scores[np.arange(len(units)), units.y]
    is_named = len(units) <= MAX_NAMED_SPEAKERS
    order = np.lexsort((scores, units.y))
    places = (
        np.argsort(order)
        if is_named
        else units.y + np.random.default_rng(0).uniform(-0.35, 0.35, len(units))
    )
    label = f"score for {short(classes[1])}" if is_binary else "score for the true class"
    figure, axes = new_plot(label, size=(4.4, max(3.4, 0.17 * len(units) * is_named)))
    axes.axvline(1 / len(classes), color=GREY, linewidth=0.8, linestyle=":")
    for number, name in enumerate(classes):
        own = units.y == number
        axes.scatter(
            scores[own],
            places[own],
            36 if is_named else 12,
            alpha=1 if is_named else 0.6,
            linewidths=0,
            label=short(name),
            clip_on=False,
            **dots(number),
        )
    ticks = [names[row] for row in order] if is_named else classes
    axes.set_yticks(range(len(ticks)), [short(tick) for tick in ticks])
    axes.set_xlim(0, 1)
    if is_named:
        axes.grid(axis="y", linewidth=0.3)
        axes.set_axisbelow(True)
        figure.legend(loc="outside upper center", ncols=4)
    return figure


def _calibration(units: Scored, classes: Sequence[str]) -> Figure:
    if len(classes) == 2:
        scores, outcomes, what = (
            units.scores[:, 1],
            units.y == 1,
            f"share that is {short(classes[1])}",
        )
    else:
        scores, outcomes, what = (
            units.scores.max(axis=1),
            units.y == units.predicted,
            "share that is right",
        )
    figure, axes = new_plot("mean score", what)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle=":")
    bins = np.array_split(np.argsort(scores), min(10, max(2, len(scores) // 15)))
    means, shares = (
        [scores[rows].mean() for rows in bins],
        [wilson(outcomes[rows].mean(), len(rows)) for rows in bins],
    )
    axes.vlines(
        means, [s.low for s in shares], [s.high for s in shares], color=COLOURS[0], linewidth=1
    )
    axes.plot(means, [share.value for share in shares], "o-", color=COLOURS[0], clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    return figure


def _scatter(units: Scored, names: Sequence[str], column: str) -> Figure:
    figure, axes = new_plot(f"true {short(column)}", f"predicted {short(column)}")
    ends = [units.y.min(), units.y.max()]
    axes.plot(ends, ends, color=GREY, linewidth=0.7, linestyle=":")
    axes.scatter(units.y, units.predicted, 18, alpha=0.7, linewidths=0, **dots(0))
    for name, x, y in zip(names, units.y, units.predicted, strict=True) if len(names) <= 15 else ():
        axes.annotate(short(name), (x, y), (3, 3), textcoords="offset points", fontsize=8)
    return figure


def _agreement(units: Scored, figures: dict[str, Any]) -> Figure:
    figure, axes = new_plot("predicted", "predicted minus true")
    axes.scatter(units.predicted, units.predicted - units.y, 18, alpha=0.7, linewidths=0, **dots(0))
    for name in ("agreement_low", "bias", "agreement_high"):
        axes.axhline(
            figures[name]["value"],
            color=GREY,
            linewidth=0.8,
            linestyle="-" if name == "bias" else "--",
        )
    return figure
