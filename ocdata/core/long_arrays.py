"""Arrays that may be too long for memory, such as the samples of an hour of sound.

A short one is an ordinary array, and the functions here then do the ordinary thing. A long one is
a `LazyArray`, whose rows are read from a file, or computed, each time that they are asked for.
"""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ocdata.core.arrays import Array

MAX_BYTES_IN_MEMORY = 16 << 20
BLOCK_VALUES = 1 << 18

_scratch: ContextVar[Path | None] = ContextVar("folder for long arrays", default=None)


@dataclass(frozen=True)
class LazyArray:
    """A slice of its rows is an ordinary array. `np.asarray` reads them all."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[int, int], Array]  # the rows from a start up to a stop, both within the array

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        start, stop, step = rows.indices(len(self))
        result = np.empty((len(range(start, stop, step)), *self.shape[1:]), self.dtype)
        size = max(1, _block_rows(self) // step)
        for first in range(0, len(result), size):
            last = min(first + size, len(result)) - 1
            block = self.read(start + first * step, start + last * step + 1)
            result[first : last + 1] = block[::step]
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


LongArray = Array | LazyArray


def long_array(shape: tuple[int, ...], dtype: Any, read: Callable[[int, int], Array]) -> LongArray:
    """The rows that `read` gives: all of them now if they are few, or else when they are needed."""
    if prod(shape) * np.dtype(dtype).itemsize <= MAX_BYTES_IN_MEMORY:
        return read(0, shape[0])
    return LazyArray(shape, np.dtype(dtype), read)


def blocks(array: LongArray, rows: int | None = None) -> Iterator[Array]:
    """So many rows at a time. By default, an array in memory is one block."""
    if rows is None and not isinstance(array, LazyArray):
        yield array
        return
    rows = rows or _block_rows(array)
    for first in range(0, len(array), rows):
        yield array[first : first + rows]


def mapped(array: LongArray, function: Callable[[Array], Array]) -> LongArray:
    """The result of a function that gives one row for each row, whatever the others hold."""
    if not isinstance(array, LazyArray):
        return function(array)
    first = function(array[:1])
    shape = len(array), *first.shape[1:]
    return LazyArray(shape, first.dtype, lambda start, stop: function(array.read(start, stop)))


def stretch(array: LongArray, rows: slice) -> LongArray:
    """Some consecutive rows, without reading the others."""
    if not isinstance(array, LazyArray):
        return array[rows]
    wanted = range(len(array))[rows]
    return long_array(
        (len(wanted), *array.shape[1:]),
        array.dtype,
        lambda start, stop: array[wanted.start + start : wanted.start + stop],
    )


def windows_at(signal: LongArray, starts: Array, length: int) -> Array:
    """A copy of the samples from each start on, a row each."""
    if isinstance(signal, LazyArray):
        return np.stack([signal[start : start + length] for start in starts])
    windows: Array = sliding_window_view(signal, length)[starts]
    return windows


def zero_padded(signal: LongArray, start: int, stop: int) -> Array:
    """The samples from `start` up to `stop`, with zeros where those lie outside the signal."""
    if start >= 0 and stop <= len(signal):
        return signal[start:stop]
    padded = np.zeros(stop - start, signal.dtype)
    inside, first = signal[max(start, 0) : max(stop, 0)], max(-start, 0)
    padded[first : first + len(inside)] = inside
    return padded


def mean(signal: LongArray, dtype: Any = None) -> float:
    """The mean of all values. Each block is summed in `dtype`, as by numpy's `mean`."""
    return sum(float(b.mean(dtype=dtype)) * (len(b) / len(signal)) for b in blocks(signal))


def extremes(array: LongArray) -> tuple[Any, Any]:
    """The lowest and the highest value. Both are NaN if any value is."""
    lowest, highest = np.array([(block.min(), block.max()) for block in blocks(array)]).T
    return lowest.min(), highest.max()


def gathered(parts: Iterable[Array]) -> LongArray:
    """One or more arrays, joined by rows. A long result lies in a temporary file."""
    parts = iter(parts)
    kept: list[Array] = []
    size = 0
    for part in parts:
        kept.append(part)
        size += part.nbytes
        if size > MAX_BYTES_IN_MEMORY:
            return _in_temporary_file(kept, parts)
    return kept[0] if len(kept) == 1 else np.concatenate(kept)


@contextmanager
def temporary_files_in(folder: Path | None) -> Iterator[None]:
    """Keep patients' sound on the study's own disk. Elsewhere the system's folder is used."""
    token = _scratch.set(folder)
    try:
        yield
    finally:
        _scratch.reset(token)


def _in_temporary_file(first_parts: list[Array], other_parts: Iterator[Array]) -> LazyArray:
    """The system removes the file when it is closed, even if that is by a kill."""
    row_shape, dtype = first_parts[0].shape[1:], first_parts[0].dtype
    file = tempfile.TemporaryFile(dir=_scratch.get())  # noqa: SIM115
    lock = threading.Lock()

    def read(start: int, stop: int) -> Array:
        rows = np.empty((stop - start, *row_shape), dtype)
        with lock:
            file.seek(start * prod(row_shape) * dtype.itemsize)
            file.readinto(rows.data)
        return rows

    weakref.finalize(read, file.close)
    length = 0
    for part in chain(first_parts, other_parts):
        file.write(np.ascontiguousarray(part).data)
        length += len(part)
    file.flush()
    return LazyArray((length, *row_shape), dtype, read)


def _block_rows(array: LongArray) -> int:
    return max(1, BLOCK_VALUES // prod(array.shape[1:]))
