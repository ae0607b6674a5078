"""scikit-learn's multilayer perceptron, stopped on speakers held aside and not on rows."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.base import Model, Runner
from ocmodels.runners.scaling import Scaler
from ocmodels.runners.stopping import EarlyStopping


@dataclass(frozen=True)
class Mlp(Runner):
    title = "a multilayer perceptron"
    repeats = 2

    hidden: tuple[PositiveInt, ...] = (64,)
    alpha: NonNegativeFloat = 0.01
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 200
    patience: PositiveInt | None = 15  # with none, it trains until the training loss settles

    def fit(self, train: Examples, seed: int) -> Model:
        from sklearn.neural_network import MLPClassifier

        train, validation = train.held_aside(seed) if self.patience else (train, None)
        scaler = Scaler.fit(train.x, standardise=self.scale)
        x, weights = scaler(train.x, np.float32), self.weights(train)
        network = MLPClassifier(
            self.hidden,
            alpha=self.alpha,
            batch_size=min(self.batch_size, len(x)),
            max_iter=self.epochs,
            random_state=np.random.RandomState(seed),
        )
        model = MlpModel(scaler, network)
        if validation is None:
            network.fit(x, train.y, sample_weight=weights)
        else:
            stopping = EarlyStopping[Any](validation, self.weights(validation), self.patience)
            for _ in range(self.epochs):
                network.partial_fit(x, train.y, classes=np.unique(train.y), sample_weight=weights)
                if stopping.is_due(model, lambda: deepcopy((network.coefs_, network.intercepts_))):
                    break
            network.coefs_, network.intercepts_ = stopping.best
        vars(network).pop("_optimizer", None)  # twice the weights' size, and of no more use
        return model

    def seconds(self, rows: int, width: int) -> float:
        return (
            min(self.epochs, 40) * rows / self.batch_size * (5e-4 + 1.5e-8 * width * self.hidden[0])
        )


@dataclass
class MlpModel(Model):
    scaler: Scaler
    network: Any

    def predict(self, examples: Examples) -> Array:
        return np.asarray(self.network.predict_proba(self.scaler(examples.x, np.float32)), float)
