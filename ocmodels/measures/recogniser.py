"""The CTC model that clarity rests on, and what it recognised in a recording."""

from dataclasses import dataclass

import numpy as np

import ocdata
from ocdata import Array

MIN_SOUNDS = 10  # a short sentence has more, and a sustained vowel fewer
SOUNDS_PER_CLUSTER = 4  # about a syllable or two: neighbouring sounds are unclear together


@dataclass(frozen=True)
class Recogniser:
    model: str
    clarity: ocdata.Feature
    posteriors: ocdata.Feature  # what the store holds for it
    frames: ocdata.Feature  # of the same model, so that one pass serves both
    notes: list[str]

    def recognise(self, dataset: ocdata.Dataset) -> list["Recognition"]:
        arrays = dataset.arrays(self.posteriors)
        return [Recognition.of(arrays.values(row)) for row in range(len(arrays))]


@dataclass(frozen=True)
class Recognition:
    clarity: float  # NaN if nothing was recognised
    variance: float  # of the clarity, from the differences between clusters of sounds
    clusters: int
    sounds: int
    soft_counts: Array  # of each symbol: the sum of its occurrences' peak posteriors

    @classmethod
    def of(cls, posteriors: Array) -> "Recognition":
        """Clarity is the mean top posterior of the frames in which a symbol beats the blank."""
        top, best = posteriors.max(axis=1).astype(float), posteriors.argmax(axis=1)
        is_symbol = top > 1 - posteriors.sum(axis=1)
        if not is_symbol.any():
            return cls(np.nan, np.nan, 0, 0, np.zeros(posteriors.shape[1]))
        is_onset = np.diff(np.where(is_symbol, best, -1), prepend=-1) != 0
        top, best, onsets = top[is_symbol], best[is_symbol], np.flatnonzero(is_onset[is_symbol])
        residuals = np.add.reduceat(top - top.mean(), onsets[::SOUNDS_PER_CLUSTER])
        clusters, variance = len(residuals), np.nan
        if clusters > 1:
            variance = clusters * residuals.var(ddof=1) / len(top) ** 2
        counts = np.bincount(best[onsets], np.maximum.reduceat(top, onsets), posteriors.shape[1])
        return cls(float(top.mean()), float(variance), clusters, len(onsets), counts)


def choose_recogniser(dataset: ocdata.Dataset, model: str | None) -> Recogniser:
    """The named model or preset, else the language's. English stands in, but never silently."""
    ocdata.require_extra("pretrained", "Clarity")
    language, presets = dataset.settings.language, dataset.settings.features
    if model in presets and presets[model].get("from") != "posteriors":
        raise ocdata.UsageError(f'The preset {model} does not start with from = "posteriors".')
    recipe = presets.get(model or "", {"model": model or ""})
    remedy = "Name another CTC model, or its folder in the study, with `model`."
    notes = []

    def derived(name: str, language: str | None, **changes: object) -> ocdata.Feature:
        feature = ocdata.derive_feature(name, recipe | {"from": name} | changes, language)
        return ocdata.in_study(feature, dataset.study.root)

    posteriors = derived("posteriors", language)
    if posteriors.recipe["deltas"] or posteriors.recipe["pool"]:
        raise ocdata.UsageError(f"Clarity needs plain posteriors, and {model} has deltas or pool.")
    try:
        posteriors.extractor.weights()
    except ocdata.ModelUnavailable as error:
        if model or language in ("en", None):
            raise ocdata.ModelUnavailable(error.reason, remedy) from None
        notes.append(
            f'{posteriors.recipe["model"]}, the model for "{language}", could not be downloaded, '
            f"so an English one stands in. {remedy}"
        )
        posteriors = derived("posteriors", "en")
    if caveat := posteriors.extractor.caveat(language):
        notes.append(caveat)
    used = posteriors.recipe["model"]
    clarity = derived("clarity", language, model=used)
    frames = derived("embedding-frames", language, model=used)
    return Recogniser(used, clarity, posteriors, frames, notes)
