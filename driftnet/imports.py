"""Importing the large libraries without the garbage collector, whose passes would add a third to the wait.

xarray also imports Dask and pint, for half a second, on `to_numpy`, on arithmetic, and when it is handed a bare array.
So the way from files to a forecast uses `values`, `pandas.Index` and `fastpath`, and a test holds it to that.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This makes the new objects old without a pass over them. A program's own frozen ones must stay so.
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if enabled:
            gc.enable()
