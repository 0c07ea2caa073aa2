"""Arrays that xarray can slice without reading, and that read only the slice.

Unlike a Dask array, they hold no graph that grows with the number of files. `ds.chunk()` makes them one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from driftnet.io.fields.regridding import Regridded
from driftnet.io.fields.series import Series


class _Deferred(BackendArray):
    """`read` takes distinct, ascending indices for each axis, and returns their outer product."""

    def __init__(self, read: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.read, self.shape, self.dtype = read, shape, dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._outer)

    def _outer(self, key: tuple[Any, ...]) -> np.ndarray:
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        if any(index.size == 0 for index in wanted):
            return np.empty([index.size for index in wanted if index.ndim], self.dtype)
        distinct = [np.unique(index) for index in wanted]
        values = self.read(*distinct).astype(self.dtype, copy=False)
        for axis in reversed(range(len(wanted))):
            if not np.array_equal(wanted[axis], distinct[axis]):
                values = values.take(np.searchsorted(distinct[axis], wanted[axis]), axis)
        return np.asarray(values)

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Deferred":
        """Nothing here is ever written to, and xarray makes deep copies freely."""
        return self


def deferred(read: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """Data for an xarray Variable, wrapped as `xarray.open_dataset` wraps a file's."""
    lazy: Any = indexing.LazilyIndexedArray(_Deferred(read, shape, dtype))
    return indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy))


def read_turned(
    x: Series,
    y: Series,
    grids: tuple[Regridded, Regridded],
    part: str,
    slots: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """The eastward (`part` is "u") or northward component of a vector given along the axes of its parts' `grids`."""
    angle = grids[0].heading(rows, columns)
    of_x, of_y = (np.cos(angle), -np.sin(angle)) if part == "u" else (np.sin(angle), np.cos(angle))
    of_y = of_y * grids[0].agreement(grids[1], rows, columns)
    return of_x.astype(x.dtype) * x.read(slots, rows, columns) + of_y.astype(x.dtype) * y.read(slots, rows, columns)


def read_outline(grid: Regridded, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Which nodes lie within the native grid."""
    return np.isfinite(grid.locate(rows, columns)[0])
