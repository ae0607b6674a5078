"""Progress as a callback. The libraries never print: a caller who wants to know passes one."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol, TypeVar

T = TypeVar("T")

WORTH_ANNOUNCING_SECONDS = 20


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback receives.

    Attributes:
        message: The step under way, such as "Fitting folds", or a remark for the user.
        done: How much of the step is done. The last report of a step has `done == total`.
        total: How much there is to do. None for a remark.
    """

    message: str
    done: float = 0
    total: float | None = None


ProgressCallback = Callable[[Progress], None]


class Advance(Protocol):
    def __call__(self, steps: float = 1) -> None: ...


# Held for the length of one call, so that the steps under it need not each pass it on.
_callback: ContextVar[ProgressCallback | None] = ContextVar("progress", default=None)


@contextmanager
def reporting_progress(callback: ProgressCallback | None) -> Iterator[None]:
    """Send the progress of all calls in a `with` block to a callback.

    Args:
        callback: Called with each `Progress`. None keeps the callback of an enclosing block.
    """
    token = _callback.set(callback or _callback.get())
    try:
        yield
    finally:
        _callback.reset(token)


def notify(message: str) -> None:
    """Pass a remark to the progress callback, if there is one.

    Args:
        message: A sentence for the user, such as how long the next step will take.
    """
    _report(Progress(message))


@contextmanager
def progress_step(description: str, total: float) -> Iterator[Advance]:
    """Report one step of a long job.

    Args:
        description: What the step does, such as "Building features".
        total: How much there is to do, in any unit.

    Yields:
        A function to call with each amount that is done.
    """
    done = 0.0

    def advance(steps: float = 1) -> None:
        nonlocal done
        done += steps
        if done < total:
            _report(Progress(description, done, total))

    advance(0)
    try:
        yield advance
    finally:
        _report(Progress(description, total, total))


def with_progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Report a step that goes through some items.

    Args:
        items: What to go through.
        description: What the step does.
        total: The number of items.

    Yields:
        The items.
    """
    with progress_step(description, total) as advance:
        for item in items:
            yield item
            advance()


def with_time_estimate(
    items: Iterable[T], description: str, total: int, workers: int
) -> Iterator[T]:
    """As `with_progress`, and say from the first items how long a long wait will be.

    Args:
        items: Results that each take about as long.
        description: What the step does.
        total: The number of items.
        workers: How many are worked on at once.

    Yields:
        The items.
    """
    start = time.monotonic()
    for done, item in enumerate(with_progress(items, description, total), start=1):
        if done == 2 * workers:
            seconds = (time.monotonic() - start) / done * (total - done)
            if seconds > WORTH_ANNOUNCING_SECONDS:
                notify(f"{description}: roughly {format_duration(seconds)} to go.")
        yield item


def format_duration(seconds: float) -> str:
    """Round a duration to what is worth telling someone who waits.

    Args:
        seconds: The expected time.

    >>> format_duration(42), format_duration(400), format_duration(9000)
    ('40 seconds', '7 minutes', '2.5 hours')
    """
    if seconds < 95:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    if seconds < 5400:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours"


def _report(progress: Progress) -> None:
    if callback := _callback.get():
        callback(progress)
