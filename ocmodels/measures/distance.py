"""How far a recording lies from controls who read the same stimulus. It needs no language."""

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.arrays import Array, Float32
from ocdata.core.progress import with_progress
from ocmodels.measures.controls import is_control
from ocmodels.measures.spread import FEWEST

MAX_REFERENCES = 12
FRAMES_A_BLOCK = 256


def has_references(recordings: pd.DataFrame) -> bool:
    """Whether a control shares a stimulus with anyone else."""
    readers = recordings.groupby("stimulus")["speaker"].transform("nunique")
    return bool((is_control(recordings) & (readers > 1)).any())


def distances(recordings: pd.DataFrame, frames: ocdata.FeatureArrays) -> list[Array]:
    """Each recording's distances to one recording each of other control speakers."""
    found = [np.empty(0)] * len(recordings)
    table = recordings[["recording", "speaker", "sex", "stimulus"]].reset_index(drop=True)
    table = table.assign(control=is_control(recordings), sex=table["sex"].fillna(""))
    by_stimulus = table[frames.row_counts() > 1].groupby("stimulus")
    for _, readings in with_progress(by_stimulus, "Comparing with controls", by_stimulus.ngroups):
        # IDs are digests, so this order is as good as drawn by lot, and always the same.
        controls = readings[readings["control"]].sort_values("recording").drop_duplicates("speaker")
        loaded: dict[int, Float32] = {}
        for position in readings.index:
            others = controls[controls["speaker"] != table.at[position, "speaker"]]
            alike = others[others["sex"] == table.at[position, "sex"]]
            chosen = (alike if len(alike) >= FEWEST else others).index[:MAX_REFERENCES]
            loaded |= {p: directions(frames.values(p)) for p in chosen if p not in loaded}
            own = directions(frames.values(position))
            found[position] = np.array([warped_distance(own, loaded[p]) for p in chosen])
    return found


def directions(frames: Float32) -> Float32:
    """Unit vectors about the recording's mean, which carries the voice and the microphone."""
    centred = frames - frames.mean(axis=0)
    unit: Float32 = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return unit


def warped_distance(first: Float32, second: Float32) -> float:
    """The mean cosine distance along the best alignment in time, so that pace does not count.

    A diagonal step counts twice, which gives every path the same weight. Only a row is kept.
    """
    previous = np.full(len(second) + 1, np.inf)
    previous[0] = 0
    for start in range(0, len(first), FRAMES_A_BLOCK):
        costs = 1 - (first[start : start + FRAMES_A_BLOCK] @ second.T).astype(np.float64)
        for cost, running in zip(costs, costs.cumsum(axis=1), strict=True):
            entering = cost + np.minimum(previous[1:], previous[:-1] + cost)
            # Steps along the row: enter at the best earlier cell, and pay for those between.
            previous[1:] = running + np.minimum.accumulate(entering - running)
            previous[0] = np.inf
    return max(0.0, float(previous[-1]) / (len(first) + len(second)))
