"""A speaker's visits in the order of time, and the recordings that tracking them needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

import ocdata

MAX_CONTROLS = 30  # more would hardly narrow a threshold
BASELINE_NAME = re.compile(r"(baseline|nulmeting|pre|voor)[\W_]*\d*", re.IGNORECASE)


@dataclass(frozen=True)
class Visit:
    """A visit's name and date, and its questionnaire's total."""

    visit: str
    date: str | None
    shi: float | None


def current_visits(study: ocdata.Study, speaker: str) -> dict[str, Visit]:
    """The speaker's visits in the manifest, by name."""
    manifest = study.manifest()
    if (speaker,) not in manifest["speakers"]:
        nearest = ocdata.suggestion(speaker, manifest.distinct("speakers", "speaker"))
        raise ocdata.UsageError(f'There is no speaker "{speaker}" in this study.{nearest}')
    totals = {s["visit"]: s["total"] for s in ocdata.shi_scores(study) if s["speaker"] == speaker}
    return {
        visit: Visit(visit, row.get("date"), totals.get(visit))
        for (owner, visit), row in manifest["visits"].items()
        if owner == speaker
    }


def frozen_visits(study: ocdata.Study, speaker: str, own: pd.DataFrame) -> dict[str, Visit]:
    """A version's visits, and those with a form but no recording, which no version holds."""
    manifest, visits = study.manifest(), {}
    if (speaker,) in manifest["speakers"]:
        recorded = {r["visit"] for r in manifest.rows("recordings") if r["speaker"] == speaker}
        for name, visit in current_visits(study, speaker).items():
            if visit.shi is not None and name not in recorded:
                visits[name] = visit
    rows = own.groupby("visit", as_index=False)[["date", "shi"]].first()
    for row in rows.astype(object).where(rows.notna(), None).to_numpy():
        visits[row[0]] = Visit(*row)
    return visits


def with_current_names(version: ocdata.Dataset, speaker: str) -> tuple[str, pd.DataFrame]:
    """The speaker's code and the version's recordings, under today's names.

    A version keeps the old names after a rename, but its recordings' IDs lead to the new ones.
    """
    frozen = version.recordings
    current, renamed = version.study.manifest().table("recordings"), frozen.copy()
    for column, keys in (("speaker", ["speaker"]), ("visit", ["speaker", "visit"])):
        names = frozen["recording"].map(current.set_index("recording")[column])
        for _, group in names.groupby([frozen[key] for key in keys]):
            if group.notna().any():  # the commonest, as one recording may have been misfiled
                renamed.loc[group.index, column] = group.mode()[0]
    for table in (renamed, frozen):
        if (is_own := table["speaker"] == speaker).any():
            return renamed.loc[is_own, "speaker"].iloc[0], renamed
    raise ocdata.UsageError(
        f"{version.name} has no recording of {speaker}. Leave out `dataset` to use the manifest "
        "as it stands."
    )


def baseline_visits(visits: Sequence[Visit], chosen: Sequence[str]) -> list[str]:
    """The chosen ones, or else those that are named as baselines."""
    names = [visit.visit for visit in visits]
    if unknown := [name for name in chosen if name not in names]:
        raise ocdata.unknown_name("visit", unknown[0], names)
    return list(chosen) or list(filter(BASELINE_NAME.fullmatch, names))


def tracked_recordings(
    recordings: pd.DataFrame, speaker: str, visits: Sequence[Visit]
) -> pd.DataFrame:
    """The speaker's in the order of time, then those of controls who read the same on two days."""
    is_own = recordings["speaker"] == speaker
    places = {visit.visit: place for place, visit in enumerate(visits)}
    own = recordings[is_own].sort_values("visit", key=lambda v: v.map(places), kind="stable")
    is_shared = recordings["stimulus"].isin(own["stimulus"].dropna())
    rows = recordings[recordings["control"].fillna(False) & is_shared & ~is_own]
    days = rows["date"].fillna(rows["visit"]).groupby([rows["speaker"], rows["stimulus"]])
    rows = rows[days.transform("nunique") > 1]
    return pd.concat([own, rows[rows["speaker"].isin(rows["speaker"].unique()[:MAX_CONTROLS])]])
