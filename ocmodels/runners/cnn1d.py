"""Monen's one-dimensional CNN, along a feature vector."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from ocdata.core.errors import UsageError
from ocmodels.runners.backend import keras
from ocmodels.runners.grad_cam import CAM_LAYER
from ocmodels.runners.neural import NORM_MOMENTUM, NeuralRunner

CONVOLUTIONS = ((32, 3), (64, 3), (128, 2), (256, 2))
MIN_COLUMNS = 8
WEIGHTS_A_COLUMN = 256 // 2 * 128


@dataclass(frozen=True)
class Cnn1d(NeuralRunner):
    title = "a one-dimensional convolutional network"

    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    batch_norm: bool = False

    def body(self, x: Any) -> Any:
        layers = keras().layers
        if x.shape[1] < MIN_COLUMNS:
            raise UsageError(f"cnn1d needs {MIN_COLUMNS} columns or more, such as --features ltas.")
        x = layers.Reshape((-1, 1))(x)
        for filters, kernel in CONVOLUTIONS:
            name = CAM_LAYER if filters == CONVOLUTIONS[-1][0] else None
            x = layers.Conv1D(filters, kernel, activation="relu", name=name)(x)
        x = layers.Flatten()(layers.Dropout(0.25)(layers.MaxPooling1D(2)(x)))
        x = layers.Dense(128, activation="relu")(x)
        if self.batch_norm:
            x = layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)
        return layers.Dropout(self.dropout)(x)

    def seconds(self, rows: int, width: int) -> float:
        steps = -(-rows // self.batch_size)
        return 3 + 6e-4 * width + self.epochs * width * (8e-6 * rows + 2e-4 * steps)

    def bytes(self, rows: int, width: int) -> float:
        return 1e9 + 45.0 * WEIGHTS_A_COLUMN * width
