"""Writes that land whole or not at all, and never over an edit by hand.

A write is staged in .oc/staging, and takes effect when that folder is renamed to .oc/committed.
Whoever opens the study next finishes moving committed files into place, so a kill at any moment
leaves the old study or the new one.
"""

import errno
import json
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ocdata.core.digests import file_digest
from ocdata.core.errors import OcError, listing
from ocdata.storage.files import (
    files_in,
    is_litter,
    make_replaceable,
    remove,
    sync_folder,
    write_durably,
)
from ocdata.storage.locks import Lock

DELETIONS = "deletions.json"
EXPECTED = "expected.json"
EDITABLE = ("oc.toml", "log.csv", "manifests/*.csv")
OPENED_IN_SPREADSHEETS = (".csv", ".toml")
SET_ASIDE = ".your-edit"
WAIT_FOR_COMMIT_SECONDS = 5


class Transaction:
    """Files to put in place and paths to delete, which land together. `Storage.writing` gives one.

    Args:
        root: The study's folder. All paths are relative to it.
        staging: Where the new files wait until then.
    """

    def __init__(self, root: Path, staging: Path) -> None:
        self._root, self._staging = root, staging
        self._deletions: list[str] = []
        self._at_start = {
            path.relative_to(root).as_posix(): file_digest(path)
            for pattern in EDITABLE
            for path in files_in(root, pattern)
        }

    def path(self, relative: str) -> Path:
        """Make room for a new file.

        Args:
            relative: Its place in the study.

        Returns:
            Where to write it.
        """
        path = self._staging / "files" / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_text(self, relative: str, text: str) -> None:
        """Stage a text file.

        Args:
            relative: Its place in the study.
            text: Its content, which is written as UTF-8.
        """
        write_durably(self.path(relative), text)

    def delete(self, relative: str) -> None:
        """Delete a file or a folder, before the new files land.

        Args:
            relative: Its place in the study.
        """
        self._deletions.append(relative)

    def seal(self) -> None:
        """Check that the write can land, and put down what finishing it needs to know.

        Raises:
            OcError: If a table was saved meanwhile, or is open in another program.
        """
        expected = {}
        for relative, digest in self._at_start.items():
            staged = self._staging / "files" / relative
            if staged.exists() and file_digest(staged) == digest:
                staged.unlink()  # an unchanged table may stay open in a spreadsheet
            elif staged.exists():
                expected[relative] = digest
        write_durably(self._staging / DELETIONS, json.dumps(self._deletions))
        write_durably(self._staging / EXPECTED, json.dumps(expected))
        for path in self._replaced_files():
            _require_closed(self._root, path)
        # Tables are validated together, so a change to one counts against a write of another.
        if any(relative.startswith("manifests/") for relative in expected):
            expected = self._at_start
        if edited := [r for r, digest in expected.items() if _is_edited(self._root / r, digest)]:
            raise OcError(
                f"{listing(edited)} was saved while this command ran. That edit is kept, and "
                "nothing else was changed. Run the command again."
            )

    def _replaced_files(self) -> Iterator[Path]:
        """The tables and settings that this write replaces or deletes."""
        files = self._staging / "files"
        targets = [self._root / path.relative_to(files) for path in files_in(files, "**/*")]
        for relative in self._deletions:
            targets += [self._root / relative, *files_in(self._root / relative, "**/*.csv")]
        return (p for p in targets if p.suffix in OPENED_IN_SPREADSHEETS and p.is_file())


class Storage:
    """A study's folder, as its readers, its one writer and its jobs share it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._private = root / ".oc"
        self._committed = self._private / "committed"
        self._write_lock = Lock(self._private, "write")
        self._commit_lock = Lock(self._private, "commit")

    @property
    def is_read_only(self) -> bool:
        if not os.access(self.root, os.W_OK):
            return True
        try:  # a network share can refuse what its permissions seem to allow
            self._private.mkdir(exist_ok=True)
            (self._private / f"user-{_user()}.lock").open("ab").close()
        except OSError as error:
            if isinstance(error, PermissionError) or error.errno == errno.EROFS:
                return True
            raise
        return False

    @property
    def has_unfinished_write(self) -> bool:
        return self._committed.exists()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """No commit lands while this is held."""
        if self.is_read_only:
            self._wait_for_commit()
            yield
            return
        with self._commit_lock.held():
            self._finish_commit()
            yield

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The only writer. What is staged lands if the block ends without an error."""
        self.require_writable()
        staging = self._private / "staging"
        with self._write_lock.held():
            with self.reading():
                remove(staging)
            self._sweep_jobs()
            staging.mkdir()
            try:
                transaction = Transaction(self.root, staging)
                yield transaction
                with self.reading():
                    transaction.seal()
                    staging.rename(self._committed)
                    sync_folder(self._private)
                    self._finish_commit()
            finally:
                remove(staging)

    @contextmanager
    def job(self) -> Iterator[Path]:
        """A scratch folder for work that only adds files, such as a build. Jobs may overlap.

        For a read-only study it lies outside the study.
        """
        if self.is_read_only:
            with tempfile.TemporaryDirectory(prefix="oc-") as scratch:
                yield Path(scratch)
            return
        folder = self._private / "jobs" / uuid.uuid4().hex
        with ExitStack() as alive:
            with self._write_lock.held():
                self._sweep_jobs()
                alive.enter_context(Lock(folder.parent, folder.name).held())
            try:
                folder.mkdir()
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def require_writable(self) -> None:
        if self.is_read_only:
            raise OcError(
                f"{self.root} is read-only, and this would change it. Work on a copy, or ask for "
                "permission to write."
            )

    def require_no_jobs(self) -> None:
        """For a writer that deletes what a running job could read, or bring back."""
        if self._sweep_jobs():
            raise OcError("A build or a training is running in this study. Try again after it.")

    def _sweep_jobs(self) -> int:
        """Clear away what finished and killed jobs left, and count the running ones."""
        jobs, running = self._private / "jobs", 0
        names = {path.name.partition(".")[0] for path in jobs.glob("*") if not is_litter(path)}
        for name in names - {"probe", ""}:
            if Lock(jobs, name).is_free():
                for path in list(jobs.glob(f"{name}*")):
                    remove(path)
            else:
                running += 1
        return running

    def _wait_for_commit(self) -> None:
        """A reader who cannot write cannot finish someone else's write either."""
        deadline = time.monotonic() + WAIT_FOR_COMMIT_SECONDS
        while self.has_unfinished_write:
            if time.monotonic() > deadline:
                raise OcError(
                    "A change to this read-only study is half done. Someone who may write to it "
                    "can finish it with oc status."
                )
            time.sleep(0.1)

    def _finish_commit(self) -> None:
        if not self.has_unfinished_write:
            return
        try:
            self._apply_deletions()
            self._move_into_place()
        except PermissionError as error:
            raise OcError(
                f"{error.filename2 or error.filename or 'A file of this study'} is open in another "
                "program, or read-only, so a change is half done. Close it, and run oc status to "
                "finish the change."
            ) from None
        remove(self._committed)

    def _apply_deletions(self) -> None:
        deletions = self._committed / DELETIONS
        if not deletions.exists():
            return
        for relative in json.loads(deletions.read_text(encoding="utf-8")):
            if not Path(relative).anchor and ".." not in Path(relative).parts:
                path = self.root / relative
                remove(path)
                remove(path.with_name(f"._{path.name}"))
        deletions.unlink()

    def _move_into_place(self) -> None:
        files, listed = self._committed / "files", self._committed / EXPECTED
        expected = json.loads(listed.read_text(encoding="utf-8")) if listed.exists() else {}
        # Sorted, so that audio lands before the manifest that names it.
        for staged in files_in(files, "**/*"):
            relative = staged.relative_to(files).as_posix()
            target = self.root / relative
            target.parent.mkdir(parents=True, exist_ok=True)
            make_replaceable(target)
            if relative in expected and _is_edited(target, expected[relative]):
                # It was saved after a kill. The manifest is refused until the user has seen it.
                target.replace(target.with_stem(target.stem + SET_ASIDE))
            staged.replace(target)


def _user() -> int:
    return 0 if sys.platform == "win32" else os.getuid()


def _is_edited(path: Path, digest: str) -> bool:
    return path.exists() and file_digest(path) != digest


def _require_closed(root: Path, path: Path) -> None:
    try:
        path.replace(path)  # Windows refuses even this while Excel has the file open
    except PermissionError:
        raise OcError(
            f"{path.relative_to(root).as_posix()} is open in another program, or read-only. Save "
            "and close it, and run the command again. Nothing was changed."
        ) from None
