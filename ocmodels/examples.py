"""What a runner sees: rows of numbers that know their speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import ocdata
from ocdata.core.arrays import Array, Float32
from ocmodels.splits import People, inner_folds
from ocmodels.tasks import Task

VALIDATION_FOLDS = 5

# Where a recording's values lie: one feature's arrays, and its position in them.
Place = tuple[ocdata.FeatureArrays, int]


@dataclass(frozen=True, eq=False)
class Inputs:
    """One row a chunk, or a recording. Frames stay in the store until they are asked for."""

    columns: ocdata.Columns
    recording: Array  # the recording of each row
    vectors: Float32 | None = None
    sequences: Sequence[tuple[Place, slice]] = ()
    step_seconds: float = 0.0

    @classmethod
    def of_vectors(cls, features: Sequence[Sequence[Place]]) -> "Inputs":
        """Frames are pooled. Several features are joined, a recording at a time."""
        rows, owners = [], []
        for number, places in enumerate(zip(*features, strict=True)):
            parts = places[0][0].chunk_slices(places[0][1]) if len(places) == 1 else [slice(None)]
            for part in parts:
                rows.append(np.concatenate([arrays.vector(at, part) for arrays, at in places]))
                owners.append(number)
        columns = ocdata.joined_columns([places[0][0] for places in features])
        return cls(columns, np.array(owners), np.stack(rows))

    @classmethod
    def of_frames(cls, places: Sequence[Place]) -> "Inputs":
        found = [(n, p, part) for n, p in enumerate(places) for part in p[0].chunk_slices(p[1])]
        feature, step = places[0][0].feature, 0.0
        if isinstance(feature.extractor, ocdata.FrameExtractor):
            step = feature.extractor.timing(feature.preprocessing.rate)[1]
        return cls(
            places[0][0].columns,
            np.array([number for number, _, _ in found]),
            sequences=[(place, part) for _, place, part in found],
            step_seconds=step,
        )

    @property
    def layers(self) -> list[float]:
        layers = np.asarray(self.columns.get("layer", ()), float)
        return [float(layer) for layer in np.unique(layers[~np.isnan(layers)])]

    def of_layer(self, layer: float) -> "Inputs":
        """One layer of a pretrained model, with any columns that are in no layer."""
        assert self.vectors is not None
        layers = np.asarray(self.columns["layer"], float)
        kept = (layers == layer) | np.isnan(layers)
        columns = {name: np.asarray(labels)[kept].tolist() for name, labels in self.columns.items()}
        return replace(self, columns=columns, vectors=np.ascontiguousarray(self.vectors[:, kept]))


@dataclass(frozen=True, eq=False)
class Examples:
    """Some rows of the inputs. Those that are only to be predicted have no labels."""

    inputs: Inputs
    rows: Array
    classes: tuple[str, ...]
    labels: Array | None = None
    speakers: Array | None = None
    people: People | None = None

    @classmethod
    def of(cls, inputs: Inputs, task: Task, people: People, speakers: Array) -> "Examples":
        rows = np.flatnonzero(np.isin(task.speaker[inputs.recording], speakers))
        recording = inputs.recording[rows]
        return cls(
            inputs,
            rows,
            task.classes,
            task.y[recording],
            task.speaker[recording],
            people.among(speakers),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.inputs.columns["feature"])

    @property
    def x(self) -> Float32:
        assert self.inputs.vectors is not None
        return self.inputs.vectors[self.rows]

    @property
    def y(self) -> Array:
        assert self.labels is not None
        return self.labels

    @property
    def has_frames(self) -> bool:
        return self.inputs.vectors is None

    def frames(self, number: int, part: slice = slice(None)) -> Float32:
        (arrays, position), chunk = self.inputs.sequences[int(self.rows[number])]
        rows = range(chunk.start, chunk.stop)[part]
        return arrays.values(position, slice(rows.start, rows.stop))

    def frame_counts(self) -> Array:
        chunks = (self.inputs.sequences[row][1] for row in self.rows)
        return np.array([chunk.stop - chunk.start for chunk in chunks])

    def sample_frames(self, most: int, seed: int) -> tuple[Float32, Array]:
        """About `most` frames at the most, drawn evenly, and the example that each is from."""
        random, counts = np.random.default_rng(seed), self.frame_counts()
        kept = np.ceil(counts * min(1.0, most / counts.sum())).astype(int)
        drawn = [
            self.frames(number)[np.sort(random.permutation(counts[number])[: kept[number]])]
            for number in range(len(self))
        ]
        return np.concatenate(drawn), np.repeat(np.arange(len(self)), kept)

    def weights(self) -> Array:
        """With a mean of 1, so that each class, and each speaker within it, counts the same."""
        assert self.speakers is not None
        classes = self.y if self.classes else np.zeros(len(self), int)
        units, unit, sizes = np.unique(
            classes * (self.speakers.max() + 1) + self.speakers,
            return_inverse=True,
            return_counts=True,
        )
        units_of_class = np.bincount(units // (self.speakers.max() + 1))
        weights: Array = 1 / (sizes[unit] * units_of_class[classes])
        weights *= len(weights) / weights.sum()
        return weights

    def of_speakers(self, speakers: Array) -> "Examples":
        assert self.speakers is not None and self.people is not None
        kept = np.isin(self.speakers, speakers)
        among = self.people.among(speakers)
        return Examples(
            self.inputs, self.rows[kept], self.classes, self.y[kept], self.speakers[kept], among
        )

    def held_aside(self, seed: int) -> tuple["Examples", "Examples | None"]:
        """Examples to fit on, and other speakers' to stop on, if there are enough speakers."""
        assert self.people is not None
        folds = inner_folds(self.people, VALIDATION_FOLDS, seed)
        if not folds:
            return self, None
        return self.of_speakers(folds[0].train), self.of_speakers(folds[0].test)

    def unlabelled(self) -> "Examples":
        return Examples(self.inputs, self.rows, self.classes)
