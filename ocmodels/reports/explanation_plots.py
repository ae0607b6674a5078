"""Feature importance as figures, with axes in Hz, seconds and phones."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ocmodels.diagnostics.explanations import Importance, column_groups
from ocmodels.reports.plotting import COLOURS, GREY, MARKERS, Picture, dots, line, new_plot, short

VALUE_LABELS = {
    "weights": "weight",
    "differences": "difference of mean posterior",
    "cam": "Grad-CAM",
    "importance": "rise in squared error when shuffled",
}
CAPTIONS = {
    "weights": (
        "The linear model's weights, averaged over folds. A positive weight speaks for {positive}."
    ),
    "differences": "The mixtures' mean component for {positive}, minus that for {negative}.",
    "cam": "Where the network found evidence for each class in test recordings (Grad-CAM).",
    "importance": "How much worse test predictions get when one band or measure is shuffled.",
}
SMALLEST_PHONE_DIFFERENCE = 0.005  # as Halpern et al. show them
MAX_BARS = 24
MAX_UNGROUPED_COLUMNS = 150
MAX_NAMED_SPEAKERS = 14


def draw_importance(importance: Importance, classes: Sequence[str]) -> Iterator[Picture]:
    table, label = importance.table, VALUE_LABELS[importance.kind]
    if importance.kind == "differences" and "phone" not in table:
        label = "difference of means"
    negative, positive = "", "a higher value"
    if classes:
        negative, positive = classes[0], classes[1] if len(classes) == 2 else "that class"
    caption = CAPTIONS[importance.kind].format(positive=positive, negative=negative)
    has_hz = table["hz"].notna() if "hz" in table else pd.Series(False, table.index)
    if has_hz.mean() > 0.5:
        yield Picture(
            importance.kind, caption, _against_frequency(table[has_hz], label), is_wide=True
        )
    else:
        if table["feature"].nunique() > MAX_UNGROUPED_COLUMNS and importance.kind != "importance":
            caption = f"The mean absolute {label} of each group of columns, averaged over folds."
        yield Picture(importance.kind, caption, _bars(importance, label))
    if importance.maps is not None:
        caption = "The mean Grad-CAM of each class over time, after any VAD."
        yield Picture("cam-maps", caption, _maps(importance, classes), is_wide=True)


def strongest(importance: Importance) -> pd.Series:
    """The bands or measures in order of how much they matter."""
    table = importance.table
    if importance.kind == "importance":
        return table.set_index("feature")["value"].sort_values(ascending=False)
    return table["value"].abs().groupby(column_groups(table)).sum().sort_values(ascending=False)


def _against_frequency(table: pd.DataFrame, label: str) -> Figure:
    panels = list(
        table.groupby(
            [c for c in ("source", "statistic") if c in table] or np.zeros(len(table)), sort=False
        )
    )
    figure = Figure((7.5, 1.2 + 1.6 * len(panels)), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0], panels, strict=True
    ):
        axes.axhline(0, color=GREY, linewidth=0.6)
        for number, (series, own) in enumerate(rows.groupby("series", sort=False)):
            own = own.groupby("hz")[["value", "sd"]].mean()
            style = line(number)
            axes.plot(own.index, own["value"], linewidth=1.1, label=short(series), **style)
            axes.fill_between(
                own.index,
                own["value"] - own["sd"],
                own["value"] + own["sd"],
                color=style["color"],
                alpha=0.18,
                linewidth=0,
            )
        of = " ".join(map(str, name)).replace("sd", "SD") if isinstance(name, tuple) else ""
        axes.set(ylabel=label, title=f"{of} of each bin" if of else "")
    axes.set_xlabel("frequency (Hz); the band is the SD over folds")
    if table["series"].nunique() > 1:
        figure.axes[0].legend()
    return figure


def _bars(importance: Importance, label: str) -> Figure:
    table = importance.table
    if table["feature"].nunique() > MAX_UNGROUPED_COLUMNS:
        table = table.assign(feature=column_groups(table), value=table["value"].abs(), sd=0.0)
        label = f"mean absolute {label}"
    elif "source" in table:
        table = table.assign(feature=table["source"] + " " + table["feature"])
    means = table.pivot_table("value", "feature", "series", sort=False)
    sds = table.pivot_table("sd", "feature", "series", sort=False)
    sizes = means.abs().max(axis=1)
    shown = sizes.nlargest(MAX_BARS).index
    if (
        importance.kind == "differences"
        and "phone" in table
        and (sizes > SMALLEST_PHONE_DIFFERENCE).any()
    ):
        shown = shown[sizes[shown] > SMALLEST_PHONE_DIFFERENCE]
    is_bands = means.index.str.endswith(" Hz").mean() > 0.5
    shown = (
        means.index[means.index.isin(shown)]
        if is_bands
        else means.loc[shown].mean(axis=1).sort_values().index
    )
    figure, axes = new_plot(
        label,
        "phone" if "phone" in table else "",
        (4.4, max(2.2, 1 + 0.17 * len(shown) * max(1, len(means.columns) / 2))),
    )
    height = 0.8 / len(means.columns)
    for number, series in enumerate(means.columns):
        places = np.arange(len(shown)) - 0.4 + height * (number + 0.5)
        axes.barh(
            places,
            means.loc[shown, series],
            height,
            xerr=sds.loc[shown, series],
            label=short(series),
            color=COLOURS[number % len(COLOURS)],
            hatch=("", "///", "...", "xx")[number % 4],
            error_kw={"elinewidth": 0.7},
        )
    axes.set_yticks(range(len(shown)), [short(name) for name in shown], fontsize=8)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.locator_params(axis="x", nbins=5)
    if len(means.columns) > 1:
        axes.legend()
    return figure


def _maps(importance: Importance, classes: Sequence[str]) -> Figure:
    assert importance.maps is not None
    columns = importance.table[: importance.maps.shape[2]]
    top, name = (
        (columns["hz"].max(), "frequency (Hz)") if "hz" in columns else (len(columns), "column")
    )
    figure = Figure((7.5, 3), layout="constrained")
    panels = figure.subplots(1, len(classes), sharey=True)
    extent = (0, importance.maps.shape[1] * importance.step_seconds, 0, top)
    for axes, label, values in zip(panels, classes, importance.maps, strict=True):
        image = axes.imshow(
            values.T,
            "cividis",
            aspect="auto",
            origin="lower",
            extent=extent,
            vmin=0,
            vmax=np.nanquantile(importance.maps, 0.995),
        )
        axes.set(title=short(label), xlabel="time (s)")
    panels[0].set_ylabel(name)
    figure.colorbar(image, ax=panels, label="Grad-CAM")
    return figure


def draw_map(points: pd.DataFrame, classes: Sequence[str]) -> Picture:
    # With about one recording a speaker, there are no clusters by speaker to see.
    has_repeats = bool(points["speaker"].duplicated(keep=False).mean() >= 0.5)
    figure = Figure((7.5 if has_repeats else 4.4, 3.8), layout="constrained")
    panels = figure.subplots(1, 2 if has_repeats else 1, squeeze=False)[0]
    size = 22 if len(points) < 300 else 9
    for number, label in enumerate(classes):
        own = points[points["label"] == label]
        panels[0].scatter(
            own["x"], own["y"], size, alpha=0.75, linewidths=0, label=short(label), **dots(number)
        )
    if classes:
        figure.legend(loc="outside lower left", ncols=4)
    else:
        figure.colorbar(
            panels[0].scatter(points["x"], points["y"], size, points["label"], cmap="cividis")
        )
    for axes, title in zip(panels, ("by label", "by speaker"), strict=False):
        axes.set(title=title, xticks=[], yticks=[])
    caption = "A t-SNE of the recordings."
    if has_repeats:
        _mark_speakers(panels[1], points, size)
        caption += " Clusters by speaker, if any, mean that the features mostly tell who talks."
    return Picture("tsne", caption, figure, is_wide=has_repeats)


def _mark_speakers(axes: Axes, points: pd.DataFrame, size: int) -> None:
    speakers = pd.factorize(points["speaker"])[0]
    for shape, marker in enumerate(MARKERS):
        own = speakers % len(MARKERS) == shape
        colours = colormaps["viridis"](speakers[own] * 0.381 % 1)
        x, y = points.loc[own, "x"], points.loc[own, "y"]
        axes.scatter(x, y, size, colours, marker=marker, alpha=0.75, linewidths=0)
    if speakers.max() < MAX_NAMED_SPEAKERS:
        style: dict[str, Any] = {"ha": "center", "weight": "bold", "fontsize": 8}
        for speaker, (x, y) in points.groupby("speaker")[["x", "y"]].median().iterrows():
            axes.annotate(short(speaker), (x, y), (0, 9), textcoords="offset points", **style)
