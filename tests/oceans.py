"""Small fields made in code."""

import numpy as np
import pandas as pd
import torch
import xarray as xr
from scipy.ndimage import gaussian_filter

from driftnet.dynamics.field import Field, Grid
from driftnet.dynamics.sphere import distance_km

DEGREES_A_DAY = 0.777014
"""At 1 m/s along the equator."""
START = "2020-01-01"


def fields(lon=None, lat=None, time=None, attrs=None, **values):
    """Each value broadcasts to (time, lat, lon). Of a vector, a missing north part is zero."""
    coords = {
        "time": pd.to_datetime(pd.date_range(START, periods=4) if time is None else time),
        "lat": np.arange(-3, 3.01, 0.25) if lat is None else np.asarray(lat, float),
        "lon": np.arange(-3, 3.01, 0.25) if lon is None else np.asarray(lon, float),
    }
    values = {f"{name[:-2]}_v": 0 * np.asarray(v) for name, v in values.items() if name.endswith("_u")} | values
    shape = [len(axis) for axis in coords.values()]
    variables = {name: (list(coords), np.broadcast_to(v, shape).astype(np.float32)) for name, v in values.items()}
    return xr.Dataset(variables, coords, attrs)


def eddies(seed=0, west=10.0, south=30.0, size=48, days=6, speed=0.3, spacing=1 / 12):
    """Smooth random currents, SSH and SST."""
    rng = np.random.default_rng(seed)
    noise = gaussian_filter(rng.standard_normal((4, days, size, size)), (0, 1.5, 4, 4), mode="wrap")
    u, v, ssh, sst = noise / noise.std()
    axis = spacing * np.arange(size)
    time = pd.date_range(START, periods=days)
    return fields(west + axis, south + axis, time, ssc_u=speed * u, ssc_v=speed * v, ssh=0.05 * ssh, sst=15 + sst)


def tensor_field(values, times=(0.0,), origin=(0.0, 0.0), spacing=(1.0, 1.0)):
    """`values` is (time, channel, lat, lon)."""
    values = torch.as_tensor(values)[None]
    grid = Grid(torch.tensor(origin, dtype=torch.float64).view(1, 2, 1), spacing, tuple(values.shape[:2:-1]))
    return Field(values, tuple(times), grid)


def pairs(lon, lat):
    return torch.tensor(np.array([[np.atleast_1d(lon), np.atleast_1d(lat)]]), dtype=torch.float64)


def metres_apart(a, b):
    """Between two results, on (trajectory, obs)."""
    return 1e3 * distance_km(*(torch.tensor(np.stack([each.lon, each.lat], axis=-1)) for each in (a, b))).numpy()
