"""Small Datasets in the layouts of real products."""

import numpy as np
import pandas as pd
import xarray as xr

EAST = {"standard_name": "eastward_sea_water_velocity", "units": "m s-1"}
NORTH = {"standard_name": "northward_sea_water_velocity", "units": "m s-1"}
SPEED = {"units": "m s-1"}
MERCATOR = {
    "title": "daily mean fields from Global Ocean Physics Analysis and Forecast updated Daily",
    "institution": "Mercator Ocean International",
}
TOOLBOX = {"copernicusmarine_version": "2.4.0"}


def dates(*stamps):
    return np.array(stamps, "datetime64[ns]")


def days(count, start="2020-01-01", freq="D"):
    return pd.date_range(start, periods=count, freq=freq).to_numpy().astype("datetime64[ns]")


def gridded(variables, time=None, lat=(0.0, 1.0, 2.0), lon=(10.0, 11.0, 12.0, 13.0, 14.0), depth=None, **attrs):
    """`variables` maps names to (values, attrs); values are broadcast to (time, [depth], lat, lon)."""
    coords = {"time": days(2) if time is None else time}
    if depth is not None:
        coords["depth"] = ("depth", np.array(depth), {"units": "m", "positive": "down"})
    coords["latitude"] = ("latitude", np.array(lat), {"units": "degrees_north"})
    coords["longitude"] = ("longitude", np.array(lon), {"units": "degrees_east"})
    ds = xr.Dataset(coords=coords, attrs=attrs)
    shape = [ds.sizes[dim] for dim in coords]
    for name, (values, own) in variables.items():
        ds[name] = (tuple(coords), np.broadcast_to(values, shape).astype(np.float32), dict(own))
    return ds


def currents(u=1.0, v=0.0, **layout):
    return gridded({"uo": (u, EAST), "vo": (v, NORTH)}, **layout)


def by_time(*values):
    return np.array(values, float)[:, None, None]


def save(ds, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zarr":
        ds.to_zarr(path, consolidated=False, **options)
    else:
        ds.to_netcdf(path, **options)
    return path


def corner(variable):
    """The values at the first node, through time."""
    return variable.values[:, 0, 0]


def oscar(day):
    """Longitude before latitude, axes that xarray does not index, and a calendar called julian."""
    lon, lat = np.arange(0.0, 360, 90), np.array([-10.0, 0.0, 10.0])
    u = (lon[:, None] / 1000 + lat / 100)[None]
    u[0, 0, 0] = -999
    dims = ("time", "longitude", "latitude")
    attrs = SPEED | {"depth": "15m", "missing_value": -999.0}
    return xr.Dataset(
        {"u": (dims, u, attrs), "v": (dims, u * 0, attrs), "ug": (dims, u, attrs), "vg": (dims, u, attrs)},
        {
            "time": ("time", [day], {"units": "days since 1990-1-1", "calendar": "julian"}),
            "lon": ("longitude", lon, {"units": "degrees_east", "bounds": "[0,359.75]"}),
            "lat": ("latitude", lat, {"units": "degrees_north"}),
        },
        {"title": "Ocean Surface Current Analyses Real-time (OSCAR) Surface Currents - Final 0.25 Degree"},
    )


def globcurrent(levels):
    """Total and Ekman currents at the surface and at 15 m, and geostrophy without levels."""
    deep = (np.abs(levels) > 0)[:, None, None]
    variables = {
        "uo": (np.where(deep, 0.4, 0.6), EAST),
        "vo": (0.0, NORTH),
        "ue": (np.where(deep, 0.1, 0.3), SPEED),
        "ve": (0.0, SPEED),
        "utide": (0.01, EAST),
        "vtide": (0.01, NORTH),
        "err_uo": (9.0, SPEED | {"standard_name": "eastward_sea_water_velocity standard_error"}),
    }
    ds = gridded(variables, depth=levels, title="Daily mean total surface and 15m velocities", **TOOLBOX)
    return ds.merge(gridded({"ugos": (0.29, SPEED), "vgos": (0.0, SPEED)}))


def smoc():
    def named(name):
        return {axis: SPEED | {"standard_name": name.format(axis)} for axis in "xy"}

    total, stokes = named("surface_sea_water_{}_velocity"), named("sea_surface_wave_stokes_drift_{}_velocity")
    tide = named("surface_sea_water_{}_velocity_due_to_tide")
    variables = {
        "utotal": (0.7, total["x"]),
        "vtotal": (-0.7, total["y"]),
        "uo": (0.4, EAST),
        "vo": (-0.4, NORTH),
        "utide": (0.2, tide["x"]),
        "vtide": (-0.2, tide["y"]),
        "vsdx": (0.1, stokes["x"]),
        "vsdy": (-0.1, stokes["y"]),
    }
    title = "hourly mean merged surface currents from oceanic circulation, tides and waves"
    return gridded(variables, time=days(3, freq="h"), depth=[0.494], title=title, **TOOLBOX)
