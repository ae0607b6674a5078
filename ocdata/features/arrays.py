"""One feature's arrays for a list of recordings, read from the store on demand."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from ocdata.core.arrays import Array, Float32, run_slices
from ocdata.features.extractor import Columns
from ocdata.features.feature import Feature, Rows
from ocdata.features.pooling import VECTOR_STATISTICS, as_vector, pooled_columns

if TYPE_CHECKING:
    import xarray as xr


class Source(Protocol):
    """A shard, or rows held in memory."""

    @property
    def entries(self) -> Mapping[str, range]: ...
    def read(self, entry: str) -> Rows: ...
    def array(self, name: str, rows: range) -> Array: ...
    def columns(self) -> Columns: ...


class Vectors:
    """A vector for each recording, which is not stored but is read as a shard's rows are."""

    def __init__(self, feature: Feature, vectors: Sequence[Float32]) -> None:
        self._feature = feature
        self._values = np.array(vectors, np.float32)
        self.entries = {str(row): range(row, row + 1) for row in range(len(vectors))}

    def read(self, entry: str) -> Rows:
        return Rows.of_vector(self._values[self.entries[entry].start].copy())

    def array(self, name: str, rows: range) -> Array:
        if name == "values":
            return self._values[rows.start : rows.stop].copy()
        return np.zeros(len(rows), np.int32 if name == "chunk" else np.float64)

    def columns(self) -> Columns:
        return self._feature.columns()


class FeatureArrays:
    """One feature's arrays as plain numpy, by a recording's position in `Dataset.recordings`.

    `Dataset.arrays` and `analyse_file` give these.

    Attributes:
        feature: The feature that they are of.
    """

    def __init__(self, feature: Feature, places: Sequence[tuple[Source, str]]) -> None:
        self.feature = feature
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    @cached_property
    def columns(self) -> Columns:
        """The labels of the stored columns."""
        return self._places[0][0].columns()

    @cached_property
    def vector_columns(self) -> Columns:
        """The labels of the columns of `vector` and `vectors`."""
        if self.feature.has_frames:
            return pooled_columns(self.columns, VECTOR_STATISTICS)
        return self.columns

    def row_counts(self) -> Array:
        """Count each recording's rows, without reading them.

        Returns:
            One count a recording: 0 where VAD left nothing.
        """
        return np.array([len(shard.entries[entry]) for shard, entry in self._places])

    def rows(self, position: int) -> Rows:
        """Read one recording whole.

        Args:
            position: The recording's position.

        Returns:
            Its values, with the time and the chunk of each row.
        """
        shard, entry = self._places[position]
        return shard.read(entry)

    def values(self, position: int, part: slice = slice(None)) -> Float32:
        """Read one recording's values.

        Args:
            position: The recording's position.
            part: The rows to take, such as one of `chunk_slices`.

        Returns:
            A (row, column) matrix.
        """
        shard, entry = self._places[position]
        return shard.array("values", shard.entries[entry][part])

    def chunk_slices(self, position: int) -> list[slice]:
        """Find the chunks of one recording.

        Args:
            position: The recording's position.

        Returns:
            The rows of each chunk. A recording that is not cut into chunks is one.
        """
        shard, entry = self._places[position]
        if self.feature.preprocessing.chunk_seconds is None:
            return [slice(0, len(shard.entries[entry]))] if shard.entries[entry] else []
        return run_slices(shard.array("chunk", shard.entries[entry]))

    def vector(self, position: int, part: slice = slice(None)) -> Float32:
        """Give one recording as a vector: its frames pooled, or its chunks averaged.

        Args:
            position: The recording's position.
            part: The rows to take, such as one of `chunk_slices`.

        Returns:
            One value for each of `vector_columns`; NaN for a recording without speech.
        """
        if len(values := self.values(position, part)):
            return as_vector(values, has_frames=self.feature.has_frames)
        return np.full(len(self.vector_columns["feature"]), np.nan, np.float32)

    def vectors(self) -> Float32:
        """Give every recording's `vector`.

        Returns:
            A (recording, column) matrix.
        """
        return np.stack([self.vector(position) for position in range(len(self))])


def labelled(
    values: Array, columns: Columns, dimension: str, rows: pd.DataFrame, *features: Feature
) -> "xr.DataArray":
    """An array whose first dimension has the columns of `rows` as coordinates."""
    import xarray as xr

    coordinates = {name: ("feature", np.asarray(labels)) for name, labels in columns.items()}
    for name, labels in rows.items():
        is_text = pd.api.types.is_string_dtype(labels)
        coordinates[str(name)] = dimension, labels.to_numpy(dtype=object if is_text else None)
    attributes = {
        "key": "+".join(feature.key for feature in features),
        "description": "; ".join(feature.description for feature in features),
    }
    title = "+".join(feature.name for feature in features)
    return xr.DataArray(values, coordinates, (dimension, "feature"), title, attributes)


class Frames(Mapping[str, "xr.DataArray"]):
    """Maps a recording's ID to its (time, feature) array, which is read only when asked for."""

    def __init__(self, arrays: FeatureArrays, recordings: pd.DataFrame) -> None:
        self._arrays = arrays
        self._positions = {name: number for number, name in enumerate(recordings["recording"])}
        self._speakers = recordings["speaker"].tolist()

    def __getitem__(self, recording: str) -> "xr.DataArray":
        position = self._positions[recording]
        rows = self._arrays.rows(position)
        along = pd.DataFrame({"time": rows.seconds, "chunk": rows.chunk})
        array = labelled(rows.values, self._arrays.columns, "time", along, self._arrays.feature)
        array["time"].attrs["units"] = "s"
        return array.assign_coords(recording=recording, speaker=self._speakers[position])

    def __contains__(self, recording: object) -> bool:
        return recording in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def __repr__(self) -> str:
        return f"<Frames of {self._arrays.feature.name}: {len(self):,} recordings, read on demand>"


def joined_columns(features: Sequence[FeatureArrays]) -> Columns:
    """Label the columns of several features' vectors, laid side by side.

    Args:
        features: The features' arrays, in the order in which they are joined.

    Returns:
        Every label of any of them, empty or NaN where a feature lacks it. With several features,
        "source" names the feature of each column.
    """
    parts = [arrays.vector_columns for arrays in features]
    if len(parts) == 1:
        return parts[0]
    joined: Columns = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        is_text = isinstance(next(part[name][0] for part in parts if name in part), str)
        filler = "" if is_text else np.nan
        joined[name] = np.concatenate(
            [part.get(name, [filler] * len(part["feature"])) for part in parts]
        ).tolist()
    joined["source"] = [
        a.feature.name for a, part in zip(features, parts, strict=True) for _ in part["feature"]
    ]
    return joined
