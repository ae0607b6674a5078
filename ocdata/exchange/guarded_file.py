"""A file for HDF5 to write, which crashes the process if it meets a full disk itself."""

import io
import os
from pathlib import Path
from typing import Any


class GuardedFile(io.RawIOBase):
    """A new file whose writes never fail. The first error is raised when it is closed.

    After an error, further writes are kept in memory, because HDF5 reads back what it wrote. A
    writer of much data calls `raise_any_error` now and then, so that they stay few.
    """

    def __init__(self, path: Path) -> None:
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []
        self._position = self._size = 0
        self._file = io.FileIO(path, "w+")

    def raise_any_error(self) -> None:
        if self._error is not None:
            raise self._error

    def __exit__(self, *exception: object) -> None:
        self._file.close()
        self.close()
        self.raise_any_error()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def write(self, buffer: Any) -> int:
        data = rest = memoryview(buffer).cast("B")
        try:
            self._file.seek(self._position)
            while rest and self._error is None:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._error = error
        if self._error is not None:
            self._unwritten.append((self._position, bytes(data)))
        self._position += len(data)
        self._size = max(self._size, self._position)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        start, end = self._position, self._position + len(target)
        self._file.seek(start)
        target[:] = self._file.read(len(target)).ljust(len(target), b"\0")
        for offset, data in self._unwritten:
            first, last = max(start, offset), min(end, offset + len(data))
            if first < last:
                target[first - start : last - start] = data[first - offset : last - offset]
        self._position = end
        return len(target)

    def truncate(self, size: int | None = None) -> int:
        self._size = self._position if size is None else size
        try:
            self._file.truncate(self._size)
        except OSError as error:
            self._error = self._error or error
        return self._size
