"""The score of each phone of a version's recordings: what `articulation` is the mean of."""

from dataclasses import dataclass, replace
from typing import Literal

from ocdata.core.arrays import Array
from ocdata.core.errors import UsageError
from ocdata.datasets.dataset import Dataset
from ocdata.features.extractor import SourceRows
from ocdata.features.extractors.articulation import Articulation
from ocdata.features.feature import Feature
from ocdata.features.registry import find_feature

ScoredBy = Literal["recogniser", "controls", "synthetic"]


@dataclass(frozen=True)
class PhoneScores:
    scores: Array  # from 0 to 1, for each phone of the text; none for no text or a held vowel
    scored_by: ScoredBy


def articulation_feature(dataset: Dataset, model: str | None) -> Feature:
    """`articulation` by a named model, or by the language's."""
    feature = find_feature("articulation", dataset.settings)
    if model:
        extractor = replace(_extractor_of(feature), model=model, is_default=False)
        feature = replace(feature, extractor=extractor)
    return dataset.feature(feature)


def scored_by(dataset: Dataset, feature: str | Feature = "articulation") -> ScoredBy:
    """Say what a version's articulation is scored against. It is the same for all its speakers.

    Args:
        dataset: The version, or a view of it.
        feature: `articulation`, or a preset of it.

    Returns:
        "recogniser" if the model knows the language. Otherwise "controls", or "synthetic" if
        fewer than two controls read a text.

    Raises:
        UsageError: If the feature is another one.
    """
    feature = dataset.feature(feature)
    if _extractor_of(feature).alphabet():
        return "recogniser"
    return "controls" if dataset.reference.of(feature) else "synthetic"


def phone_scores(dataset: Dataset, feature: Feature) -> list[PhoneScores]:
    """In the order of the version's recordings. What is missing is built."""
    feature = dataset.feature(feature)
    extractor, arrays = _extractor_of(feature), dataset.arrays(feature.source)
    reference, basis = dataset.reference.of(feature), scored_by(dataset, feature)
    found = []
    for position, speaker in enumerate(dataset.recordings["speaker"]):
        rows = SourceRows(arrays.values(position), dataset.stored[position].text, speaker)
        found.append(PhoneScores(extractor.phone_scores(rows, reference), basis))
    return found


def _extractor_of(feature: Feature) -> Articulation:
    if not isinstance(feature.extractor, Articulation):
        raise UsageError(f"{feature.name} is not articulation, or a preset of it.")
    return feature.extractor
