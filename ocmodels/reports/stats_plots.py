"""The figures of an analysis: the effects side by side, and every speaker's value."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ocmodels.measures.statistics.results import Sample, Statistic, Statistics
from ocmodels.reports.plotting import COLOURS, GREY, Picture, dots, new_plot, short
from ocmodels.reports.stats_text import (
    EFFECT_TITLES,
    comparison,
    covariate_titles,
    measure_title,
    strongest,
)

MAX_PANELS = 24
MAX_EFFECTS = 40
PANEL_INCHES = (2.0, 1.4)
CAPTION_INCHES = 0.45
MAX_LABELLED_SPEAKERS = 12


def statistics_pictures(found: Statistics) -> Iterator[Picture]:
    tested = [row for row in found.rows if row.effect]
    if len(tested) > 1:
        caption = (
            f"{EFFECT_TITLES[found.kind]} with its 95 % interval. A filled marker is significant "
            "after Holm's correction."
        )
        if found.adjusted_for:
            caption += f" Adjusted for {covariate_titles(found.adjusted_for)}."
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
    """The margins are set in inches, since an automatic layout of many panels takes seconds."""
    columns = min(3, len(measures))
    rows = ceil(len(measures) / columns)
    width, height = PANEL_INCHES if len(measures) > 2 else (3.6, 2.6)
    names = [short(sample.name) for sample in found.samples[measures[0]]]
    longest = max(map(len, names))
    is_crowded = found.kind != "correlation" and len(names) * max(longest + 1, 6) > 15 * width
    left, below = 0.65, 0.75 + (0.045 * longest if is_crowded else 0)
    across, down = columns * (left + width) + 0.1, rows * (height + below) + CAPTION_INCHES
    figure = Figure((across, down))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left / across,
        right=1 - 0.1 / across,
        bottom=(below - 0.25) / down,
        top=1 - (CAPTION_INCHES + 0.25) / down,
        wspace=left / width,
        hspace=below / height,
    )
    for number, measure in enumerate(measures):
        axes = figure.add_subplot(grid[number])
        axes.set_title(measure_title(found, measure), loc="left", fontsize=9, y=1.02)
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=5)
        axes.ticklabel_format(axis="y", useOffset=False)
        samples = found.samples[measure]
        if found.kind == "correlation":
            _draw_scatter(axes, *samples)
            axes.set_xlabel(short(found.title), fontsize=8)
            continue
        draw = _draw_groups if found.kind == "groups" else _draw_visits
        draw(axes, samples)
        sizes = [f"({len(sample.values)})" for sample in samples]
        if is_crowded:
            labels = map(" ".join, zip(names, sizes, strict=True))
            axes.set_xticks(range(len(names)), list(labels), rotation=40, ha="right")
        else:
            axes.set_xticks(range(len(names)), list(map("\n".join, zip(names, sizes, strict=True))))
        axes.set_xlim(-0.5, len(names) - 0.5)
    return figure


def _dot_style(speakers: int) -> dict[str, Any]:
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
