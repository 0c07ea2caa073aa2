"""Where and when particles start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from driftnet.data.lattice import Box
from driftnet.data.times import as_times
from driftnet.dynamics.sphere import METRES_PER_DEGREE, mean_longitude, wrap
from driftnet.errors import InputError
from driftnet.forecast.follower import widen
from driftnet.forecast.forcing import Forcing

MOST_DRAWS = 50


def checked_starts(lon: ArrayLike, lat: ArrayLike, time: Any, ids: Sequence[Any] | None) -> pd.DataFrame:
    times = as_times(time, "time")
    try:
        lon, lat, times = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float), times)
    except (ValueError, TypeError) as error:
        raise InputError(f"lon, lat and time must each be one value, or one per particle: {error}") from error
    if lon.ndim != 1 or not lon.size:
        raise InputError(f"The starts have shape {lon.shape}. Give one flat list with at least one start.")
    for bad in np.flatnonzero(~((np.abs(lon) <= 360) & (np.abs(lat) <= 90)))[:1]:
        raise InputError(f"Start {bad} (lon {lon[bad]}, lat {lat[bad]}) is no place. Give degrees, lon first.")
    names = pd.Series(np.arange(len(lon)) if ids is None else np.atleast_1d(np.asarray(ids))).astype(str)
    if len(names) != len(lon) or (ids is not None and not names.is_unique):
        raise InputError(f"ids has {names.nunique()} different names for {len(lon)} starts. Give one each.")
    return pd.DataFrame({"id": names, "lon": lon, "lat": lat, "time": times})


def scattered(particles: pd.DataFrame, radius_km: float, forcing: Forcing, seed: int) -> pd.DataFrame:
    """Starts moved by a normal error of `radius_km` along each axis, and drawn again while they fall on land."""
    centre = mean_longitude(particles.lon.to_numpy()) if forcing.centre is None else forcing.centre
    given = np.column_stack([wrap(particles.lon.to_numpy(), centre), particles.lat])
    lattice = forcing.mask.lattice.near(centre).piece(widen(Box.around(*given.T), 8e3 * radius_km))
    first = particles.time.to_numpy().min()
    land, rng = forcing.mask.land(lattice, first, first), np.random.default_rng(seed)
    degrees = 1e3 * radius_km / METRES_PER_DEGREE / np.cos(np.deg2rad(given[:, 1:] * [1, 0]))
    places, ashore = given.copy(), np.arange(len(given))
    for _ in range(MOST_DRAWS):
        drawn = given[ashore] + degrees[ashore] * rng.standard_normal((len(ashore), 2))
        at_sea = ~land[lattice.nearest(*drawn.T)]
        places[ashore[at_sea]], ashore = drawn[at_sea], ashore[~at_sea]
    return particles.assign(lon=places[:, 0], lat=places[:, 1].clip(-90, 90))
