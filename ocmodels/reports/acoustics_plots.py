"""The vowel space, and the sibilants' centre of gravity."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ocmodels.measures.phones.results import Acoustics, VisitProfile
from ocmodels.reports.plotting import GREY, dots, line, short

CONTROLS = "controls of the same sex"
MAX_HZ = 8000  # recordings are analysed at 16 kHz


def draw_acoustics_of_visits(
    vowel_axes: Axes, sibilant_axes: Axes, visits: Mapping[str, Acoustics]
) -> None:
    """One speaker's visits by their labels, with the controls of the last."""
    *_, last = visits.values()
    theirs = {v.phone: (v.controls_f2, v.controls_f1) for v in last.vowels}
    if isfinite(last.controls_vowel_space_area):
        corners = np.array([theirs[phone] for phone in last.corners])
        vowel_axes.fill(*corners.T, color="#E4E4E4")
    for vowel in last.vowels:
        if isfinite(vowel.controls_f1):
            f2, f1 = theirs[vowel.phone]
            vowel_axes.plot([f2, vowel.f2], [f1, vowel.f1], color=GREY, linewidth=0.5)
            vowel_axes.plot(f2, f1, "+", color=GREY, label=CONTROLS)
    names = sorted({s.phone for acoustics in visits.values() for s in acoustics.sibilants})
    if known := [
        (names.index(s.phone), s.controls) for s in last.sibilants if isfinite(s.controls)
    ]:
        places, centres_hz = np.transpose(known)
        sibilant_axes.hlines(centres_hz, places - 0.25, places + 0.25, GREY, label=CONTROLS)
    for number, (label, acoustics) in enumerate(visits.items()):
        _draw_triangle(vowel_axes, acoustics, **line(number))
        points = np.reshape([(vowel.f2, vowel.f1) for vowel in acoustics.vowels], (-1, 2))
        if len(points):
            vowel_axes.plot(*points.T, linestyle="", markersize=4, label=label, **dots(number))
        shift = _shift(number, len(visits))
        centres = [(names.index(s.phone) + shift, s.centre_of_gravity) for s in acoustics.sibilants]
        if centres:
            sibilant_axes.plot(*zip(*centres, strict=True), ls="", label=label, **dots(number))
    for vowel in last.vowels:
        vowel_axes.annotate(vowel.phone, (vowel.f2, vowel.f1), (4, 4), textcoords="offset points")
    _finish(vowel_axes, sibilant_axes, names, any(found.corners for found in visits.values()))


def draw_acoustics_of_groups(
    vowel_axes: Axes, sibilant_axes: Axes, visits: Sequence[VisitProfile]
) -> None:
    """Every visit, coloured by group and sex, since the sexes lie apart."""
    groups = defaultdict(list)
    for visit in visits:
        label = ", ".join(filter(None, [short(visit.group or "no group"), visit.sex]))
        groups[label].append(visit.acoustics)
    names = sorted({s.phone for visit in visits for s in visit.acoustics.sibilants})
    for number, (label, members) in enumerate(sorted(groups.items())):
        for acoustics in members:
            _draw_triangle(vowel_axes, acoustics, label=label, alpha=0.7, lw=1, **line(number))
        shift = _shift(number, len(groups))
        sibilants = [sibilant for acoustics in members for sibilant in acoustics.sibilants]
        if centres := [(names.index(s.phone) + shift, s.centre_of_gravity) for s in sibilants]:
            style = {"linestyle": "", "alpha": 0.7, **dots(number)}
            sibilant_axes.plot(*zip(*centres, strict=True), label=label, **style)
    _finish(vowel_axes, sibilant_axes, names, any(visit.acoustics.corners for visit in visits))


def _draw_triangle(axes: Axes, acoustics: Acoustics, **style: Any) -> None:
    if acoustics.corners:
        points = {vowel.phone: (vowel.f2, vowel.f1) for vowel in acoustics.vowels}
        closed = [points[phone] for phone in [*acoustics.corners, acoustics.corners[0]]]
        axes.plot(*zip(*closed, strict=True), **style)


def _shift(number: int, total: int) -> float:
    return 0.5 * (number - (total - 1) / 2) / total


def _finish(
    vowel_axes: Axes, sibilant_axes: Axes, sibilants: Sequence[str], has_triangle: bool
) -> None:
    vowel_axes.set(xlabel="F2 (Hz): front to back", ylabel="F1 (Hz): open to close")
    title = "Vowel space, with the triangle of /i/, /a/ and /u/" if has_triangle else "Vowel space"
    vowel_axes.set_title(title, loc="left")
    vowel_axes.margins(0.12)
    vowel_axes.invert_xaxis()
    vowel_axes.invert_yaxis()
    sibilant_axes.set_title("Sibilants", loc="left")
    sibilant_axes.set(ylabel="Centre of gravity (Hz)", ylim=(0, MAX_HZ))
    sibilant_axes.set_xticks(range(len(sibilants)), sibilants)
    sibilant_axes.set_xlim(-0.5, max(len(sibilants), 1) - 0.5)
    for axes in (vowel_axes, sibilant_axes):
        handles, labels = axes.get_legend_handles_labels()
        if once := dict(zip(labels, handles, strict=True)):
            axes.legend(once.values(), once, fontsize=8)
        elif not axes.lines:
            axes.text(0.5, 0.5, "Too few were read", ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
