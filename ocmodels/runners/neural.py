"""What the Keras runners share: the training loop and the fitted model."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ocdata.core.arrays import Array
from ocdata.core.progress import progress_step
from ocmodels.examples import Examples
from ocmodels.runners.backend import seeded_session
from ocmodels.runners.base import Explanation, Model, Runner
from ocmodels.runners.feed import Feed
from ocmodels.runners.grad_cam import CAM_LAYER, LOGITS_LAYER, grad_cam
from ocmodels.runners.scaling import Scaler
from ocmodels.runners.stopping import EarlyStopping

NORM_MOMENTUM = 0.9  # Keras's 0.99 has not settled by the end of a small study's few steps
SCALING_FRAMES = 50_000


@dataclass(frozen=True)
class NeuralRunner(Runner):
    extra = "neural"
    repeats = 1

    epochs: PositiveInt = 30
    patience: PositiveInt | None = 5  # with none, all epochs run and the best is kept
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.001

    @abstractmethod
    def body(self, x: Any) -> Any:
        """The layers between the input and the last one."""

    def window(self, train: Examples) -> int:
        """The number of frames in one input, for a network that takes frames."""
        return 0

    def fit(self, train: Examples, seed: int) -> Model:
        with seeded_session(seed) as library:
            return self._fit(library, train, seed)

    def _fit(self, library: Any, train: Examples, seed: int) -> Model:
        train, validation = train.held_aside(seed)
        sample = train.sample_frames(SCALING_FRAMES, seed)[0] if train.has_frames else train.x
        feed = Feed(Scaler.fit(sample, standardise=self.scale), self.window(train), self.batch_size)
        inputs = library.Input(feed.batch(train, feed.pieces(train)[:1]).shape[1:])
        logits = library.layers.Dense(len(train.classes), name=LOGITS_LAYER)(self.body(inputs))
        outputs = library.layers.Softmax()(logits)
        # The model that is kept shares its layers with the one that trains, but has no optimiser.
        model, learner = (
            NeuralModel(feed, library.Model(inputs, outputs)),
            library.Model(inputs, outputs),
        )
        optimiser = library.optimizers.Adam(self.learning_rate)
        learner.compile(optimiser, "sparse_categorical_crossentropy", jit_compile=False)
        self._train(learner, model, train, validation, np.random.default_rng(seed))
        return model

    def _train(
        self,
        learner: Any,
        model: "NeuralModel",
        train: Examples,
        validation: Examples | None,
        random: np.random.Generator,
    ) -> None:
        pieces = model.feed.pieces(train)
        weights = self.weights(train) / (np.bincount(pieces[:, 0]) if self.balance else 1)
        stopping = validation and EarlyStopping[Any](
            validation, self.weights(validation), self.patience
        )
        batches = -(-len(pieces) // self.batch_size)
        with progress_step("Training", self.epochs * batches) as advance:
            for _ in range(self.epochs):
                # Batches of even size: batch normalisation learns nothing from a last one of 1.
                for batch in np.array_split(random.permutation(pieces), batches):
                    owners = batch[:, 0]
                    learner.train_on_batch(
                        model.feed.batch(train, batch), train.y[owners], weights[owners]
                    )
                    advance()
                if stopping and stopping.is_due(model, learner.get_weights):
                    break
        if stopping:
            learner.set_weights(stopping.best)


@dataclass
class NeuralModel(Model):
    feed: Feed
    network: Any

    def predict(self, examples: Examples) -> Array:
        pieces = self.feed.pieces(examples)
        outputs = [
            self.network(batch, training=False) for batch in self.feed.batches(examples, pieces)
        ]
        sums = np.zeros((len(examples), len(examples.classes)))
        np.add.at(sums, pieces[:, 0], np.concatenate(outputs))
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))

    def explain(self, test: Examples) -> Explanation:
        has_cam = CAM_LAYER in (layer.name for layer in self.network.layers)
        return {"cam": grad_cam(self.network, self.feed, test)} if has_cam else {}
