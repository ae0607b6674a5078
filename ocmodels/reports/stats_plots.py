"""The figures of an analysis: the effects side by side, and every speaker's value."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ocmodels.measures.statistics.results import Sample, Statistic, Statistics
from ocmodels.reports.plotting import COLOURS, GREY, Picture, dots, new_plot, short
from ocmodels.reports.stats_text import EFFECT_TITLES, comparison, measure_title, strongest

MAX_PANELS = 24
MAX_EFFECTS = 40
PANEL_INCHES = (2.6, 2.1)
MAX_LABELLED_SPEAKERS = 12


def statistics_pictures(found: Statistics) -> Iterator[Picture]:
    tested = [row for row in found.rows if row.effect]
    if len(tested) > 1:
        caption = (
            f"{EFFECT_TITLES[found.kind]} with its 95 % interval. A filled marker is significant "
            "after Holm's correction."
        )
        if len(tested) > MAX_EFFECTS:
            caption += f" These are the {MAX_EFFECTS} with the smallest p, of {len(tested)}."
        yield Picture("effects", caption, _effects(found, strongest(tested, MAX_EFFECTS)), True)

    best: dict[str, Statistic] = {}
    for row in found.rows:
        best[row.measure] = strongest([best.get(row.measure, row), row], 1)[0]
    measures = [row.measure for row in strongest(list(best.values()), MAX_PANELS)]
    caption = {
        "groups": "One dot a speaker. The black line is the group's mean.",
        "visits": "One line a speaker. The black squares are the means of those who came.",
        "correlation": "One dot a speaker, with the least-squares line.",
    }[found.kind]
    if found.adjusted_for:
        caption += " The values are not adjusted."
    if len(measures) < len(best):
        caption += f" These are the {len(measures)} measures with the smallest p, of {len(best)}."
    yield Picture("speakers", caption, _panels(found, measures), len(measures) > 1)


def _effects(found: Statistics, rows: Sequence[Statistic]) -> Figure:
    comparisons = list(dict.fromkeys(map(comparison, rows)))
    has_several = found.kind != "correlation" and len(comparisons) > 1
    label = f"{EFFECT_TITLES[found.kind]}, {comparisons[0]}"
    if found.kind == "correlation":
        label = f"{EFFECT_TITLES[found.kind]} with {short(found.title)}"
    elif has_several:
        label = EFFECT_TITLES[found.kind]
    figure, axes = new_plot(label, size=(7.5, 1.0 + 0.22 * len(rows)))
    axes.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
    names = []
    for place, row in enumerate(rows):
        style = dots(comparisons.index(comparison(row)) if has_several else 0)
        if row.effect:
            axes.plot([row.effect.low, row.effect.high], [place, place], color=style["color"])
            fill = style["color"] if row.significant else "white"
            axes.plot(row.effect.value, place, markerfacecolor=fill, **style)
        between = " minus ".join(short(sample.name) for sample in row.samples)
        names.append(f"{row.measure}, {between}" if has_several else row.measure)
    axes.set_yticks(range(len(rows)), names)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure


def _panels(found: Statistics, measures: Sequence[str]) -> Figure:
    columns = min(3, len(measures))
    rows = ceil(len(measures) / columns)
    width, height = PANEL_INCHES if len(measures) > 2 else (4.0, 3.2)
    figure = Figure((width * columns, height * rows + 0.4), layout="constrained")
    for number, measure in enumerate(measures, start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(measure_title(found, measure), loc="left", fontsize=9)
        axes.tick_params(labelsize=8)
        axes.ticklabel_format(axis="y", useOffset=False)
        samples = found.samples[measure]
        if found.kind == "correlation":
            _draw_scatter(axes, *samples)
            axes.set_xlabel(short(found.title), fontsize=8)
            continue
        draw = _draw_groups if found.kind == "groups" else _draw_visits
        draw(axes, samples)
        labels = [f"{short(sample.name)}\n({len(sample.values)})" for sample in samples]
        is_crowded = len(labels) * max(len(short(s.name)) for s in samples) > 11 * width
        if is_crowded:
            labels = [label.replace("\n", " ") for label in labels]
            axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right")
        else:
            axes.set_xticks(range(len(labels)), labels)
        axes.set_xlim(-0.5, len(labels) - 0.5)
    return figure


def _dot_style(speakers: int) -> dict[str, float]:
    if speakers > 60:
        return {"s": 6, "alpha": 0.5, "linewidths": 0}
    return {"s": 18, "alpha": 0.8, "linewidths": 0}


def _draw_groups(axes: Axes, samples: Sequence[Sample]) -> None:
    style = _dot_style(max(len(sample.values) for sample in samples))
    for place, sample in enumerate(samples):
        jitter = np.random.default_rng(place).uniform(-0.25, 0.25, len(sample.values))
        axes.scatter(place + jitter, sample.values, **style, **dots(place))
        axes.plot([place - 0.35, place + 0.35], [sample.mean] * 2, color="black", linewidth=1.2)


def _draw_visits(axes: Axes, samples: Sequence[Sample]) -> None:
    by_speaker = pd.DataFrame(
        {place: pd.Series(own.values, own.speakers, float) for place, own in enumerate(samples)}
    )
    lines = []
    for values in by_speaker.to_numpy():
        places = np.flatnonzero(np.isfinite(values))
        lines.append(np.column_stack([places, values[places]]))
    axes.add_collection(LineCollection(lines, colors=COLOURS[0], linewidths=0.6, alpha=0.45))
    style = _dot_style(len(by_speaker))
    for place, sample in enumerate(samples):
        axes.scatter(np.full(len(sample.values), place), sample.values, **style, **dots(0))
    axes.plot([sample.mean for sample in samples], "s", color="black", markersize=5)


def _draw_scatter(axes: Axes, measure: Sample, rating: Sample) -> None:
    x, y = rating.values, measure.values
    axes.scatter(x, y, **_dot_style(len(x)), **dots(0))
    if len(x) > 2 and np.ptp(x) > 0:
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, np.polynomial.Polynomial.fit(x, y, 1)(ends), color="black", linewidth=1)
    if len(x) <= MAX_LABELLED_SPEAKERS:
        for name, *point in zip(measure.speakers, x, y, strict=True):
            axes.annotate(short(name), tuple(point), (3, 3), textcoords="offset points", fontsize=7)
