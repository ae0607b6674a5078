"""Progress and remarks, on stderr so that results can be piped."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Advance(Protocol):
    def __call__(self, steps: float = 1) -> None: ...


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Advance]:
    if not total or not sys.stderr.isatty():
        yield lambda steps=1: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps=1: bar.advance(task, steps)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with progress_bar(description, total) as advance:
        for item in items:
            yield item
            advance()
