"""What is released, where and when, as the user gives it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from driftnet.data.times import SECOND, as_periods
from driftnet.errors import InputError
from driftnet.io.positions import as_degrees
from driftnet.io.text import as_id

_AMOUNT = re.compile(r"\s*(\d+\.?\d*(?:[eE][+-]?\d+)?|\.\d+)\s*([^\W\d].*?)?\s*")


def checked_releases(
    lon: Any, lat: Any, shapes: Any, time: Any, ids: Sequence[Any] | None, amount: Any, backward: bool
) -> pd.DataFrame:
    """A row for each release, with its `id`, a `lon` and `lat` on it, and the `time` at which its clock starts.

    Only where they are given, there are also its `shape`, the `period_s` for which it lasts, and its `amount`, whose
    units are in `attrs`.
    """
    if (lon is None) != (lat is None) or (lon is None) == (shapes is None):
        raise InputError("Give either lon and lat, or release= with a point, a line or a polygon.")
    columns: dict[str, Any] = {}
    names = None
    if shapes is None:
        columns["lon"], columns["lat"] = _degrees(lon, "lon"), _degrees(lat, "lat")
    else:
        names, columns = _from_shapes(shapes)
    opens, closes = as_periods(time, "time")
    columns["time"] = closes if backward else opens
    if (opens != closes).any():
        columns["period_s"] = (closes - opens) / SECOND
    units = ""
    if amount is not None:
        columns["amount"], units = _amounts(amount)
    try:
        arrays = np.broadcast_arrays(*columns.values())
    except ValueError as error:
        raise InputError(f"{', '.join(columns)} must each be one value, or one per particle: {error}") from error
    if arrays[0].ndim != 1 or not arrays[0].size:
        raise InputError(f"The starts have shape {arrays[0].shape}. Give one flat list with at least one start.")
    releases = pd.DataFrame(dict(zip(columns, arrays, strict=True)))
    nowhere = releases[~((releases.lon.abs() <= 360) & (releases.lat.abs() <= 90))]
    if len(nowhere):
        row = nowhere.iloc[0]
        raise InputError(f"Start {row.name} (lon {row.lon}, lat {row.lat}) is no place. Give degrees, lon first.")
    if ids is None and names is not None and len(set(names)) == len(releases):
        ids = names
    releases.insert(0, "id", _ids(ids, len(releases)))
    releases.attrs["amount_units"] = units
    return releases


def _degrees(values: Any, role: str) -> np.ndarray:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        return np.vectorize(as_degrees, otypes=[float])(np.asarray(values, object), role)


def _from_shapes(sources: Any) -> tuple[list[str], dict[str, np.ndarray]]:
    import shapely

    from driftnet.io.shapes import open_shape

    opened = [open_shape(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]
    shapes = np.array([shape for _, shape in opened], object)
    lon, lat = shapely.get_coordinates(shapely.point_on_surface(shapes)).T
    return [name or str(row) for row, (name, _) in enumerate(opened)], {"lon": lon, "lat": lat, "shape": shapes}


def _amounts(amount: Any) -> tuple[np.ndarray, str]:
    problem = f"amount={amount!r:.80} must be a positive number, perhaps with its unit, as in '1500 t' or '2.5 m3'."
    typed = _AMOUNT.fullmatch(amount) if isinstance(amount, str) else None
    try:
        values = np.asarray(typed[1] if typed else amount, float)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    if not ((values > 0) & np.isfinite(values)).all():
        raise InputError(problem)
    return values, (typed[2] or "") if typed else ""


def _ids(ids: Sequence[Any] | None, count: int) -> pd.Series:
    if ids is None:
        return pd.Series(np.arange(count)).astype(str)
    names = pd.Series(np.atleast_1d(np.asarray(ids))).astype(str)
    if len(names) != count or not names.map(as_id).is_unique:
        raise InputError(f"ids has {names.map(as_id).nunique()} different names for {count} starts. Give one each.")
    return names
