"""Where a network finds its evidence for each class."""

from typing import Any

import numpy as np

from ocdata.core.arrays import Array
from ocmodels.examples import Examples
from ocmodels.runners.backend import keras
from ocmodels.runners.feed import Feed

CAM_LAYER = "explained"
LOGITS_LAYER = "logits"
MAX_A_CLASS = 48


def grad_cam(network: Any, feed: Feed, test: Examples) -> Array:
    """(class, column) or (class, time, column): gradient times activation, over each class's tests.

    The original Grad-CAM averages the gradient over positions. That hides which frequency
    mattered, as the dense layer weighs each differently, so here every cell keeps its own.
    Activations count from the classes' mean: what all classes share is evidence for none.
    """
    import tensorflow as tf

    probe = keras().Model(
        network.input, [network.get_layer(n).output for n in (CAM_LAYER, LOGITS_LAYER)]
    )
    pieces, means = feed.pieces(test), {}
    for label in np.unique(test.y):
        own = pieces[test.y[pieces[:, 0]] == label]
        own = own[:: -(-len(own) // MAX_A_CLASS)]
        sums: Any = 0
        for batch in feed.batches(test, own):
            with tf.GradientTape() as tape:
                activation, logits = probe(batch, training=False)
                evidence = logits[:, label] - tf.reduce_mean(logits, axis=1)
            gradient = tape.gradient(evidence, activation)
            sums += np.stack(
                [np.sum(part, axis=0) for part in (activation, gradient, activation * gradient)]
            )
        means[label] = sums / len(own)
    usual = np.mean([activation for activation, _, _ in means.values()], axis=0)
    shape = (feed.window, test.width) if feed.window else (test.width,)
    maps = np.full((len(test.classes), *shape), np.nan, np.float32)
    for label, (_, gradient, product) in means.items() if len(means) > 1 else ():
        maps[label] = _stretched(np.maximum((product - gradient * usual).sum(axis=-1), 0), shape)
    return maps


def _stretched(coarse: Array, shape: tuple[int, ...]) -> Array:
    cells = (
        ((np.arange(fine) + 0.5) * size / fine).astype(int)
        for fine, size in zip(shape, coarse.shape, strict=True)
    )
    return coarse[np.ix_(*cells)]
