"""oc score and oc track."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import ocdata
import ocmodels
from oc.commands.completion import (
    VersionOrManifest,
)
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
from ocdata.core.errors import count
from ocdata.core.json_values import to_json

if TYPE_CHECKING:
    from ocmodels.measures.scoring import Scores, VisitScore
    from ocmodels.measures.tracking import Track
    from ocmodels.measures.variability import Change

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
        print_json([to_json(visit) | shared for visit in scores.visits])
        tell("\n".join(scores.notes))
    else:
        _print_scores(scores)
        hint("track SPEAKER")


@app.command(epilog=example("track PT2", "track PT2 --dataset v2 --plot pt2.pdf"))
def track(
    speaker: Annotated[str, typer.Argument(help="The speaker's code.")],
    dataset: VersionOrManifest = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", show_default="reports/track-SPEAKER.png")
    ] = None,
    model: Model = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Follow one speaker's questionnaire, clarity and voice over visits."""
    study = current_study()
    tracked = ocmodels.track_speaker(study, speaker, dataset=dataset, model=model, jobs=jobs)
    picture = ocmodels.plot_track(study, tracked, plot) if tracked.measures else None
    if as_json:
        print_json(to_json(tracked) | {"plot": picture})
        tell("\n".join(tracked.notes))
        return
    if picture:
        _print_track(tracked)
        print(f"Plot: {picture}")
    print_notes(tracked.notes)


def _print_scores(scores: "Scores") -> None:
    rows = [_score_cells(visit) for visit in scores.visits]
    headers = [name for name in rows[0] if any(row[name] for row in rows)]
    print_table(headers, ([row[name] for name in headers] for row in rows))
    print()
    legend = [f"Clarity runs from 0 to 1, and higher is clearer. It is by {scores.model}."]
    if "controls" in headers:
        legend.append("controls: the mean of the other control speakers. z: SDs from that mean.")
    else:
        legend.append("There are no controls to set it against.")
    if "distance" in headers:
        legend.append("distance: from controls who read the same stimulus; lower is closer.")
    if unlike := sum(bool(v.controls and not v.controls.same_stimuli) for v in scores.visits):
        legend.append(f"~ No control read the same stimuli ({count(unlike, 'visit')}).")
    if any(visit.little_speech for visit in scores.visits):
        legend.append("? Little or nothing was recognised. Clarity needs running speech.")
    print_notes([*legend, *scores.notes])


def _score_cells(visit: "VisitScore") -> dict[str, str | None]:
    controls, usual = visit.controls, visit.distance_controls
    unlike = " ~" if controls and not controls.same_stimuli else ""
    return {
        "speaker": visit.speaker,
        "visit": visit.visit,
        "group": visit.group,
        "clarity": (_number(visit.clarity, ".3f") or "-") + (" ?" if visit.little_speech else ""),
        "95 % interval": _range(visit.low, visit.high),
        "controls": f"{controls.mean:.3f}{unlike}" if controls else None,
        "z": _number(controls.z, "+.1f") if controls else None,
        "distance": _number(visit.distance, ".3f"),
        "its interval": _range(visit.distance_low, visit.distance_high),
        "its z": _number(usual.z, "+.1f") if usual else None,
        "weakest sounds": " ".join(weak.sound for weak in visit.weakest) or None,
    }


def _print_track(tracked: "Track") -> None:
    dates = {visit.visit: visit.date for visit in tracked.visits}
    rows = (
        [
            "" if place else series.title,
            point.visit,
            dates[point.visit],
            _number(point.value, ".4g"),
            _change(point.since_previous) if point.comparable else "not compared",
            _change(point.since_first),
        ]
        for series in tracked.measures
        for place, point in enumerate(series.points)
    )
    print_table(["measure", "visit", "date", "value", "since previous", "since first"], rows)
    print("\n* A change beyond the measure's own variability, which is given in brackets.")


def _change(change: "Change | None") -> str | None:
    if change is None:
        return None
    threshold = f" ({_rounded(change.threshold):g})" if isfinite(change.threshold) else ""
    return f"{_rounded(change.change):+g}{threshold}{' *' if change.marked else ''}"


def _rounded(value: float) -> float:
    """To three digits. Formatting alone would write 2800 as 2.8e+03."""
    return float(f"{value:.3g}")


def _number(value: float, form: str) -> str | None:
    return format(value, form) if isfinite(value) else None


def _range(low: float, high: float) -> str | None:
    return f"{low:.3f}-{high:.3f}" if isfinite(low) else None
