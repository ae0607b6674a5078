"""Clarity per visit, with no labels and no training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

import ocdata
from ocdata.core.arrays import Array
from ocmodels.measures.controls import Comparison, Controls
from ocmodels.measures.distance import distances, has_references
from ocmodels.measures.hearing import Hearing, hearings
from ocmodels.measures.recogniser import choose_recogniser
from ocmodels.measures.sounds import Sounds, WeakSound
from ocmodels.measures.spread import FEWEST, margin, margin_of_mean
from ocmodels.notices import RESEARCH_ONLY, SYNTHETIC

MIN_SOUNDS = 10  # a short sentence has more, and a sustained vowel fewer


@dataclass(frozen=True)
class VisitScore:
    """What cannot be measured is NaN."""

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


@dataclass(frozen=True)
class Scores:
    model: str
    visits: list[VisitScore]
    notes: list[str]


def score_clarity(
    dataset: ocdata.Dataset, *, model: str | None = None, jobs: int | None = None
) -> Scores:
    """`model` is a CTC model's hub name or folder, or a preset of `posteriors`."""
    recogniser, recordings = choose_recogniser(dataset, model), dataset.recordings
    can_compare = has_references(recordings)
    needed = [recogniser.posteriors, recogniser.frames] if can_compare else [recogniser.posteriors]
    dataset.require_built(needed, jobs=jobs)
    posteriors = dataset.arrays(recogniser.posteriors)
    apart = [np.empty(0)] * len(recordings)
    if can_compare:
        apart = distances(recordings, dataset.arrays(recogniser.frames))
    symbols = list(map(str, posteriors.columns["phone"]))
    visits = score_visits(recordings, hearings(posteriors), symbols, apart)
    notes = [*recogniser.notes, *[SYNTHETIC] * dataset.is_synthetic, RESEARCH_ONLY]
    return Scores(recogniser.model, visits, notes)


def score_visits(
    recordings: pd.DataFrame,
    heard: Sequence[Hearing],
    symbols: Sequence[str],
    apart: Sequence[Array],
) -> list[VisitScore]:
    clarities = Controls(recordings, np.array([hearing.clarity for hearing in heard]))
    remoteness = Controls(recordings, np.array([a.mean() if len(a) else np.nan for a in apart]))
    sounds = Sounds(recordings, heard, symbols)
    scores = []
    for _, rows in recordings.reset_index(drop=True).groupby(["speaker", "visit"], sort=False):
        positions, first = rows.index.to_numpy(), rows.iloc[0]
        speaker = first["speaker"]
        audible = [heard[p] for p in positions if heard[p].stretches]
        clarity, reach = _clarity(audible)
        distance, distance_reach = _distance([apart[p] for p in positions if len(apart[p])])
        scores.append(
            VisitScore(
                speaker=speaker,
                visit=first["visit"],
                group=first["group"] if pd.notna(first["group"]) else None,
                recordings=len(positions),
                clarity=clarity,
                low=float(np.maximum(clarity - reach, 0)),
                high=float(np.minimum(clarity + reach, 1)),
                interval_over="recordings" if _spans_recordings(audible) else "sounds",
                controls=clarities.compare(speaker, positions),
                distance=distance,
                distance_low=float(np.maximum(distance - distance_reach, 0)),
                distance_high=distance + distance_reach,
                distance_controls=remoteness.compare(speaker, positions),
                weakest=sounds.weakest(speaker, positions),
                little_speech=not any(h.counts.sum() >= MIN_SOUNDS for h in audible),
            )
        )
    return scores


def _spans_recordings(heard: Sequence[Hearing]) -> bool:
    return len(heard) >= FEWEST or any(hearing.stretches < 2 for hearing in heard)


def _clarity(heard: Sequence[Hearing]) -> tuple[float, float]:
    """The mean and its margin: over recordings, or within them when there are too few."""
    if not heard:
        return np.nan, np.nan
    values = np.array([hearing.clarity for hearing in heard])
    if _spans_recordings(heard):
        return float(values.mean()), margin_of_mean(values)
    within = sum(hearing.variance for hearing in heard) / len(heard) ** 2
    error = np.sqrt(np.maximum(within, values.var()))  # two takes may differ by more than that
    return float(values.mean()), margin(error, sum(hearing.stretches - 1 for hearing in heard))


def _distance(apart: Sequence[Array]) -> tuple[float, float]:
    """The mean and its margin: over recordings, or over the controls when there are too few."""
    if not apart:
        return np.nan, np.nan
    means = np.array([values.mean() for values in apart])
    if len(apart) >= FEWEST:
        return float(means.mean()), margin_of_mean(means)
    return float(means.mean()), float(np.max([margin_of_mean(values) for values in apart]))
