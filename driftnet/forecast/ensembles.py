"""A result as ensembles: the members of each release, and what has become of them at any time.

Members are found by their ids, so a result may have been filtered, reordered, joined or cut short.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from driftnet.data.times import SECOND
from driftnet.dynamics.coast import Status
from driftnet.dynamics.sphere import wrap
from driftnet.errors import InputError

BEYOND = (Status.LEFT_DOMAIN, Status.NO_DATA)
# When more than this share of the members at sea is beyond the fields, the rest say too little of where to look.
MAX_BEYOND = 0.4


class Fate(IntEnum):
    AFLOAT = 0
    ASHORE = 1
    BEYOND = 2
    """Out of the fields or in a hole of theirs, and so at a place unknown."""
    UNRELEASED = 3


_FATE_OF_STATUS = np.array([Fate.AFLOAT, Fate.ASHORE, Fate.BEYOND, Fate.BEYOND], np.int8)


class Shares(NamedTuple):
    """Of all the members, by `Fate`."""

    afloat: float
    ashore: float
    beyond: float
    unreleased: float

    @classmethod
    def of(cls, fate: np.ndarray) -> "Shares":
        return cls(*(np.bincount(fate, minlength=len(Fate)) / len(fate)).tolist())

    @property
    def mostly_lost(self) -> bool:
        return self.beyond > MAX_BEYOND * (self.afloat + self.beyond)


class Snapshot(NamedTuple):
    places: np.ndarray
    """(member, 2), with longitudes within half a turn of the first member's."""
    fate: np.ndarray

    @property
    def shares(self) -> Shares:
        return Shares.of(self.fate)

    @property
    def afloat(self) -> np.ndarray:
        return self.places[self.fate == Fate.AFLOAT]


@dataclass(frozen=True)
class Ensemble:
    id: str
    direction: int
    """1 forward in time, and -1 backward."""
    time: np.ndarray
    """(obs,), in the order of the run."""
    lon: np.ndarray
    lat: np.ndarray
    status: np.ndarray
    stop_time: np.ndarray
    release_time: np.ndarray | None
    amount: np.ndarray | None

    def seconds(self, time: np.ndarray | np.datetime64) -> np.ndarray:
        """From the first record, in the direction of the run."""
        return self.direction * ((time - self.time[0]) / SECOND)

    def at(self, time: np.datetime64) -> Snapshot:
        """Between two records, members move in straight lines."""
        now, records = self.seconds(time), self.seconds(self.time)
        stops = np.nan_to_num(self.seconds(self.stop_time), nan=np.inf)
        sets_off = np.full(len(stops), -np.inf) if self.release_time is None else self.seconds(self.release_time)
        after = int(np.searchsorted(records, now))
        places = np.column_stack([self.lon[:, after], self.lat[:, after]])
        if records[after] != now:
            opens, closes = np.maximum(records[after - 1], sets_off), np.minimum(records[after], stops)
            to_come = ((closes - now) / np.maximum(closes - opens, 1e-9)).clip(0, 1)
            places -= to_come[:, None] * wrap(
                places - np.column_stack([self.lon[:, after - 1], self.lat[:, after - 1]])
            )
        places[:, 0] = wrap(places[:, 0], places[0, 0])
        fate = np.where(stops <= now, _FATE_OF_STATUS[self.status], Fate.AFLOAT)
        return Snapshot(places, np.where(now < sets_off, Fate.UNRELEASED, fate))


def ensembles(result: xr.Dataset) -> Iterator[Ensemble]:
    """In the order of their first members. One id at two start times is two releases."""
    require_result(result)
    lon, lat, time = (by_record(result, name) for name in ("lon", "lat", "time"))
    direction = -1 if is_backtrack(result) else 1
    optional = {name: result[name].values.reshape(-1) for name in ("release_time", "amount") if name in result}
    ids, status, stop_time = (result[name].values.reshape(-1) for name in ("id", "status", "stop_time"))
    group = pd.DataFrame({"id": ids, "time": time[:, 0]}).groupby(["id", "time"], sort=False).ngroup().to_numpy()
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    for end, size in zip(sizes.cumsum(), sizes, strict=True):
        rows = order[end - size : end]
        records = np.argsort(direction * time[rows[0]].astype(np.int64))
        own = {name: values[rows] for name, values in optional.items()}
        yield Ensemble(
            id=str(ids[rows[0]]),
            direction=direction,
            time=time[rows[0], records],
            lon=lon[np.ix_(rows, records)],
            lat=lat[np.ix_(rows, records)],
            status=status[rows].astype(np.int8),
            stop_time=stop_time[rows],
            release_time=own.get("release_time"),
            amount=own.get("amount"),
        )


def require_result(result: object) -> None:
    needed = {"lon", "lat", "time", "id", "status", "stop_time"}
    if not (isinstance(result, xr.Dataset) and needed <= set(result.variables)):
        raise InputError("This is no result of driftnet.simulate. Pass one, or its NetCDF file as xarray opens it.")


def by_record(result: xr.Dataset, name: str) -> np.ndarray:
    """On (trajectory, obs), even if a selection has dropped or swapped those."""
    sizes = [result.sizes.get(dimension, 1) for dimension in ("trajectory", "obs")]
    return result[name].transpose("trajectory", "obs", missing_dims="ignore").values.reshape(sizes)


def is_backtrack(result: xr.Dataset) -> bool:
    return "backward" in result and bool(result.backward.values.any())


def gives_probabilities(result: xr.Dataset) -> bool:
    """Whether the members carry an error model, so that a share of them is a chance."""
    return not result.attrs.get("spread", "diffusivity").startswith("diffusivity")


def amount_units(result: xr.Dataset) -> str:
    """Empty for a bare number."""
    units = str(result.amount.attrs.get("units", "1")) if "amount" in result else "1"
    return "" if units == "1" else units
