"""A visit's value set against control speakers other than its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ocdata.core.arrays import Array
from ocmodels.measures.spread import FEWEST, margin


@dataclass(frozen=True)
class Comparison:
    speakers: int
    same_stimuli: bool  # if not, a difference may lie in what was said
    mean: float
    low: float  # the range in which 95 % of further controls would lie; NaN with too few
    high: float
    difference: float  # the visit less the controls, over the stimuli that they share
    z: float  # in SDs between controls


def is_control(recordings: pd.DataFrame) -> Array:
    return recordings["control"].fillna(False).to_numpy(bool)


class Controls:
    """Each control speaker's mean on each stimulus, so that speakers count and not recordings."""

    def __init__(self, recordings: pd.DataFrame, values: Array) -> None:
        self._values = values
        self._stimuli = recordings["stimulus"].fillna("").to_numpy(object)
        rows = recordings[["speaker"]].assign(stimulus=self._stimuli, value=values)
        rows = rows[is_control(recordings) & np.isfinite(values)]
        self._table = rows.pivot_table("value", "speaker", "stimulus")

    def compare(self, speaker: str, positions: Array) -> Comparison | None:
        positions = positions[np.isfinite(self._values[positions])]
        others = self._table[self._table.index != speaker].dropna(axis=1, how="all")
        if others.empty or not len(positions):
            return None
        shared = [p for p in positions if self._stimuli[p] and self._stimuli[p] in others]
        if shared:
            table = others[list(self._stimuli[shared])].dropna(how="all").to_numpy()
        else:
            table = others.mean(axis=1).to_numpy()[:, np.newaxis]
        usual = np.nanmean(table, axis=0)
        mean, speakers = float(usual.mean()), len(table)
        difference = float(self._values[shared or positions].mean()) - mean
        sd = np.nanmean(table - usual, axis=1).std(ddof=1) if speakers >= FEWEST else np.nan
        reach = margin(sd * np.sqrt(1 + 1 / speakers), speakers - 1)
        z = float(difference / sd) if sd > 0 else np.nan
        return Comparison(speakers, bool(shared), mean, mean - reach, mean + reach, difference, z)
