"""Locks between oc processes, also on network file systems that have none."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from ocdata.core.errors import OcError
from ocdata.core.progress import notify

WAIT_SECONDS = 600


class Lock:
    """The system's lock on a file where there is one, and else a file whose existence is the lock.

    A thread may take a lock that it already holds.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._native = FileLock(folder / f"{name}.lock")
        # A name of its own, since a native lock's file stays behind and would count as held.
        self._soft = SoftFileLock(folder / f"{name}.soft.lock")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for the lock, and hold it for the length of a block."""
        lock = self._choose()
        try:
            _wait_for(lock)
        except Timeout:
            message = "Another oc command is still using this study. Try again after it."
            if lock is self._soft:
                message += f" If none is running, on any machine, delete {lock.lock_file}."
            raise OcError(message) from None
        try:
            yield
        finally:
            lock.release()

    def is_free(self) -> bool:
        try:
            with self._choose().acquire(timeout=0):
                return True
        except Timeout:
            return False

    def _choose(self) -> BaseFileLock:
        for lock in (self._native, self._soft):
            if lock.is_locked:
                return lock
        return self._native if _has_locks(self._folder) else self._soft


def _wait_for(lock: BaseFileLock) -> None:
    try:
        lock.acquire(timeout=1)
    except Timeout:
        notify("Waiting for another oc command that is using this study.")
        lock.acquire(timeout=WAIT_SECONDS)


def _has_locks(folder: Path) -> bool:
    """NFS, SMB, Lustre and FUSE each say with another error that they have none, so any counts."""
    if sys.platform == "win32":
        return True
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / "probe.lock", os.O_RDONLY | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)  # shared, so never contended
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True
