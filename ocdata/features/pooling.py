"""Statistics and differences over frames, with the labels that go with them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ocdata.core.arrays import Array, Float32
from ocdata.features.extractor import Columns

FRAMES_A_BLOCK = 4096
STATISTICS: dict[str, Callable[[Float32], Array]] = {
    "mean": lambda frames: frames.mean(axis=0, dtype=np.float64),
    "sd": lambda frames: _sd(frames),
    "delta-sd": lambda frames: _sd(delta(frames)),
}
VECTOR_STATISTICS = ("mean", "sd", "delta-sd")


def as_vector(rows: Float32, *, has_frames: bool) -> Float32:
    """Statistics of frames, or the mean of the chunks that have a value."""
    if has_frames:
        return pool(rows, VECTOR_STATISTICS)
    if len(rows) == 1:
        return rows.ravel()
    with np.errstate(invalid="ignore"):
        mean: Array = np.nansum(rows, axis=0) / np.isfinite(rows).sum(axis=0)
    return mean.astype(np.float32)


def pool(frames: Float32, statistics: Sequence[str]) -> Float32:
    return np.concatenate([STATISTICS[name](frames) for name in statistics], dtype=np.float32)


def mean_and_sd(blocks: Iterable[Float32]) -> Float32:
    """As `pool`, in one pass over blocks that hold at least one frame between them."""
    count, mean, squares = 0, np.zeros(1), np.zeros(1)
    for block in filter(len, blocks):
        own_mean = block.mean(axis=0, dtype=np.float64)
        centred, shift = block - own_mean, own_mean - mean
        weight = len(block) / (count + len(block))
        squares = squares + np.einsum("tc,tc->c", centred, centred) + count * weight * shift**2
        mean = mean + weight * shift
        count += len(block)
    return np.concatenate([mean, np.sqrt(squares / count)], dtype=np.float32)


def pooled_columns(columns: Columns, statistics: Sequence[str]) -> Columns:
    pooled = _repeated(columns, [f"-{name}" for name in statistics])
    pooled["statistic"] = [name for name in statistics for _ in columns["feature"]]
    return pooled


def delta(frames: Float32) -> Float32:
    """The slope over five frames, with the edge frames repeated, as in Kaldi and HTK."""
    if not len(frames):
        return frames
    padded = np.pad(frames, ((2, 2), (0, 0)), mode="edge")
    slope: Float32 = (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / np.float32(10)
    return slope


def with_deltas(frames: Float32, order: int) -> Float32:
    blocks = [frames]
    for _ in range(order):
        blocks.append(delta(blocks[-1]))
    return np.hstack(blocks) if order else frames


def with_delta_columns(columns: Columns, order: int) -> Columns:
    return _repeated(columns, ["", "-d", "-dd"][: order + 1])


def _sd(frames: Float32) -> Array:
    """Block by block, since numpy would hold an hour of frames twice over in float64."""
    mean = frames.mean(axis=0, dtype=np.float64)
    blocks = np.split(frames, range(FRAMES_A_BLOCK, len(frames), FRAMES_A_BLOCK))
    squares = sum(np.square(block - mean).sum(axis=0) for block in blocks)
    return np.asarray(np.sqrt(squares / len(frames)))


def _repeated(columns: Columns, suffixes: Sequence[str]) -> Columns:
    repeated: Columns = dict(columns)
    for name in columns.keys() - {"feature"}:
        repeated[name] = np.asarray(columns[name]).tolist() * len(suffixes)
    repeated["feature"] = [f"{name}{suffix}" for suffix in suffixes for name in columns["feature"]]
    return repeated
