"""The English model stands in where a language's default recogniser cannot be downloaded."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Self

from ocdata.core.extras import has_extra
from ocdata.features.extractor import NOT_A_SETTING
from ocdata.features.feature import Feature
from ocdata.features.pretrained.files import ModelUnavailable, model_folder
from ocdata.features.pretrained.speech import MULTILINGUAL_PHONES, SpeechExtractor


@dataclass(frozen=True)
class RecogniserExtractor(SpeechExtractor):
    """Uses the recogniser of the study's language, unless a model is named."""

    multilingual_model: ClassVar[str] = MULTILINGUAL_PHONES

    is_default: bool = field(default=False, kw_only=True, metadata=NOT_A_SETTING)
    stands_in_for: str = field(default="", kw_only=True, metadata=NOT_A_SETTING)

    def for_language(self, language: str | None) -> Self:
        return replace(super().for_language(language), is_default=self.is_default or not self.model)

    def stand_in(self) -> Self | None:
        english = self.default_model("en")
        if not self.is_default or self.model == english:
            return None
        return replace(self, model=english, stands_in_for=self.model)

    def stand_in_remark(self, language: str | None) -> str | None:
        if not self.stands_in_for:
            return None
        return (
            f'{self.stands_in_for}, the model for "{language}", could not be downloaded, so an '
            "English one stands in."
        )


def available(feature: Feature) -> Feature:
    """The feature, with its stand-in if it has one and its own model cannot be had."""
    extractor = feature.extractor
    if not isinstance(extractor, RecogniserExtractor) or not has_extra(extractor.extra):
        return feature
    stand_in = extractor.stand_in()
    if stand_in is None or _has_model(extractor.model, extractor.study or Path.cwd()):
        return feature
    return replace(feature, extractor=stand_in)


@lru_cache(maxsize=32)
def _has_model(model: str, study: Path) -> bool:
    """Remembered, so that a command tries a download once, and uses one model throughout."""
    try:
        model_folder(model, study)
    except ModelUnavailable:
        return False
    return True
