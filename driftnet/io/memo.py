"""Keeping, for the length of one run, what several of its groups of particles need."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")

MAX_BYTES = 1e9

_KEPT: ContextVar["LRUCache[Hashable, tuple[Any, float]] | None"] = ContextVar("kept", default=None)
_LOCK = Lock()


@contextmanager
def remembering() -> Iterator[None]:
    """Within the block, `remembered` keeps what was used last, up to `MAX_BYTES`. Nested blocks share that."""
    kept = _KEPT.get()
    token = _KEPT.set(LRUCache(MAX_BYTES, getsizeof=lambda entry: entry[1]) if kept is None else kept)
    try:
        yield
    finally:
        _KEPT.reset(token)


def is_remembering() -> bool:
    return _KEPT.get() is not None


def remembered(key: Hashable, make: Callable[[], T], size: float, wait: Callable[[], Any] | None = None) -> T:
    """What `make` gives, or gave for that key. It takes about `size` bytes, and nobody may change it.

    If `make` would have to `wait` for its turn, another thread may have made the same by then.
    """
    if (kept := _KEPT.get()) is None or size > MAX_BYTES / 2:
        return make()
    with _LOCK:
        entry = kept.get(key)
    if entry is None and wait is not None:
        wait()
        return remembered(key, make, size)
    if entry is None:
        entry = make(), size
        with _LOCK:
            kept[key] = entry
    return entry[0]
