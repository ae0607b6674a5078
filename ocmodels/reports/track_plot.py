"""A speaker's track as a picture: one panel a measure."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import ocdata
from ocdata.core.arguments import StrPath
from ocdata.core.digests import value_digest
from ocmodels.measures.series import Series
from ocmodels.measures.tracking import Track
from ocmodels.notices import RESEARCH_ONLY, SYNTHETIC
from ocmodels.reports.plotting import COLOURS, GREY, rendered, styled

BLUE, VERMILION = COLOURS[:2]
PANELS_A_ROW = 3
PANEL_INCHES = (4.0, 2.7)
FORMATS = (".png", ".pdf", ".svg")
RISE = {"marker": "^", "color": VERMILION, "markersize": 11, "linestyle": ""}
FALL = RISE | {"marker": "v"}
APART = {"marker": "o", "color": GREY, "markerfacecolor": "white", "linestyle": ""}
VALUE = {"marker": "o", "color": BLUE}
REACH = {"color": "#D0D0D0", "linewidth": 9, "solid_capstyle": "butt", "zorder": 1}
LEGEND: dict[str, Mapping[str, object]] = {
    "value": VALUE,
    "within variability of the previous visit": REACH,
    "rise beyond it": RISE,
    "fall beyond it": FALL,
    "other stimuli: not compared": APART,
}


def plot_track(study: ocdata.Study, track: Track, out: StrPath | None = None) -> Path:
    """Write the picture, by default to the study's reports folder."""
    default = study.root / "reports" / f"track-{_file_name(track.speaker)}.png"
    path = Path(out).expanduser() if out else default
    if path.suffix.lower() not in FORMATS:
        raise ocdata.UsageError(f'"{path.name}" must end in one of {", ".join(FORMATS)}.')
    if not track.measures:
        raise ocdata.OcError(f"{track.speaker} has no measure to plot.")
    with study.storage.job(), styled():
        if (track.speaker,) not in study.manifest()["speakers"]:
            raise ocdata.OcError(f"{track.speaker} has withdrawn since this track was made.")
        return ocdata.write_whole(path, rendered(_figure(track), path.suffix[1:].lower()))


def _file_name(speaker: str) -> str:
    """An ID can hold anything. Two that differ only in what is replaced must not share a file."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", speaker)[:60]
    return safe if safe == speaker else f"{safe}-{value_digest(speaker)[:8]}"


def _figure(track: Track) -> Figure:
    columns = min(PANELS_A_ROW, len(track.measures))
    rows = -(-len(track.measures) // columns)
    width = max(PANEL_INCHES[0] * columns, 8)
    figure = Figure((width, PANEL_INCHES[1] * rows + 1.4), layout="constrained")
    for number, series in enumerate(track.measures, start=1):
        _panel(figure.add_subplot(rows, columns, number), track, series)
    speaker = textwrap.shorten(track.speaker, 60, placeholder="...")
    synthetic = f"\n{SYNTHETIC}" * (SYNTHETIC in track.notes)
    figure.suptitle(f"{speaker} over visits. {RESEARCH_ONLY}{synthetic}")
    handles = [Line2D([], []) for _ in LEGEND]
    for handle, style in zip(handles, LEGEND.values(), strict=True):
        handle.set(**style)
    across = len(LEGEND) if columns == PANELS_A_ROW else 3
    figure.legend(handles, LEGEND, loc="outside lower center", ncols=across)
    return figure


def _panel(axes: Axes, track: Track, series: Series) -> None:
    places = {visit.visit: place for place, visit in enumerate(track.visits)}
    values = {point.visit: point.value for point in series.points if point.comparable}

    def draw(visits: list[str], heights: list[float], style: Mapping[str, object]) -> None:
        axes.plot([places[visit] for visit in visits], heights)[0].set(**style)

    draw(list(values), list(values.values()), VALUE)
    for point in series.points:
        if not point.comparable:
            draw([point.visit], [point.value], APART)
        if (change := point.since_previous) and np.isfinite(change.threshold):
            before = values[change.since]
            draw([point.visit] * 2, [before - change.threshold, before + change.threshold], REACH)
            if change.marked:
                draw([point.visit], [point.value], RISE if change.change > 0 else FALL)
    labels = ["\n".join(filter(None, [visit.visit[:20], visit.date])) for visit in track.visits]
    is_crowded = len(labels) * max(map(len, "\n".join(labels).split("\n"))) > 50
    axes.set_xticks(range(len(labels)), labels, fontsize=8, rotation=60 if is_crowded else 0)
    axes.set_xlim(-0.4, len(labels) - 0.6)
    axes.set_title(series.title, loc="left")
    axes.margins(y=0.12)
    axes.ticklabel_format(axis="y", useOffset=False)
