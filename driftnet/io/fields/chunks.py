"""Reading a compressed variable in whole chunks, so that a run unpacks each only once."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from itertools import product

import numpy as np

from driftnet.io.memo import MAX_BYTES, is_remembering, remembered

Key = tuple[int | slice, ...]

# Smaller chunks are taken several at a time, as a call to the library costs as much as unpacking so many values.
MIN_TILE_VALUES = 2**16


def read_in_chunks(
    read: Callable[[Key], np.ndarray],
    key: Key,
    shape: tuple[int, ...],
    chunks: tuple[int, ...],
    dtype: np.dtype,
    name: Hashable,
    wait: Callable[[], object],
) -> np.ndarray:
    """`read(key)`, for a variable that `name` tells from all others. The result must not be changed.

    `wait` returns once `read` can begin.
    """
    tile = _enlarged(chunks, shape)
    size = math.prod(tile) * dtype.itemsize
    if not is_remembering() or len(key) != len(shape) or size > MAX_BYTES / 8:
        return read(key)
    spans = [range(length)[part] for part, length in zip(key, shape, strict=True)]
    wanted = [span if isinstance(span, range) else range(span, span + 1) for span in spans]
    if any(span.step != 1 or not span for span in wanted):
        return read(key)
    values = np.empty(tuple(map(len, wanted)), dtype)
    firsts = (range(span.start // side * side, span.stop, side) for span, side in zip(wanted, tile, strict=True))
    for corner in product(*firsts):
        whole = tuple(slice(first, first + side) for first, side in zip(corner, tile, strict=True))
        block = remembered((name, corner), partial(read, whole), size, wait)
        shared = [range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(wanted, whole, strict=True)]
        values[_relative(shared, [span.start for span in wanted])] = block[_relative(shared, list(corner))]
    return values.reshape([len(span) for span in spans if isinstance(span, range)])


def _relative(spans: list[range], origin: list[int]) -> Key:
    return tuple(slice(span.start - first, span.stop - first) for span, first in zip(spans, origin, strict=True))


def _enlarged(chunks: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """Along the last two axes, which are those of a map."""
    tile = list(chunks)
    while math.prod(tile) < MIN_TILE_VALUES and (short := [i for i in (-1, -2) if tile[i] < shape[i]]):
        tile[min(short, key=tile.__getitem__)] *= 2
    return tuple(map(min, tile, shape))
