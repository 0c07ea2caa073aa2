"""Progress of long steps, on standard error."""

import sys
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

LOG_EVERY_S = 10.0


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(items: Iterable[T], description: str, total: int) -> Generator[T, None, None]:
    """Yield `items` under a bar in a terminal, or with a line every few seconds in a batch job's log."""
    if sys.stderr and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, description, total=total, console=Console(stderr=True), transient=True)
        return
    last = monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if monotonic() - last > LOG_EVERY_S:
            note(f"{description}: {done}/{total}")
            last = monotonic()


def dask_progress(description: str) -> AbstractContextManager:
    """The same for each Dask computation within the block."""
    from dask.callbacks import Callback

    ticks: list[Generator[int, None, None]] = []

    def begin(graph: Any, state: dict[str, Any]) -> None:
        tasks = len(state["ready"]) + len(state["waiting"])
        ticks.append(progress(range(tasks), description, tasks))

    return Callback(start_state=begin, pretask=lambda *_: next(ticks[-1], None), finish=lambda *_: ticks.pop().close())
