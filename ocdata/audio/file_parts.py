"""Reading a large file's bytes without holding them all."""

import io
import mmap
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

Content = bytes | mmap.mmap

MAX_UNMAPPED_BYTES = 64 << 20
SCANNED_BYTES = 16 << 20  # between two calls of `release`


@contextmanager
def content_of(path: Path) -> Iterator[Content]:
    """A large file is mapped, since mostly its headers are read. Not every network drive can."""
    if path.stat().st_size <= MAX_UNMAPPED_BYTES:
        yield path.read_bytes()
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        yield content


def release(content: Content, start: int, stop: int) -> None:
    """For a scan that went from `start` to `stop`. Now and then, gives up the pages read so far.

    They would count as this process's memory, for which a batch system may end it.
    """
    is_due = start // SCANNED_BYTES != stop // SCANNED_BYTES
    if is_due and isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        content.madvise(mmap.MADV_DONTNEED)


def as_file(content: Content, parts: Sequence[slice]) -> io.BufferedReader:
    """Some stretches of the content, one after another, as a file for a decoder."""
    return io.BufferedReader(_Parts(content, parts))


class _Parts(io.RawIOBase):
    def __init__(self, content: Content, parts: Sequence[slice]) -> None:
        self._content, self._parts = content, parts
        self._starts = [0, *accumulate(part.stop - part.start for part in parts)]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._starts[-1]}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        number = bisect_right(self._starts, self._position) - 1
        if number == len(self._parts):
            return 0
        start = self._parts[number].start + self._position - self._starts[number]
        stop = min(start + len(buffer), self._parts[number].stop)
        buffer[: stop - start] = self._content[start:stop]
        release(self._content, start, stop)
        self._position += stop - start
        return int(stop - start)
