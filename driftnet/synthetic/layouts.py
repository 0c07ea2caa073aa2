"""Synthetic values in the file layouts of real products. Each takes arrays under driftnet's own names."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from driftnet.io.fields.names import STANDARD_NAMES

SYNTHETIC = "Synthetic stand-in made by driftnet from its twin ocean. These are not the product's values."
HALF_DAY = np.timedelta64(12, "h")
PACKED = {"dtype": "int16", "_FillValue": -32767}


def glorys12(fields: xr.Dataset) -> xr.Dataset:
    """As the Copernicus Marine toolbox gives it: daily means stamped 00:00, on the levels around 15 m."""
    data = _renamed(fields, {"ssc_u": "uo", "ssc_v": "vo"}, "m s-1", scale=0.0006103702)
    data = _at_depths(data.assign_coords(time=data.time - HALF_DAY), [13.467, 15.81])
    return data.assign_attrs(title="daily mean fields from Global Ocean Physics", copernicusmarine_version="2.4.0")


def duacs(fields: xr.Dataset) -> xr.Dataset:
    return _renamed(fields, {"ssh": "adt"}, "m", scale=1e-4).assign_attrs(title="DUACS L4 sea surface height")


def ostia(fields: xr.Dataset) -> xr.Dataset:
    data = _renamed(fields + 273.15, {"sst": "analysed_sst"}, "kelvin", scale=0.01)
    data.analysed_sst.encoding["add_offset"] = 273.15
    return data.assign_attrs(title="Global SST Analysis, L4 OSTIA")


def era5(fields: xr.Dataset) -> xr.Dataset:
    """The layout since 2024: `valid_time`, latitudes from the north, and no usable standard names."""
    data = _renamed(fields, {"wind_u": "u10", "wind_v": "v10"}, "m s**-1")
    for variable in data.values():
        variable.attrs["standard_name"] = "unknown"
    return data.isel(latitude=slice(None, None, -1)).rename(time="valid_time").assign_coords(number=0)


def globcurrent(fields: xr.Dataset) -> xr.Dataset:
    data = _renamed(fields, {"ssc_u": "uo", "ssc_v": "vo", "ekman_u": "ue", "ekman_v": "ve"}, "m/s", scale=1e-3)
    data = _at_depths(data.assign_coords(time=data.time - HALF_DAY), [0.0, 15.0])
    return data.assign_attrs(title="Daily mean total and Ekman currents", copernicusmarine_version="2.4.0")


def mercator(fields: xr.Dataset) -> xr.Dataset:
    data = _at_depths(_renamed(fields, {"ssc_u": "uo", "ssc_v": "vo"}, "m s-1"), [0.494025])
    return data.assign_attrs(title="instantaneous merged surface currents", copernicusmarine_version="2.4.0")


def copernicus_wind(fields: xr.Dataset) -> xr.Dataset:
    return _renamed(fields, {"wind_u": "eastward_wind", "wind_v": "northward_wind"}, "m s-1", scale=0.01)


def oscar(fields: xr.Dataset) -> xr.Dataset:
    """Longitude before latitude and from 0 to 360, under coordinates that are named unlike their dimensions."""
    data = _renamed(fields, {"ssc_u": "u", "ssc_v": "v", "geo_u": "ug", "geo_v": "vg"}, "m s-1")
    data = data.assign_coords(lon=data.longitude % 360, lat=data.latitude, time=data.time - HALF_DAY)
    data = data.drop_vars(["longitude", "latitude"]).transpose("time", "longitude", "latitude")
    return data.assign_attrs(title="Ocean Surface Current Analyses Real-time (OSCAR) Surface Currents")


def write_by_month(data: xr.Dataset, folder: Path) -> None:
    folder.mkdir()
    time = "valid_time" if "valid_time" in data.dims else "time"
    for month, part in data.assign_attrs(comment=SYNTHETIC).groupby(data[time].dt.strftime("%Y-%m")):
        part.to_netcdf(folder / f"synthetic-{month}.nc", encoding={time: {"units": "hours since 1950-01-01"}})


def write_gdp(fixes: pd.DataFrame, folder: Path) -> None:
    """The Global Drifter Program's hourly table, as ERDDAP serves it in NetCDF."""
    folder.mkdir()
    table = xr.Dataset(
        {
            "ID": ("row", (fixes.id + 900_000_000_000_000).to_numpy().astype("S15"), {"cf_role": "trajectory_id"}),
            "time": ("row", fixes.time.to_numpy()),
            "latitude": ("row", fixes.lat.to_numpy(np.float32), {"units": "degrees_north"}),
            "longitude": ("row", fixes.lon.to_numpy(np.float32), {"units": "degrees_east"}),
            "drogue_lost_date": ("row", fixes.drogue_lost.to_numpy()),
        },
        attrs={"title": "Global Drifter Program hourly data", "comment": SYNTHETIC},
    )
    seconds = {"units": "seconds since 1970-01-01", "dtype": "float64"}
    table.to_netcdf(folder / "synthetic-drifters.nc", encoding=dict.fromkeys(["time", "drogue_lost_date"], seconds))


def write_spotter(fixes: pd.DataFrame, folder: Path) -> None:
    """The Spotter archive's contiguous ragged array."""
    folder.mkdir()
    sizes = fixes.groupby("id", sort=False).size()
    columns = {"time": "time", "latitude": "lat", "longitude": "lon"}
    archive = xr.Dataset({name: ("index", fixes[column].to_numpy()) for name, column in columns.items()})
    archive["rowsize"] = "trajectory", sizes.to_numpy()
    archive["trajectory"] = [f"SYNTHETIC-{number:04}" for number in sizes.index]
    archive.assign_attrs(comment=SYNTHETIC).to_netcdf(folder / "synthetic-spotters.nc")


def _renamed(fields: xr.Dataset, names: dict[str, str], units: str, scale: float | None = None) -> xr.Dataset:
    data = fields[list(names)].drop_attrs().drop_encoding().rename(names | {"lon": "longitude", "lat": "latitude"})
    for ours, theirs in names.items():
        kind, _, part = ours.partition("_")
        standard_name = STANDARD_NAMES[kind][0][0].format({"u": "eastward", "v": "northward"}.get(part))
        data[theirs].attrs = {"units": units, "standard_name": standard_name}
        data[theirs].encoding = PACKED | {"scale_factor": scale} if scale else {}
    return data.assign_coords(
        longitude=("longitude", data.longitude.to_numpy().astype(np.float32), {"units": "degrees_east"}),
        latitude=("latitude", data.latitude.to_numpy().astype(np.float32), {"units": "degrees_north"}),
    )


def _at_depths(data: xr.Dataset, depths: list[float]) -> xr.Dataset:
    """The twin has one current, so every level holds it."""
    deep = data.expand_dims(depth=depths, axis=1)
    for name, variable in data.items():
        deep[name].encoding = variable.encoding
    deep.depth.attrs = {"units": "m", "positive": "down", "standard_name": "depth"}
    return deep
