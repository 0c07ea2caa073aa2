"""A stand-in for the Copernicus Marine toolbox, whose hosts are fixed.

Calls are held to the installed signatures, and grids are cut by the toolbox's own code.
"""

from pathlib import Path
from unittest.mock import create_autospec

import copernicusmarine
import numpy as np
import pandas as pd
import xarray as xr
from copernicusmarine.download_functions import subset_parameters as parameters
from copernicusmarine.download_functions import subset_xarray
from copernicusmarine.download_functions.download_sparse import COLUMNS_ORDER_DEPTH

from tests.io.fetch.services import SECRET

CELL = 4.0
GLORYS_LEVELS = (0.494025, 1.541375, 11.405, 13.46714, 15.81007, 18.49556)
EPOCH = pd.Timestamp("2010-01-01")
ATTRS = {
    "uo": {"units": "m s-1", "standard_name": "eastward_sea_water_velocity"},
    "vo": {"units": "m s-1", "standard_name": "northward_sea_water_velocity"},
    "adt": {"units": "m"},
    "analysed_sst": {"units": "kelvin"},
}


def ocean(variables, times, levels=()):
    """A global grid. The first variable is days since 2010 and the second the depth, both in hundredths."""
    coords = {"time": times, "elevation": -np.array(levels[::-1], "float32")}
    coords |= {"latitude": np.arange(-80, 81, CELL), "longitude": np.arange(-180, 180, CELL)}
    grid = xr.Dataset(coords={name: axis for name, axis in coords.items() if len(axis)})
    values = [(grid["time"] - EPOCH.to_datetime64()) / np.timedelta64(100, "D")]
    values += [-grid["elevation"] / 100 if levels else xr.DataArray(0.0)] * (len(variables) - 1)
    for name, value in zip(variables, values, strict=True):
        grid[name] = value.astype("float32").broadcast_like(grid).transpose(*grid.coords)
        grid[name].attrs = ATTRS.get(name, {"units": "m/s"})
    grid["time"].encoding = {"units": "hours since 1950-01-01", "calendar": "gregorian"}
    return grid


def long_table(tracks):
    """One row a value, in the toolbox's columns."""
    rows = [tracks.assign(variable=name, value=value) for name, value in (("EWCT", 0.04), ("NSCT", 0.0))]
    table = pd.concat(rows).rename(columns={"ID": "platform_id"})
    return table.assign(platform_type="DC", value_qc=1).reindex(columns=COLUMNS_ORDER_DEPTH)


def catalogue(end):
    """The toolbox's own classes, from the catalogue down to one dataset's time axis."""
    item = copernicusmarine.CopernicusMarineCoordinate.model_construct(coordinate_id="time", maximum_value=end)
    for kind, holds, more in [
        ("Variable", "coordinates", {"short_name": "EWCT"}),
        ("Service", "variables", {"service_name": "arco-time-series"}),
        ("Part", "services", {"name": "default"}),
        ("Version", "parts", {}),
        ("Dataset", "versions", {}),
        ("Product", "datasets", {}),
        ("Catalogue", "products", {}),
    ]:
        item = getattr(copernicusmarine, f"CopernicusMarine{kind}").model_construct(**{holds: [item]}, **more)
    return item


class Toolbox:
    """`datasets` holds a grid or a long table for each ID; `spoil` may change a reply before it is saved."""

    def __init__(self, monkeypatch):
        self.datasets = {}
        self.spoil = lambda reply: reply
        self.login = create_autospec(copernicusmarine.login, side_effect=self._login)
        self.subset = create_autospec(copernicusmarine.subset, side_effect=self._subset)
        self.end = "2026-01-15T07:00:00Z"
        describe = create_autospec(copernicusmarine.describe, side_effect=lambda **asked: catalogue(self.end))
        monkeypatch.setattr(copernicusmarine, "describe", describe)
        monkeypatch.setattr(copernicusmarine, "login", self.login)
        monkeypatch.setattr(copernicusmarine, "subset", self.subset)
        monkeypatch.setenv("COPERNICUSMARINE_SERVICE_USERNAME", "ada-lovelace")
        monkeypatch.setenv("COPERNICUSMARINE_SERVICE_PASSWORD", SECRET)

    @property
    def asked(self):
        return [call.kwargs for call in self.subset.call_args_list]

    def _login(self, username, password, check_credentials_valid):
        assert check_credentials_valid, "any other form of login prompts or writes a file"
        return password == SECRET

    def _subset(self, dataset_id, output_directory, output_filename, **asked):
        if dataset_id not in self.datasets:
            raise copernicusmarine.DatasetNotFound(dataset_id)
        assert isinstance(asked["variables"], list)
        source, path = self.datasets[dataset_id], Path(output_directory, output_filename)
        if isinstance(source, xr.Dataset):
            self.spoil(_cut_grid(source, **asked)).to_netcdf(path, engine="netcdf4")
        elif len(table := _cut_table(source, **asked)):
            self.spoil(table).to_csv(path, index=False, date_format="%Y-%m-%dT%H:%M:%SZ")
        return copernicusmarine.ResponseSubset.model_construct(file_path=path, status="000")


def _cut_grid(grid, minimum_depth=None, maximum_depth=None, **asked):
    if maximum_depth is not None and maximum_depth < -grid["elevation"].max():
        raise copernicusmarine.CoordinatesOutOfDatasetBounds("The depths lie above the top level.")
    start, end = (pd.Timestamp(asked[f"{key}_datetime"], tz="UTC") for key in ("start", "end"))
    area = parameters.GeographicalParameters(
        x_axis_parameters=parameters.XParameters(
            minimum_x=asked["minimum_longitude"], maximum_x=asked["maximum_longitude"]
        ),
        y_axis_parameters=parameters.YParameters(
            minimum_y=asked["minimum_latitude"], maximum_y=asked["maximum_latitude"]
        ),
    )
    return subset_xarray.subset(
        grid,
        asked["variables"],
        area,
        parameters.TemporalParameters(start_datetime=start.to_pydatetime(), end_datetime=end.to_pydatetime()),
        parameters.DepthParameters(minimum_depth=minimum_depth, maximum_depth=maximum_depth),
        asked["coordinates_selection_method"],
    ).assign_attrs(copernicusmarine_version=copernicusmarine.__version__)


def _cut_table(table, **asked):
    assert -180 <= asked["minimum_longitude"] < asked["maximum_longitude"] <= 180
    inside = table["time"].between(asked["start_datetime"], asked["end_datetime"])
    for axis in ("longitude", "latitude"):
        inside &= table[axis].between(asked[f"minimum_{axis}"], asked[f"maximum_{axis}"])
    return table[inside & table["variable"].isin(asked["variables"])]
