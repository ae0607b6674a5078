"""oc score."""

from math import isfinite
from typing import Annotated

import typer

import ocdata
import ocmodels
from oc.commands.completion import VersionOrManifest
from oc.commands.terminal import (
    AsJson,
    Jobs,
    current_study,
    example,
    hint,
    print_json,
    print_notes,
    print_table,
    tell,
)

app = typer.Typer()

Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A CTC model's hub name, its folder in the study, or a preset of posteriors.",
        show_default="by the study's language",
    ),
]


@app.command(epilog=example("score --dataset v2"))
def score(
    dataset: VersionOrManifest = None,
    model: Model = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Score each visit's clarity, with no labels and no training."""
    study = current_study()
    version = study.dataset(dataset) if dataset else ocdata.draft_dataset(study)
    scores = ocmodels.score_clarity(version, model=model, jobs=jobs)
    if as_json:
        shared = {"model": scores.model, "notes": scores.notes}
        print_json([ocdata.to_json(visit) | shared for visit in scores.visits])
        tell("\n".join(scores.notes))
    else:
        _print_scores(scores)
        hint("track SPEAKER")


def _print_scores(scores: "ocmodels.Scores") -> None:
    rows = [_score_cells(visit) for visit in scores.visits]
    headers = [name for name in rows[0] if any(row[name] for row in rows)]
    print_table(headers, ([row[name] for name in headers] for row in rows))
    legend = [f"Clarity runs from 0 to 1, and higher is clearer. It is by {scores.model}."]
    if "distance" in headers:
        legend.append("The distance is from controls who read the same stimulus; lower is closer.")
    if "limit" in headers or "its limit" in headers:
        legend.append(
            "* Beyond the limit that the other controls set. At most 5 % of healthy speakers get "
            "a * or a weak sound."
        )
    if not all(row["limit"] for row in rows):
        legend.append("A limit needs 3 other controls who read the same, and were recorded alike.")
    if any(visit.little_speech for visit in scores.visits):
        legend.append("? Little or nothing was recognised. Clarity needs running speech.")
    legend += [
        f"{v.speaker}, visit {v.visit}, is not compared with the controls: {v.not_compared}."
        for v in scores.visits
        if v.not_compared
    ]
    print()
    print_notes([*legend, *scores.notes])


def _score_cells(visit: "ocmodels.VisitScore") -> dict[str, str | None]:
    clarity, distance = visit.controls, visit.distance_controls
    cells = {
        "speaker": visit.speaker,
        "visit": visit.visit,
        "group": visit.group,
        "clarity": _number(visit.clarity) or "-",
        "95 % interval": _range(visit.low, visit.high),
        "controls": _number(clarity.mean) if clarity else None,
        "limit": _number(clarity.low) if clarity else None,
        "distance": _number(visit.distance),
        "its interval": _range(visit.distance_low, visit.distance_high),
        "its limit": _number(distance.high) if distance else None,
        "weak sounds": " ".join(weak.sound for weak in visit.weakest) or None,
    }
    for name, comparison in (("clarity", clarity), ("distance", distance)):
        if comparison and comparison.flagged:
            cells[name] = f"{cells[name]} *"
    if visit.little_speech:
        cells["clarity"] = f"{cells['clarity']} ?"
    return cells


def _number(value: float) -> str | None:
    return f"{value:.3f}" if isfinite(value) else None


def _range(low: float, high: float) -> str | None:
    return f"{low:.3f}-{high:.3f}" if isfinite(low) else None
