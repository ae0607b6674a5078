"""Kim's MFCC image, for a model that needs only the distances between images."""

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.core.errors import UsageError
from ocmodels.examples import Examples

IMAGE_SIDE = 224


def as_image_coordinates(examples: Examples) -> Float32:
    """Vectors as far apart as the matrices are once scaled to 0-1 and resized to an image.

    Resizing is linear, so this is exact, with hundreds of values in place of 150,528.
    """
    if (
        not {"measure", "seconds"} <= examples.inputs.columns.keys()
        or "source" in examples.inputs.columns
    ):
        raise UsageError("image=true needs one flattened MFCC matrix, such as --features kim-mfcc.")
    rows = len(set(examples.inputs.columns["measure"]))
    matrices = examples.x.reshape(len(examples), rows, -1)
    low, high = (extreme(matrices, axis=(1, 2), keepdims=True) for extreme in (np.min, np.max))
    scaled = (matrices - low) / np.maximum(high - low, 1e-9)
    down, across = (np.linalg.qr(bilinear(size)).R for size in matrices.shape[1:])
    return np.asarray(down @ scaled @ across.T, np.float32).reshape(len(examples), -1)


def bilinear(size: int) -> Array:
    """The (pixel, cell) matrix that stretches one axis."""
    centres = (np.arange(IMAGE_SIDE) + 0.5) * size / IMAGE_SIDE - 0.5
    return np.column_stack([np.interp(centres, np.arange(size), cell) for cell in np.eye(size)])
