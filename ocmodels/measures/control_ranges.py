"""The range of the controls on each tracked measure, to show beside a speaker's values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ocmodels.measures.changes import ControlRange, Series
from ocmodels.measures.conditions import visit_conditions
from ocmodels.measures.tracked_measures import Measure
from ocmodels.measures.visits import MAX_CONTROLS

MIN_SHARE_READ = 0.8  # of the speaker's stimuli, so that one skipped prompt costs no control


def reference_recordings(recordings: pd.DataFrame, speaker: str) -> pd.DataFrame:
    """One visit of each of some controls who read what the speaker did, their own sex first."""
    own = recordings[recordings["speaker"] == speaker]
    is_control = recordings["control"].fillna(False) & (recordings["speaker"] != speaker)
    rows = recordings[is_control & recordings["stimulus"].isin(own["stimulus"].dropna())]
    visits = rows.groupby(["speaker", "visit"], as_index=False).agg(
        read=("stimulus", "nunique"), sex=("sex", "first")
    )
    visits["same_sex"] = visits["sex"].isin(own["sex"].dropna())
    visits = visits.sort_values(["same_sex", "read"], ascending=False, kind="stable")
    chosen = visits.drop_duplicates("speaker").head(MAX_CONTROLS)
    return rows.merge(chosen[["speaker", "visit"]])


def with_control_ranges(
    measures: Sequence[Series],
    own: pd.DataFrame,
    controls: pd.DataFrame,
    about: Mapping[str, Measure],
) -> list[Series]:
    """From one row a recording, with a column for each measure and one visit a control."""
    found = []
    for series in measures:
        rows = controls[controls["stimulus"].isin(series.stimuli)]
        if about[series.measure].differs_by_sex:
            rows = rows[rows["sex"].isin(own["sex"].dropna())]
        if "snr" in own and len(rows):
            rows = _recorded_alike(rows, own[own["stimulus"].isin(series.stimuli)])
        means = rows.groupby(["speaker", "stimulus"])[series.measure].mean().groupby("speaker")
        values = means.mean()[means.count() >= MIN_SHARE_READ * len(series.stimuli)]
        if len(values):
            span = ControlRange(float(values.min()), float(values.max()), len(values))
            series = replace(series, controls=span)
        found.append(series)
    return found


def _recorded_alike(controls: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Like the speaker's latest visit, whose rows come last."""
    latest = own[own["visit"] == own["visit"].iloc[-1]]
    rows = pd.concat([latest, controls])
    by_speaker = {
        name: list(map(int, places)) for name, places in rows.groupby("speaker").indices.items()
    }
    conditions = visit_conditions(rows, by_speaker)
    wanted = conditions.pop(latest["speaker"].iloc[0])
    alike = [name for name, other in conditions.items() if not wanted.mismatch(other)]
    return controls[controls["speaker"].isin(alike)]
