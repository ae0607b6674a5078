"""Choosing the CTC model that listens to a dataset."""

from dataclasses import dataclass

import ocdata
from ocdata.core.extras import require_extra


@dataclass(frozen=True)
class Recogniser:
    model: str
    posteriors: ocdata.Feature
    frames: ocdata.Feature  # of the same model, so that one pass serves both
    notes: list[str]


def choose_recogniser(dataset: ocdata.Dataset, model: str | None) -> Recogniser:
    """The named model or preset, else the language's. English stands in, but never silently."""
    require_extra("pretrained", "Clarity")
    language, presets = dataset.settings.language, dataset.settings.features
    if model in presets and presets[model].get("from") != "posteriors":
        raise ocdata.UsageError(f'The preset {model} does not start with from = "posteriors".')
    recipe = presets.get(model or "") or {"from": "posteriors", "model": model or ""}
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
        wanted = posteriors.recipe["model"]
        if model or language in ("en", None):
            raise ocdata.ModelUnavailable(
                error.reason, "Name another CTC model, or its folder in the study, with --model."
            ) from None
        posteriors = derived("posteriors", "en")
        notes.append(
            f'{wanted}, the model for "{language}", could not be downloaded, so an English one '
            "stands in. Name a CTC model, or its folder in the study, with --model."
        )
    if caveat := posteriors.extractor.caveat(language):
        notes.append(caveat)
    used = posteriors.recipe["model"]
    return Recogniser(used, posteriors, derived("embedding-frames", language, model=used), notes)
