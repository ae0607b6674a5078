"""Progress and remarks, on stderr so that results can be piped."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")


class Advance(Protocol):
    def __call__(self, steps: float = 1) -> None: ...


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """
    >>> duration(42), duration(400), duration(9000)
    ('40 seconds', '7 minutes', '2.5 hours')
    """
    if seconds < 95:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Advance]:
    if not total or not sys.stderr.isatty():
        yield lambda steps=1: None
        return
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=_console(), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps=1: bar.advance(task, steps)


@cache
def _console() -> "Console":
    """One for all bars, so that a bar inside another is drawn under it."""
    from rich.console import Console

    return Console(stderr=True)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar(description, total) as advance:
        for item in items:
            yield item
            advance()
