"""The corpus at a glance, and its scores."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from ocdata.manifest.folder import StudyFolder
from ocdata.manifest.labels import joined, scores, visit_labels


def status(study: StudyFolder) -> dict[str, Any]:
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


def shi_scores(study: StudyFolder) -> list[dict[str, Any]]:
    """Each form of the study's questionnaire, with what was imputed."""
    return [
        {"speaker": speaker, "visit": visit, **asdict(result)}
        | {"severity_uncertain": result.severity_uncertain}
        for (speaker, visit), result in scores(study.manifest(), study.settings).items()
    ]
