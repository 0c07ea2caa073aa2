"""Splitting particles into groups that can share one piece of the fields."""

from collections.abc import Callable, Iterator

import numpy as np


def split_while_cheaper(
    members: np.ndarray, coordinates: np.ndarray, cost: Callable[[np.ndarray], float]
) -> Iterator[np.ndarray]:
    """Groups of `members` (indices) with a low total `cost`, by halving the range of one coordinate at a time.

    `coordinates` is (axis, particle).
    """
    whole, best = cost(members), None
    for axis in coordinates:
        values = axis[members]
        low = values < (values.min() + values.max()) / 2
        if low.any():
            halves = members[low], members[~low]
            total = sum(cost(half) for half in halves)
            if best is None or total < best[0]:
                best = total, halves
    if best is None or best[0] >= whole:
        yield members
    else:
        for half in best[1]:
            yield from split_while_cheaper(half, coordinates, cost)
