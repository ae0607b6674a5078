"""oc score and oc track."""

from math import isfinite
from pathlib import Path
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
    names,
    print_json,
    print_notes,
    print_table,
    print_wrapped,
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


@app.command(
    epilog=example(
        "track PT2", "track PT2 --baseline 1,2,3", "track PT2 --dataset v2 --plot pt2.pdf"
    )
)
def track(
    speaker: Annotated[str, typer.Argument(help="The speaker's code.")],
    dataset: VersionOrManifest = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", show_default="reports/track-SPEAKER.png")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VISITS",
            help="Visits between which the speaker did not change, to set the thresholds.",
            show_default="those named as baseline1, pre2, ...",
        ),
    ] = None,
    model: Model = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Follow one speaker's questionnaire, clarity and voice over visits."""
    study = current_study()
    tracked = ocmodels.track_speaker(
        study, speaker, dataset=dataset, baseline=names(baseline), model=model, jobs=jobs
    )
    picture = ocmodels.plot_track(study, tracked, plot) if tracked.measures else None
    if as_json:
        print_json(ocdata.to_json(tracked) | {"plot": picture})
        tell("\n".join(tracked.notes))
        return
    if picture:
        _print_track(tracked)
        print(f"Plot: {picture}")
    print_notes(tracked.notes)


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


def _print_track(tracked: "ocmodels.Track") -> None:
    dates, rows = {visit.visit: visit.date for visit in tracked.visits}, []
    for series in tracked.measures:
        first = series.points[0].visit
        title, previous = series.title, first
        for point in series.points:
            changes = [_change(point.since_previous, previous), _change(point.since_first, first)]
            if not point.comparable:
                changes[0] = "not compared"
            rows.append([title, point.visit, dates[point.visit], f"{point.value:.4g}", *changes])
            title, previous = "", point.visit
    print_table(["measure", "visit", "date", "value", "since previous", "since first"], rows)
    print()
    if any(series.repeatability for series in tracked.measures):
        print_wrapped(
            "* A change that reaches the threshold in brackets. Thresholds rise with the number "
            "of comparisons, so that at most 5 % of unchanged speakers get any mark."
        )


def _change(change: "ocmodels.Change | None", usual_visit: str) -> str | None:
    if change is None:
        return None
    text = f"{_rounded(change.change):+g}"
    if isfinite(change.threshold):
        text += f" ({_rounded(change.threshold):g})"
    if change.marked:
        text += " *"
    return text if change.since == usual_visit else f"{text} since {change.since}"


def _rounded(value: float) -> float:
    """To three digits. Formatting alone would write 2800 as 2.8e+03."""
    return float(f"{value:.3g}")


def _number(value: float) -> str | None:
    return f"{value:.3f}" if isfinite(value) else None


def _range(low: float, high: float) -> str | None:
    return f"{low:.3f}-{high:.3f}" if isfinite(low) else None
