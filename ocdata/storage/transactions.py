"""Writes that land whole or not at all, and the locks that keep writers apart.

A write is staged in .oc/staging, and takes effect when that folder is renamed to .oc/committed.
Whoever opens the study next finishes moving committed files into place, so a kill at any moment
leaves the old study or the new one.
"""

import json
import os
import shutil
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ocdata.core.errors import OcError
from ocdata.core.progress import notify

WAIT_SECONDS = 600
DELETIONS = "deletions.json"


class Transaction:
    """Files to put in place and paths to delete, named relative to the study."""

    def __init__(self, staging: Path) -> None:
        self._staging = staging
        self._deletions: list[str] = []

    def path(self, relative: str) -> Path:
        """Where to write the new file."""
        path = self._staging / "files" / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_text(self, relative: str, text: str) -> None:
        write_durably(self.path(relative), text)

    def delete(self, relative: str) -> None:
        """Deletions happen before the new files land."""
        self._deletions.append(relative)

    def seal(self) -> None:
        write_durably(self._staging / DELETIONS, json.dumps(self._deletions))


class Storage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._private = root / ".oc"
        self._write_lock = FileLock(self._private / "write.lock")
        self._commit_lock = FileLock(self._private / "commit.lock")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """No commit lands while this is held."""
        if not os.access(self.root, os.W_OK):
            yield
            return
        with _held(self._commit_lock):
            self._finish_commit()
            yield

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The only writer. What is staged lands if the block ends without an error."""
        staging = self._private / "staging"
        with _held(self._write_lock):
            with self.reading():
                remove(staging)
            self._sweep_jobs()
            staging.mkdir()
            try:
                transaction = Transaction(staging)
                yield transaction
                transaction.seal()
                with self.reading():
                    staging.rename(self._private / "committed")
                    _sync_folder(self._private)
                    self._finish_commit()
            finally:
                remove(staging)

    @contextmanager
    def job(self) -> Iterator[Path]:
        """A scratch folder for work that only adds files, such as a build. Jobs may overlap."""
        folder = self._private / "jobs" / uuid.uuid4().hex
        alive = FileLock(folder.with_suffix(".lock"))
        with _held(self._write_lock):
            self._sweep_jobs()
            alive.acquire()
        try:
            folder.mkdir()
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            alive.release()

    def require_no_jobs(self) -> None:
        """For a writer that deletes what a running job could read, or bring back."""
        if self._sweep_jobs():
            raise OcError("A build or a training is running in this study. Try again after it.")

    def _sweep_jobs(self) -> int:
        """Clear away what finished and killed jobs left, and count the running ones."""
        running = 0
        for name in {path.stem for path in self._private.glob("jobs/*")}:
            folder = self._private / "jobs" / name
            try:
                with FileLock(folder.with_suffix(".lock"), timeout=0):
                    remove(folder)
                remove(folder.with_suffix(".lock"))
            except Timeout:
                running += 1
        return running

    def _finish_commit(self) -> None:
        committed = self._private / "committed"
        if not committed.exists():
            return
        if (committed / DELETIONS).exists():
            for relative in json.loads((committed / DELETIONS).read_text(encoding="utf-8")):
                if not Path(relative).anchor and ".." not in Path(relative).parts:
                    remove(self.root / relative)
            (committed / DELETIONS).unlink()
        files = committed / "files"
        # Sorted, so that audio lands before the manifest that names it, and oc.toml late.
        for staged in sorted(path for path in files.rglob("*") if path.is_file()):
            target = self.root / staged.relative_to(files)
            target.parent.mkdir(parents=True, exist_ok=True)
            _make_replaceable(target)
            staged.replace(target)
        remove(committed)


def write_durably(path: Path, content: str | bytes) -> None:
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, content: str | bytes) -> Path:
    """Write one file so that a reader sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        write_durably(partial, content)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for inner in path.rglob("*") if sys.platform == "win32" else ():
            _make_replaceable(inner)
        shutil.rmtree(path)
    else:
        _make_replaceable(path)
        path.unlink(missing_ok=True)


def _make_replaceable(path: Path) -> None:
    if sys.platform == "win32" and path.is_file():  # Windows will not delete a read-only file
        path.chmod(stat.S_IWRITE)


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _held(lock: FileLock) -> Iterator[None]:
    try:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            notify("Waiting for another oc command that is using this study.")
            lock.acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise OcError("Another oc command is still using this study. Try again after it.") from None
    try:
        yield
    finally:
        lock.release()
