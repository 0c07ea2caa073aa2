"""`open_fields`."""

from typing import Any

import numpy as np
import xarray as xr

from driftnet.errors import InputError
from driftnet.io.sources import Paths, find_files, is_zarr

VECTORS = ("ssc", "geo", "ekman", "stokes", "wind", "stress")
NAMES = {name: name for name in ["ssh", "sst", *(f"{v}_{c}" for v in VECTORS for c in "uv")]} | {
    "eastward_eulerian_current_velocity": "ssc_u",
    "northward_eulerian_current_velocity": "ssc_v",
    "uo": "ssc_u",
    "vo": "ssc_v",
    "ugos": "geo_u",
    "vgos": "geo_v",
    "ucos": "geo_u",
    "vcos": "geo_v",
    "adt": "ssh",
    "zos": "ssh",
    "u10": "wind_u",
    "v10": "wind_v",
    "eastward_wind": "wind_u",
    "northward_wind": "wind_v",
}
AXES = {"longitude": "lon", "latitude": "lat", "valid_time": "time"}


def open_fields(
    source: Paths | xr.Dataset,
    variables: Any = None,
    depth: Any = None,
    units: Any = None,
    time: Any = None,
    stamp: Any = None,
) -> xr.Dataset:
    """Fields on ascending (time, lat, lon)."""
    if isinstance(source, xr.Dataset):
        ds, label = source, source.attrs.get("source", "the given Dataset")
    else:
        parts = []
        for path in find_files(source, (".nc", ".nc4")):
            with xr.open_dataset(path, engine="zarr" if is_zarr(path) else "netcdf4") as part:
                if "Unit" in part.get("time", part).attrs:
                    part["time"].attrs["units"] = part["time"].attrs.pop("Unit")
                parts.append(xr.decode_cf(part).load())
        ds, label = xr.concat(parts, "time", data_vars="minimal"), str(source)
    ds = ds.rename({old: new for old, new in AXES.items() if old in ds.dims})
    fields = xr.Dataset({new: ds[old] for old, new in NAMES.items() if old in ds})
    if not fields:
        raise InputError(f"{label}: no variable was recognised.")
    fields = fields.assign_coords(
        lon=np.unwrap(fields.lon.values.astype(float), period=360),
        lat=fields.lat.values.astype(float),
        time=fields.time.values.astype("datetime64[ns]"),
    )
    for axis in ("time", "lat", "lon"):
        if not fields.indexes[axis].is_monotonic_increasing:
            fields = fields.sortby(axis)
    window = float(ds.attrs.get("mean_window_s", 0.0))
    return fields.transpose("time", "lat", "lon").assign_attrs(
        source=label, mean_window_s=window, stamping="stamps taken as they are"
    )


def describe_fields(ds: xr.Dataset) -> list[tuple[str, str]]:
    return [("variables", ", ".join(map(str, ds)))]


def has_depth(source: Paths | xr.Dataset, depth: float) -> bool:
    return False
