"""Batches for a network, read from the store as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocmodels.examples import Examples
from ocmodels.runners.scaling import Scaler


@dataclass
class Feed:
    """Cuts examples into the network's inputs. A piece is an example and its first frame."""

    scaler: Scaler
    window: int
    batch_size: int

    def pieces(self, examples: Examples) -> Array:
        if not self.window:
            return np.column_stack([np.arange(len(examples)), np.zeros(len(examples), int)])
        return np.array(
            [
                (number, max(0, min(start, frames - self.window)))
                for number, frames in enumerate(examples.frame_counts())
                for start in range(0, frames, self.window)
            ]
        )

    def batch(self, examples: Examples, pieces: Array) -> Float32:
        if examples.inputs.vectors is not None:
            return self.scaler(examples.inputs.vectors[examples.rows[pieces[:, 0]]], np.float32)
        windows = [
            self.scaler(examples.frames(number, slice(start, start + self.window)), np.float32)
            for number, start in pieces
        ]
        return np.stack([np.pad(w, ((0, self.window - len(w)), (0, 0))) for w in windows])

    def batches(self, examples: Examples, pieces: Array) -> Iterator[Float32]:
        for first in range(0, len(pieces), self.batch_size):
            yield self.batch(examples, pieces[first : first + self.batch_size])
