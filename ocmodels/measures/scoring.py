"""Clarity for each visit, with no labels and no training."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import ocdata
from ocdata import Array
from ocmodels.measures.controls import (
    Comparison,
    Controls,
    WeakSound,
    compare_clarity,
    compare_distance,
    weak_sounds,
)
from ocmodels.measures.distance import distances, reference_rows
from ocmodels.measures.recogniser import MIN_SOUNDS, Recognition, choose_recogniser
from ocmodels.measures.student_t import ALPHA, MIN_SAMPLE, margin_of_mean
from ocmodels.notices import RESEARCH_ONLY, SYNTHETIC

CLAIMS = 3  # clarity, distance and weak sounds share a speaker's error rate equally


@dataclass(frozen=True)
class VisitScore:
    """One visit's scores, as docs/severity.md describes them. What cannot be measured is NaN."""

    speaker: str
    visit: str
    group: str | None
    recordings: int
    clarity: float
    low: float
    high: float
    interval_over: Literal["recordings", "sounds"]
    controls: Comparison | None
    distance: float
    distance_low: float
    distance_high: float
    distance_controls: Comparison | None
    weakest: list[WeakSound]
    little_speech: bool
    not_compared: str | None


@dataclass(frozen=True)
class Scores:
    """Every visit's scores, the CTC model that gave them, and remarks for the reader."""

    model: str
    visits: list[VisitScore]
    notes: list[str]


def score_clarity(
    dataset: ocdata.Dataset,
    *,
    model: str | None = None,
    jobs: int | None = None,
    progress: ocdata.ProgressCallback | None = None,
) -> Scores:
    """Score each visit's clarity, and compare it with the control speakers.

    Args:
        dataset: The version to score.
        model: A CTC model's hub name, its folder in the study, or a preset of `posteriors`. By
            default the one for the study's language.
        jobs: The number of worker processes. By default all cores.
        progress: Called with each `ocdata.Progress`.

    Returns:
        The scores. At most 5 % of healthy speakers have anything flagged in them.

    Raises:
        UsageError: If the `pretrained` extra is missing, or `model` is an unfit preset.
        ModelUnavailable: If the model cannot be found or downloaded.
    """
    with ocdata.reporting_progress(progress):
        recogniser = choose_recogniser(dataset, model)
        recordings = ocdata.recordings_with_quality(dataset)
        if any(references := reference_rows(recordings)):
            dataset.require_built([recogniser.posteriors, recogniser.frames], jobs=jobs)
            to_controls = distances(dataset.arrays(recogniser.frames), references)
        else:
            dataset.require_built([recogniser.posteriors], jobs=jobs)
            to_controls = [np.empty(0)] * len(recordings)
        symbols = list(map(str, dataset.arrays(recogniser.posteriors).columns["phone"]))
        visits = score_visits(recordings, recogniser.recognise(dataset), symbols, to_controls)
    notes = [*recogniser.notes, SYNTHETIC] if dataset.is_synthetic else recogniser.notes
    return Scores(recogniser.model, visits, [*notes, RESEARCH_ONLY])


def score_visits(
    recordings: pd.DataFrame,
    recognitions: Sequence[Recognition],
    symbols: Sequence[str],
    to_controls: Sequence[Array],
    speakers: Collection[str] = (),
) -> list[VisitScore]:
    """The visits of these speakers, or of all, from each recording's values."""
    controls = Controls(recordings)
    clarities = np.array([recognition.clarity for recognition in recognitions])
    counts = np.array([recognition.soft_counts for recognition in recognitions])
    mean_distances = np.array([d.mean() if len(d) else np.nan for d in to_controls])
    visits = Counter(speaker for speaker, _ in controls.rows)
    scores = []
    for (speaker, visit), items in controls.rows.items():
        if speakers and speaker not in speakers:
            continue
        rows = list(items.values())
        recognised = [recognitions[row] for row in rows if recognitions[row].sounds]
        clarity, margin, interval_over = _mean_clarity(recognised)
        distance, distance_margin = _mean_distance([to_controls[row] for row in rows])
        group = recordings["group"].iloc[rows[0]]
        reference, reason = controls.reference(speaker, visit)
        alpha = ALPHA / CLAIMS / visits[speaker]
        scores.append(
            VisitScore(
                speaker=speaker,
                visit=visit,
                group=group if pd.notna(group) else None,
                recordings=len(rows),
                clarity=clarity,
                low=float(np.maximum(clarity - margin, 0)),
                high=float(np.minimum(clarity + margin, 1)),
                interval_over=interval_over,
                controls=compare_clarity(reference, clarities, alpha),
                distance=distance,
                distance_low=float(np.maximum(distance - distance_margin, 0)),
                distance_high=distance + distance_margin,
                distance_controls=compare_distance(reference, mean_distances, alpha),
                weakest=weak_sounds(reference, counts, symbols, alpha),
                little_speech=all(found.sounds < MIN_SOUNDS for found in recognised),
                not_compared=reason,
            )
        )
    return scores


def _mean_clarity(
    recognised: Sequence[Recognition],
) -> tuple[float, float, Literal["recordings", "sounds"]]:
    """The mean and its margin: over recordings, or within them when there are too few."""
    if not recognised:
        return np.nan, np.nan, "sounds"
    values = np.array([found.clarity for found in recognised])
    if len(values) >= MIN_SAMPLE or any(found.clusters < 2 for found in recognised):
        return float(values.mean()), margin_of_mean(values), "recordings"
    within = sum(found.variance for found in recognised) / len(values) ** 2
    error = np.sqrt(max(within, values.var()))  # two takes may differ by more than that
    df = sum(found.clusters - 1 for found in recognised)
    return float(values.mean()), float(stdtrit(df, 1 - ALPHA / 2) * error), "sounds"


def _mean_distance(to_controls: Sequence[Array]) -> tuple[float, float]:
    """The mean and its margin: over recordings, or over the controls when there are too few."""
    if not (known := [values for values in to_controls if len(values)]):
        return np.nan, np.nan
    means = np.array([values.mean() for values in known])
    if len(means) >= MIN_SAMPLE:
        return float(means.mean()), margin_of_mean(means)
    return float(means.mean()), float(np.max([margin_of_mean(values) for values in known]))
