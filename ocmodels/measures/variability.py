"""How much a measure of speech moves when the speech has not changed.

Rows have the columns speaker, visit, stimulus and value, with the visits in order.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ocmodels.measures.spread import FEWEST, margin, margin_of_mean


@dataclass(frozen=True)
class Change:
    since: str  # a visit
    change: float
    threshold: float  # NaN if the variability is unknown
    basis: str | None
    marked: bool


def stimulus_means(rows: pd.DataFrame) -> pd.DataFrame:
    """(visit, stimulus), with takes averaged."""
    return rows.pivot_table("value", "visit", "stimulus", sort=False)


def change_between(own: pd.DataFrame, controls: pd.DataFrame, since: str, visit: str) -> Change:
    """A change must exceed every estimate of variability that the study allows."""
    means = stimulus_means(own)
    differences = (means.loc[[visit]].iloc[0] - means.loc[[since]].iloc[0]).dropna()
    stimuli = list(differences.index)
    estimates = {
        "stimuli": _between_stimuli(differences),
        "takes": _between_takes(own[own["stimulus"].isin(stimuli)], [since, visit]),
        "controls": _between_visits(controls[controls["stimulus"].isin(stimuli)]),
    }
    change = float(differences.mean())
    if not (known := {name: size for name, size in estimates.items() if np.isfinite(size)}):
        return Change(since, change, np.nan, None, False)
    basis = max(known, key=known.__getitem__)
    return Change(since, change, known[basis], basis, abs(change) > known[basis])


def _between_stimuli(differences: pd.Series) -> float:
    """A paired t-test. Many stimuli would mark any trifle, so one recording's SD is the least."""
    if len(differences) < FEWEST:
        return np.nan
    return max(margin_of_mean(differences.to_numpy()), differences.std() / np.sqrt(2))


def _between_takes(own: pd.DataFrame, visits: list[str]) -> float:
    takes = own.groupby(["visit", "stimulus"])["value"]
    if (degrees := len(own) - takes.ngroups) < FEWEST - 1:
        return np.nan
    sd = np.sqrt(np.square(own["value"] - takes.transform("mean")).sum() / degrees)
    counts = takes.size().loc[visits]
    error = sd * np.sqrt((1 / counts).sum()) / own["stimulus"].nunique()
    return max(margin(error, degrees), float(sd))


def _between_visits(controls: pd.DataFrame) -> float:
    """The repeatability coefficient of controls: the only estimate that covers another day."""
    changes = [
        stimulus_means(rows).diff().mean(axis=1).dropna() for _, rows in controls.groupby("speaker")
    ]
    squares = [np.square(steps).mean() for steps in changes if len(steps)]
    return margin(np.sqrt(np.mean(squares)), len(squares)) if len(squares) >= FEWEST else np.nan
