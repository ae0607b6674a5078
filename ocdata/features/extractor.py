"""What an extractor is: frozen settings, and one function from samples to an array."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from ocdata.core.arrays import Float32
from ocdata.core.errors import OcError

# Labels of an array's columns. "feature" (unique names) is required. Others are free; "hz"
# (NaN where a column has no frequency), "unit", "statistic", "phone" and "layer" have a meaning.
Columns = dict[str, Sequence[str] | Sequence[float]]


class UnusableRecording(OcError):
    """This extractor cannot take this recording. The message says why, and what to do."""


@dataclass(frozen=True)
class Extractor(ABC):
    """Turns a stretch of mono sound into one vector.

    Every dataclass field is a setting: it enters the cache key, and users can set it in a preset.
    """

    version: ClassVar[int] = 1  # raise it whenever the same settings would give other values
    extra: ClassVar[str | None] = None
    libraries: ClassVar[tuple[str, ...]] = ()  # distributions whose versions a shard records
    may_be_missing: ClassVar[bool] = False  # whether NaN is allowed, for "could not be measured"
    uses_text: ClassVar[bool] = False  # whether values depend on the stimulus text

    @abstractmethod
    def extract(self, samples: Float32, sample_rate: int) -> Float32:
        """Values for samples in -1..1, which must not be changed in place."""

    @abstractmethod
    def columns(self, sample_rate: int) -> Columns: ...

    def weights(self) -> str:
        """A digest of any model's weights, for the cache key."""
        return ""

    def for_language(self, language: str | None) -> Self:
        """This extractor, with the defaults that suit a study's language."""
        return self

    def for_text(self, text: str | None) -> Self:
        """This extractor, for a recording of the given text. Called only if `uses_text`."""
        return self

    def caveat(self, language: str | None) -> str | None:
        """A sentence that users must see, such as that a model knows another language."""
        return None

    def most_workers(self) -> int | None:
        """A cap on local worker processes, such as 1 for a model on a GPU."""
        return None


@dataclass(frozen=True)
class FrameExtractor(Extractor):
    """Turns a stretch of mono sound into a (time, feature) matrix, which may have no rows."""

    @abstractmethod
    def timing(self, sample_rate: int) -> tuple[float, float]:
        """The centre of the first frame and the step between frames, in seconds."""
