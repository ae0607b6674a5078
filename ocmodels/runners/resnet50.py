"""Kim's head, on the cached output of the frozen ImageNet ResNet50."""

from dataclasses import dataclass
from typing import Any

from ocmodels.runners.backend import keras
from ocmodels.runners.neural import NORM_MOMENTUM, NeuralRunner


@dataclass(frozen=True)
class Resnet50(NeuralRunner):
    title = "a dense head on a frozen ImageNet ResNet50"
    only_feature = "kim-resnet50"

    def body(self, x: Any) -> Any:
        layers = keras().layers
        for units in (64, 16):
            x = layers.BatchNormalization(momentum=NORM_MOMENTUM)(layers.Dense(units)(x))
            x = layers.Dropout(0.5)(layers.ReLU()(x))
        return x

    def seconds(self, rows: int, width: int) -> float:
        return 2 + self.epochs * (0.03 + 0.003 * rows / self.batch_size)

    def bytes(self, rows: int, width: int) -> float:
        return 1e9 + 16.0 * rows * width
