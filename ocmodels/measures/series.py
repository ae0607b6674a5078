"""One measure of one speaker over the visits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ocmodels.measures.spread import margin_of_mean
from ocmodels.measures.variability import Change, change_between, stimulus_means


@dataclass(frozen=True)
class Point:
    visit: str
    value: float
    low: float = np.nan
    high: float = np.nan
    recordings: int = 0
    comparable: bool = True  # if not, it is of other stimuli than the rest
    since_previous: Change | None = None
    since_first: Change | None = None


@dataclass(frozen=True)
class Series:
    measure: str
    title: str
    stimuli: list[str]  # that all comparable points share
    points: list[Point]


def form_series(title: str, totals: Mapping[str, float], meaningful: float | None) -> Series:
    def change(since: str, visit: str) -> Change:
        size = totals[visit] - totals[since]
        if meaningful is None:
            return Change(since, size, np.nan, None, False)
        return Change(since, size, meaningful, "published", abs(size) >= meaningful)

    points = [Point(visit, total) for visit, total in totals.items()]
    return Series("shi", title, [], _with_changes(points, change))


def speech_series(measure: str, title: str, own: pd.DataFrame, controls: pd.DataFrame) -> Series:
    """From rows of speaker, visit, stimulus and value, with the visits in order."""
    own, controls = own.dropna(subset="value"), controls.dropna(subset="value")
    visits, stimuli = _alike(own)
    alike = own[own["visit"].isin(visits) & own["stimulus"].isin(stimuli)]
    points = []
    for visit in own["visit"].unique():
        rows = alike if visit in visits else own
        rows = rows[rows["visit"] == visit]
        values = rows.groupby("stimulus", dropna=False)["value"].mean().to_numpy()
        mean = float(values.mean())
        reach = margin_of_mean(values if len(values) > 1 else rows["value"].to_numpy())
        points.append(Point(visit, mean, mean - reach, mean + reach, len(rows), visit in visits))
    change = partial(change_between, alike, controls)
    return Series(measure, title, stimuli, _with_changes(points, change))


def _alike(own: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The most visits that share a stimulus, and all the stimuli that these share."""
    has = stimulus_means(own).notna()
    if has.empty:
        return [], []
    choices = [has[has[stimulus]] for stimulus in has.columns]
    best = max(choices, key=lambda visits: (len(visits), visits.all().sum()))
    return list(best.index), list(best.columns[best.all()])


def _with_changes(points: Sequence[Point], change: Callable[[str, str], Change]) -> list[Point]:
    earlier: list[str] = []
    done = []
    for point in points:
        if point.comparable and earlier:
            previous, first = change(earlier[-1], point.visit), change(earlier[0], point.visit)
            point = replace(point, since_previous=previous, since_first=first)
        if point.comparable:
            earlier.append(point.visit)
        done.append(point)
    return done
