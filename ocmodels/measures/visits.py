"""A speaker's visits in order, and the recordings that tracking them takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

import ocdata
from ocdata.core.errors import suggestion
from ocmodels.measures.controls import is_control

MAX_CONTROLS = 20


@dataclass(frozen=True)
class Visit:
    visit: str
    date: str | None
    shi: float | None


def visits_of(study: ocdata.Study, speaker: str, version: ocdata.Dataset | None) -> list[Visit]:
    """With those that have a form but no recording, which no dataset version holds."""
    manifest = study.manifest()
    if (speaker,) not in manifest["speakers"]:
        nearest = suggestion(speaker, manifest.distinct("speakers", "speaker"))
        raise ocdata.UsageError(f'There is no speaker "{speaker}" in this study.{nearest}')
    totals = {s["visit"]: s["total"] for s in ocdata.shi_scores(study) if s["speaker"] == speaker}
    visits = {
        visit: Visit(visit, row.get("date"), totals.get(visit))
        for (owner, visit), row in manifest["visits"].items()
        if owner == speaker
    }
    if version is not None:
        frozen = version.recordings.drop_duplicates(["speaker", "visit"])
        frozen = frozen.loc[frozen["speaker"] == speaker, ["visit", "date", "shi"]]
        if frozen.empty:
            raise ocdata.UsageError(
                f"{version.name} has no recording of {speaker}. Leave out --dataset to use the "
                "manifest as it stands."
            )
        recorded = {r["visit"] for r in manifest.rows("recordings") if r["speaker"] == speaker}
        visits = {name: visits[name] for name in totals.keys() - recorded}
        for row in frozen.astype(object).where(frozen.notna(), None).to_numpy():
            visits[row[0]] = Visit(*row)
    return in_order(visits.values())


def in_order(visits: Iterable[Visit]) -> list[Visit]:
    """By date. A visit without one keeps the place that its name gives it."""
    by_name = sorted(visits, key=lambda visit: ocdata.natural_order(visit.visit))
    dated = iter(sorted((visit for visit in by_name if visit.date), key=lambda v: v.date or ""))
    return [next(dated) if visit.date else visit for visit in by_name]


def needed_part(dataset: ocdata.Dataset, speaker: str) -> ocdata.Dataset | None:
    """The speaker's recordings, and those of controls who read the same at several visits."""
    recordings = dataset.recordings
    is_own = recordings["speaker"] == speaker
    if not is_own.any():
        return None
    is_alike = recordings["stimulus"].isin(recordings.loc[is_own, "stimulus"].dropna())
    controls = recordings[is_control(recordings) & is_alike & ~is_own]
    controls = controls[controls.groupby(["speaker", "stimulus"])["visit"].transform("nunique") > 1]
    controls = controls[controls["speaker"].isin(controls["speaker"].unique()[:MAX_CONTROLS])]
    return dataset.only([*recordings.loc[is_own, "recording"], *controls["recording"]])


def sorted_by_visit(rows: pd.DataFrame, visits: Sequence[Visit]) -> pd.DataFrame:
    places = {visit.visit: place for place, visit in enumerate(visits)}
    return rows.sort_values("visit", key=lambda names: names.map(places), kind="stable")
