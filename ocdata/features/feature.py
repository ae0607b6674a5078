"""A named feature: preprocessing, an extractor, and the key under which its arrays are cached."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.core.digests import value_digest
from ocdata.core.errors import OcError
from ocdata.core.extras import require_extra
from ocdata.features.extractor import Columns, Extractor, FrameExtractor, UnusableRecording
from ocdata.features.pooling import pool, pooled_columns, with_delta_columns, with_deltas
from ocdata.features.preprocessing import Preprocessing


@dataclass(frozen=True)
class Rows:
    """One recording's values: a row a frame, or a row a chunk for a vector feature."""

    values: Float32
    seconds: Array  # a frame's centre or a chunk's start, from the start of the recording
    chunk: Array


@dataclass(frozen=True)
class Feature:
    name: str
    description: str
    extractor: Extractor
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    base: str | None = None  # the registered feature that a preset starts from

    @property
    def has_frames(self) -> bool:
        return isinstance(self.extractor, FrameExtractor) and not self.preprocessing.pool

    @property
    def recipe(self) -> dict[str, Any]:
        """A preset that gives this feature again, whatever oc.toml says by then."""
        return (
            {"from": self.base or self.name} | asdict(self.preprocessing) | asdict(self.extractor)
        )

    @property
    def settings(self) -> dict[str, Any]:
        kind = type(self.extractor)
        return {
            "extractor": f"{kind.__module__.partition('.')[0]}.{kind.__qualname__}",
            "version": [self.preprocessing.version, self.extractor.version],
            "settings": asdict(self.extractor),
            "preprocessing": asdict(self.preprocessing),
        }

    @cached_property
    def definition(self) -> dict[str, Any]:
        """Everything but the audio that the values depend on. The name is not part of it."""
        require_extra(self.extractor.extra, f"The feature {self.name}")
        return self.settings | {"weights": self.extractor.weights()}

    @cached_property
    def key(self) -> str:
        return f"{type(self.extractor).__name__.lower()}-{value_digest(self.definition)[:16]}"

    def entry(self, recording: str, text: str | None) -> str:
        """The name of a recording's array. A recording's ID is a digest of its samples."""
        if not self.extractor.uses_text:
            return recording
        return f"{recording}-{value_digest(text)[:12]}"

    def columns(self) -> Columns:
        columns = self.extractor.columns(self.preprocessing.rate)
        columns = with_delta_columns(columns, self.preprocessing.deltas)
        return pooled_columns(columns, ("mean", "sd")) if self.preprocessing.pool else columns

    @cached_property
    def width(self) -> int:
        return len(self.columns()["feature"])

    def compute(self, samples: Float32, text: str | None = None) -> Rows:
        """The rows for mono samples at the preprocessing's rate; none if VAD leaves nothing."""
        steps = self.preprocessing
        extractor = self.extractor.for_text(text) if self.extractor.uses_text else self.extractor
        values = [np.empty((0, self.width), np.float32)]
        seconds, chunks = [np.empty(0)], [np.empty(0, np.int32)]
        for number, (start, chunk) in enumerate(steps.chunks(steps.normalised(samples))):
            if isinstance(extractor, FrameExtractor):
                rows, times = self._frames(extractor, chunk)
            else:
                rows, times = self._vector(extractor, chunk)
            if rows.shape[1:] != (self.width,):
                raise OcError(
                    f"The extractor of {self.name} labels {self.width} columns, but gives "
                    f"values of shape {rows.shape[1:]}."
                )
            values.append(rows)
            seconds.append(times + start / steps.rate)
            chunks.append(np.full(len(rows), number, np.int32))
        joined = values[1] if len(values) == 2 else np.concatenate(values)  # no copy of an hour
        joined = joined.astype(np.float32, copy=False)
        if (np.isinf(joined) if extractor.may_be_missing else ~np.isfinite(joined)).any():
            raise UnusableRecording("it gives values that are not finite. Exclude it.")
        return Rows(joined, np.concatenate(seconds), np.concatenate(chunks))

    def _frames(self, extractor: FrameExtractor, chunk: Float32) -> tuple[Float32, Array]:
        steps = self.preprocessing
        padded = steps.padded(chunk)
        frames = with_deltas(extractor.extract(padded, steps.rate), steps.deltas)
        first, step = extractor.timing(steps.rate)
        times = first + step * np.arange(len(frames))
        if steps.vad != "off":
            kept = steps.wanted(padded, times)
            frames, times = frames[kept], times[kept]
        if steps.pool and len(frames):
            return pool(frames, ("mean", "sd"))[np.newaxis], np.zeros(1)
        return (np.empty((0, self.width), np.float32) if steps.pool else frames), times

    def _vector(self, extractor: Extractor, chunk: Float32) -> tuple[Float32, Array]:
        steps = self.preprocessing
        if steps.vad != "off":
            chunk = chunk[steps.wanted(chunk, np.arange(len(chunk)) / steps.rate)]
        if not len(chunk):
            return np.empty((0, self.width), np.float32), np.empty(0)
        return extractor.extract(steps.padded(chunk), steps.rate)[np.newaxis], np.zeros(1)
