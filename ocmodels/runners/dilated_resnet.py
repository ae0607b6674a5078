"""Halpern's dilated residual network, on zero-padded windows of frames."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import PositiveInt

from ocmodels.examples import Examples
from ocmodels.runners.backend import keras
from ocmodels.runners.grad_cam import CAM_LAYER
from ocmodels.runners.neural import NORM_MOMENTUM, NeuralRunner

BLOCKS = ((8, 2), (16, 4), (32, 4), (64, 8))  # filters and dilation


@dataclass(frozen=True)
class DilatedResnet(NeuralRunner):
    title = "a dilated residual network"
    takes = "frames"

    batch_size: PositiveInt = 4
    max_frames: PositiveInt = 500
    over_time: Literal["mean", "flatten"] = "mean"  # "flatten" gives each moment its own weights

    def window(self, train: Examples) -> int:
        return min(self.max_frames, int(train.frame_counts().max()))

    def body(self, x: Any) -> Any:
        layers = keras().layers

        def convolved(x: Any, filters: int, dilation: int) -> Any:
            x = layers.Conv2D(filters, 3, padding="same", dilation_rate=dilation, use_bias=False)(x)
            return layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)

        x = layers.Reshape((*x.shape[1:], 1))(x)
        for number, (filters, dilation) in enumerate(BLOCKS):
            inner = convolved(layers.ReLU()(convolved(x, filters, 1)), filters, dilation)
            x = layers.ReLU()(layers.Add()([layers.Conv2D(filters, 1)(x), inner]))
            # Deeper blocks see the whole spectrum from every cell, so they cannot point at a band.
            x = layers.MaxPooling2D(2, padding="same", name=CAM_LAYER if number == 0 else None)(x)
        if self.over_time == "mean":
            x = layers.AveragePooling2D((x.shape[1], 1))(x)
        return layers.Dense(100, activation="relu")(layers.Flatten()(x))

    def seconds(self, rows: int, width: int) -> float:
        return 8 + self.epochs * rows * width * 3e-6

    def bytes(self, rows: int, width: int) -> float:
        return 1e9 + 1500.0 * self.batch_size * self.max_frames * width
