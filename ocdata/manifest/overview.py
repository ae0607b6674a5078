"""The corpus at a glance, its scores, and the quality of its recordings."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from oc.schemas.tables import QUALITY_COLUMNS
from ocdata.manifest.labels import joined, scores, visit_labels
from ocdata.study.study import Study

CLIPPED_SHARE = 0.001
QUIET_DBFS = -45
NOISY_SNR_DB = 25
MOSTLY_SILENT = 0.6
BAND_LIMITED_SHARE = 0.45  # of half the sampling rate, or any band that ends under 7 kHz
NARROW_HZ = 7000
FEWEST_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS = 3.5
# How far from a speaker's median a value must also lie, so that steady speakers raise no alarms.
OUTLIER_DISTANCE = {"level": 8.0, "noise_floor": 10.0, "silence": 0.3, "bandwidth": 2000.0}


def status(study: Study) -> dict[str, Any]:
    manifest = study.manifest()
    recordings = joined(manifest, visit_labels(manifest, study.settings))
    visits = manifest.table("visits").merge(manifest.table("speakers")[["speaker", "sex"]])
    scored = scores(manifest, study.settings)
    return {
        **{name: len(manifest[name]) for name in ("speakers", "visits", "stimuli", "recordings")},
        "minutes": round(float(recordings["duration"].sum()) / 60, 1),
        "forms": len(scored),
        "scored_forms": sum(result.total is not None for result in scored.values()),
        "excluded": {
            name: sum("excluded" in row for row in manifest.rows(name))
            for name in ("speakers", "stimuli", "recordings")
        },
        "groups": group_summary(visits, recordings),
        "datasets": study.dataset_names(),
    }


def group_summary(visits: pd.DataFrame, recordings: pd.DataFrame) -> list[dict[str, Any]]:
    summary = []
    for group, members in visits.groupby(visits["group"].fillna("unknown")):
        speakers = members.drop_duplicates("speaker")
        heard = recordings[recordings["group"].fillna("unknown") == group]
        ages = members.groupby("speaker")["age"].mean().dropna()
        summary.append(
            {
                "group": group,
                "speakers": len(speakers),
                "female": int((speakers["sex"] == "F").sum()),
                "male": int((speakers["sex"] == "M").sum()),
                "mean_age": round(float(ages.mean()), 1) if len(ages) else None,
                "recordings": len(heard),
                "minutes": round(float(heard["duration"].sum()) / 60, 1),
            }
        )
    return summary


def shi_scores(study: Study) -> list[dict[str, Any]]:
    """Each form of the study's questionnaire, with what was imputed."""
    return [
        {"speaker": speaker, "visit": visit, **asdict(result)}
        | {"severity_uncertain": result.severity_uncertain}
        for (speaker, visit), result in scores(study.manifest(), study.settings).items()
    ]


def quality_report(recordings: pd.DataFrame) -> pd.DataFrame:
    """Each recording's measures, with a list of `flags` for what deserves a listen."""
    nyquist = recordings["rate"].astype(float) / 2
    bandwidth = recordings["bandwidth"]
    flags = {
        "clipped": recordings["clipping"] > CLIPPED_SHARE,
        "quiet": recordings["level"] < QUIET_DBFS,
        "noisy": recordings["level"] - recordings["noise_floor"] < NOISY_SNR_DB,
        "mostly-silent": recordings["silence"] > MOSTLY_SILENT,
        "band-limited": (bandwidth < NARROW_HZ) | (bandwidth < BAND_LIMITED_SHARE * nyquist),
    }
    speakers = recordings["speaker"]
    for name, distance in OUTLIER_DISTANCE.items():
        flags[f"outlier-{name}"] = _outliers(recordings[name], speakers, distance)
    # Sentences differ in length, so a duration is set against the others of the same stimulus.
    same_text = recordings.groupby("stimulus")["duration"]
    pace = (recordings["duration"] / same_text.transform("median")).where(
        same_text.transform("size") > 2
    )
    flags["outlier-duration"] = _outliers(pace, speakers, 0.5)
    raised = pd.DataFrame(flags)
    report = recordings[["recording", "speaker", "visit", "stimulus", "rate", *QUALITY_COLUMNS]]
    named = [list(raised.columns[row]) for row in raised.to_numpy(bool)]
    return report.assign(flags=pd.Series(named, report.index, object))


def _outliers(values: pd.Series, speakers: pd.Series, distance: float) -> pd.Series:
    own = values.groupby(speakers)
    deviation = (values - own.transform("median")).abs()
    spread = 1.4826 * deviation.groupby(speakers).transform("median")
    enough = own.transform("count") >= FEWEST_FOR_OUTLIERS
    return enough & (deviation > OUTLIER_DEVIATIONS * spread) & (deviation > distance)
