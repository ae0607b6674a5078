"""Training a Keras network on batches that are read from the store as they are needed."""

import gc
import os
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from ocdata.arrays import Array, Float32
from ocdata.progress import progress_bar
from ocmodels.examples import Examples
from ocmodels.runners.base import Explanation, Model, Runner
from ocmodels.runners.scaling import Scaler
from ocmodels.runners.stopping import EarlyStopping

CAM_LAYER = "explained"
LOGITS_LAYER = "logits"
NORM_MOMENTUM = 0.9  # Keras's 0.99 has not settled by the end of a small study's few steps
SCALING_FRAMES = 50_000
MOST_EXPLAINED_A_CLASS = 48


@cache
def keras() -> Any:
    """Keras on TensorFlow, quiet and repeatable. It uses a GPU if it finds one."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with _silenced_stderr():
        import keras as library
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel("ERROR")
    tf.config.experimental.enable_op_determinism()
    return library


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
        library = keras()
        library.backend.clear_session()  # frees the previous fold's graph and weights
        gc.collect()
        library.utils.set_random_seed(seed)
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
        with progress_bar("Training", self.epochs * batches) as advance:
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
        if CAM_LAYER not in (layer.name for layer in self.network.layers):
            return {}
        pieces = self.feed.pieces(test)
        shape = (self.feed.window, test.width) if self.feed.window else (test.width,)
        maps = np.full((len(test.classes), *shape), np.nan, np.float32)
        for label in np.unique(test.y):
            own = pieces[test.y[pieces[:, 0]] == label]
            own = own[:: -(-len(own) // MOST_EXPLAINED_A_CLASS)]
            coarse = np.concatenate(
                [self._grad_cam(x, label) for x in self.feed.batches(test, own)]
            )
            maps[label] = _stretched(coarse.mean(axis=0), shape)
        return {"cam": maps}

    def _grad_cam(self, batch: Float32, label: int) -> Array:
        """Gradient times activation, cell by cell.

        Averaging the gradient over positions first, as the original Grad-CAM does, would hide
        which frequency mattered: the dense layer weighs each position differently.
        """
        import tensorflow as tf

        outputs = [self.network.get_layer(name).output for name in (CAM_LAYER, LOGITS_LAYER)]
        with tf.GradientTape() as tape:
            activation, logits = keras().Model(self.network.input, outputs)(batch, training=False)
            evidence = logits[:, label] - tf.reduce_mean(logits, axis=1)
        product = np.asarray(tape.gradient(evidence, activation) * activation)
        return np.asarray(np.maximum(product.sum(axis=-1), 0))


def _stretched(coarse: Array, shape: tuple[int, ...]) -> Array:
    cells = (
        ((np.arange(fine) + 0.5) * size / fine).astype(int)
        for fine, size in zip(shape, coarse.shape, strict=True)
    )
    return coarse[np.ix_(*cells)]


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """TensorFlow greets on the raw descriptor, before any log level applies."""
    sys.stderr.flush()
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
