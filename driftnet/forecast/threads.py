"""Sharing a CPU's cores among whole tasks, which scales better than sharing out each operation."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch

from driftnet.cluster import parallel_map

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a load of its own.
MAX_THREADS = 4


@contextmanager
def side_by_side(
    work: Callable[[T], R], tasks: Sequence[T], shared: bool, light: bool = False
) -> Iterator[Iterator[R]]:
    """Gives the results in turn. Only `shared` tasks run at once, and a `light` one keeps to one core."""
    cores = torch.get_num_threads()
    threads = max(min(cores, len(tasks), MAX_THREADS), 1) if shared else 1
    results = parallel_map(work, tasks, threads)
    torch.set_num_threads(1 if light else cores // threads)
    try:
        yield results
    finally:
        results.close()
        torch.set_num_threads(cores)
