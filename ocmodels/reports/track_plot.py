"""A speaker's track as a picture: one panel a measure."""

import re
import textwrap
from math import ceil, isfinite
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ocdata
from ocmodels.measures.changes import Series
from ocmodels.measures.tracking import Track
from ocmodels.notices import RESEARCH_ONLY, SYNTHETIC
from ocmodels.reports.plotting import COLOURS, GREY, rendered, styled

BLUE, VERMILION = COLOURS[:2]
PANELS_PER_ROW = 3
PANEL_INCHES = (4.0, 2.7)
FORMATS = (".png", ".pdf", ".svg")
VALUE = {"marker": "o", "color": BLUE}
BY_CHANCE = {"color": "#D0D0D0", "linewidth": 9, "solid_capstyle": "butt", "zorder": 1}
RISE = {"marker": "^", "color": VERMILION, "markersize": 11, "linestyle": "", "zorder": 3}
STYLES: dict[str, dict[str, Any]] = {
    "value": VALUE,
    "change needed for a mark": BY_CHANCE,
    "marked rise": RISE,
    "marked fall": RISE | {"marker": "v"},
    "marked since the first visit": RISE | {"marker": "s", "fillstyle": "none", "markersize": 16},
    "not compared": {"marker": "o", "color": GREY, "markerfacecolor": "white", "linestyle": ""},
}


def plot_track(study: ocdata.Study, track: Track, out: ocdata.StrPath | None = None) -> Path:
    """Draw a speaker's track. The picture holds their code, and names no other speaker.

    Args:
        study: The study that the track is of.
        track: The result of `track_speaker`.
        out: A PNG, PDF or SVG file. By default reports/track-SPEAKER.png in the study.

    Returns:
        The file that was written.

    Raises:
        UsageError: If `out` has another ending.
        OcError: If the track has no measure, or its speaker is no longer in the study.
    """
    default = study.root / "reports" / f"track-{_file_name(track.speaker)}.png"
    path = Path(out).expanduser() if out else default
    if path.suffix.lower() not in FORMATS:
        raise ocdata.UsageError(f'"{path.name}" must end in one of {", ".join(FORMATS)}.')
    if not track.measures:
        raise ocdata.OcError(f"{track.speaker} has no measure to plot.")
    with study.storage.job(), styled():
        if (track.speaker,) not in study.manifest()["speakers"]:
            raise ocdata.OcError(f"{track.speaker} has withdrawn, or was renamed or removed.")
        return ocdata.write_whole(path, rendered(_figure(track), path.suffix[1:].lower()))


def _file_name(speaker: str) -> str:
    """An ID can hold anything. Two that differ only in what is replaced must not share a file."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", speaker)[:60]
    return safe if safe == speaker else f"{safe}-{ocdata.value_digest(speaker)[:8]}"


def _figure(track: Track) -> Figure:
    columns = min(PANELS_PER_ROW, len(track.measures))
    rows = ceil(len(track.measures) / columns)
    width = max(PANEL_INCHES[0] * columns, 8)
    figure = Figure((width, PANEL_INCHES[1] * rows + 1.4), layout="constrained")
    for number, series in enumerate(track.measures, start=1):
        _panel(figure.add_subplot(rows, columns, number), track, series)
    title = f"{textwrap.shorten(track.speaker, 60, placeholder='...')} over visits. {RESEARCH_ONLY}"
    figure.suptitle(f"{title}\n{SYNTHETIC}" if SYNTHETIC in track.notes else title)
    drawn = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    handles = [drawn[name] for name in STYLES if name in drawn]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _panel(axes: Axes, track: Track, series: Series) -> None:
    places = {visit.visit: place for place, visit in enumerate(track.visits)}
    values = {point.visit: point.value for point in series.points}

    def draw(name: str, visits: list[str], heights: list[float]) -> None:
        axes.plot([places[visit] for visit in visits], heights, label=name, **STYLES[name])

    for point in series.points:
        if not (change := point.since_previous):
            draw("value" if point.comparable else "not compared", [point.visit], [point.value])
            continue
        before = values[change.since]
        draw("value", [change.since, point.visit], [before, point.value])
        if isfinite(change.threshold):
            limit = before + change.threshold if change.change > 0 else before - change.threshold
            draw("change needed for a mark", [point.visit] * 2, [before, limit])
        if point.since_first and point.since_first is not change and point.since_first.marked:
            draw("marked since the first visit", [point.visit], [point.value])
        if change.marked:
            draw(
                "marked rise" if change.change > 0 else "marked fall", [point.visit], [point.value]
            )
    labels = ["\n".join(filter(None, [visit.visit[:20], visit.date])) for visit in track.visits]
    is_crowded = len(labels) * max(map(len, "\n".join(labels).split("\n")), default=0) > 50
    axes.set_xticks(range(len(labels)), labels, fontsize=8, rotation=60 if is_crowded else 0)
    axes.set_xlim(-0.4, len(labels) - 0.6)
    axes.set_title(series.title, loc="left")
    if len(series.points) > 1 and not series.repeatability:
        axes.set_title("no threshold", loc="right", color=GREY, fontsize=8)
    axes.margins(y=0.12)
    axes.ticklabel_format(axis="y", useOffset=False)
