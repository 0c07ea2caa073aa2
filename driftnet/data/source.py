"""One quantity of one product, read piece by piece onto any lattice and clock."""

import re
from collections.abc import Iterable

import numpy as np
import xarray as xr

from driftnet.data.clock import Clock
from driftnet.data.lattice import Axis, Box, Lattice
from driftnet.data.regrid import Brackets, nearest, regrid
from driftnet.data.times import spell
from driftnet.errors import InputError
from driftnet.io.fields.names import VECTORS

SCALARS = ("ssh", "sst")
# The first of these that is at hand says where land is.
MASK_ORDER = ("ssc", "geo", "ssh", "sst")
# The names under which the twin ocean and its stand-in products are prepared.
_TWIN = re.compile(r"\b(twin|synthetic-\w+)-[0-9a-f]{12}\b")


def variables_of(quantity: str) -> list[str]:
    return [quantity] if quantity in SCALARS else [f"{quantity}_u", f"{quantity}_v"]


def quantities_in(fields: xr.Dataset) -> list[str]:
    return [q for q in VECTORS + SCALARS if set(variables_of(q)) <= set(fields.data_vars)]


def as_variables(quantity: str, values: np.ndarray) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """Dataset variables from an array on (time, channel, lat, lon)."""
    return {name: (("time", "lat", "lon"), values[:, i]) for i, name in enumerate(variables_of(quantity))}


class Source:
    def __init__(self, fields: xr.Dataset, quantity: str, product: str = "") -> None:
        self.quantity, self.product = quantity, product
        self.data = fields[variables_of(quantity)].reset_coords(drop=True)
        self.companions = quantities_in(fields)
        """The quantities that came with it."""
        self.includes = fields[variables_of(quantity)[0]].attrs.get("includes", "").split()
        """Those of wind and Stokes drift that a current already holds."""
        self.unrecognised = str(fields.attrs.get("unrecognised_velocities", ""))
        self.remarks = str(fields.attrs.get("remarks", ""))
        self.in_domain = fields.coords.get("in_domain")
        level = re.fullmatch(r"([\d.]+) m", fields[variables_of(quantity)[0]].attrs.get("depth", ""))
        self.depth_m = float(level[1]) if level else None
        self.label = f"{quantity} in {fields.attrs.get('source', product or 'the fields')}"
        self.lon, self.lat = fields.lon.values, fields.lat.values
        if min(len(self.lon), len(self.lat)) < 2:
            raise InputError(f"{self.label} has a single longitude or latitude. Give a larger box.")
        self.lattice = Lattice(Axis.through(self.lon, may_wrap=True), Axis.through(self.lat))
        self.clock = Clock(fields.time.values, fields.attrs.get("mean_window_s", 0.0))

    @property
    def name(self) -> str:
        return f"{self.product}.{self.quantity}" if self.product else self.quantity

    @property
    def from_twin(self) -> bool:
        return _TWIN.search(self.label) is not None

    def require_no_other_current(self) -> None:
        """For a source that is to stand in for a current."""
        if self.unrecognised:
            raise InputError(
                f"The run would use the geostrophy of {self.label}, but those files also hold velocities that were not "
                f"recognised: {self.unrecognised}. Name the current, as in variables={{'ssc_u': ..., 'ssc_v': ...}} "
                "(--variable ssc_u=NAME), or pass variables={'ssc': None} (--variable ssc=none) to do without."
            )

    def require(self, start: np.ndarray, end: np.ndarray) -> None:
        """Refuse runs that the clock does not cover."""
        for run in np.flatnonzero(~self.clock.covers(start, end))[:1]:
            raise self.refusal(self.clock.lack(start[run], end[run]), start[run], end[run])

    def refusal(self, lack: str, start: np.datetime64, end: np.datetime64) -> InputError:
        return InputError(
            f"{self.label} {lack}, but a run needs it from {spell(start)} to {spell(end)}. "
            "Add the missing data, or change the time or the duration."
        )

    def read(self, lattice: Lattice, frames: np.ndarray) -> np.ndarray:
        """Frames by index, on (time, channel, lat, lon). Only what the lattice needs is read."""
        return regrid(*self._block(lattice, frames))

    def land(self, lattice: Lattice, start: np.datetime64, end: np.datetime64) -> np.ndarray:
        """Whether the nearest node is NaN at both ends of a span and of the record, on (lat, lon).

        NaNs that come and go are missing data, not land.
        """
        frames = {0, *self.clock.frames[self.clock.around(start, end)][[0, -1]], len(self.clock.stamps) - 1}
        land = np.ones(lattice.size[::-1], bool)
        for frame in sorted(frames):
            if land.any():
                land &= np.isnan(nearest(*self._block(lattice, np.array([frame])))[0]).any(axis=0)
        return land

    def off_grid(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Whether points lie at or beyond the rim of a model's own grid, which regridding leaves NaN like land."""
        if self.in_domain is None or not len(lon):
            return np.zeros(len(lon), bool)
        piece = self.lattice.near(lon[0]).piece(Box.around(lon, lat), halo=1)
        row, column = (
            self.lattice.lat.nearest(piece.lat.nodes),
            self.lattice.near(lon[0]).lon.nearest(piece.lon.nodes),
        )
        inside = self.in_domain.isel(lat=row, lon=column).values
        nudges = 1e-3 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * piece.spacing
        return ~np.all([inside[piece.nearest(lon + east, lat + north)] for east, north in nudges], axis=0)

    def read_at(self, lattice: Lattice, times: np.ndarray, window: np.timedelta64) -> np.ndarray:
        """Frames at other `times`, which are `window` apart; NaN where there is no data."""
        knots, weights = self.clock.weights(times, window)
        block, rows, columns = self._block(lattice, self.clock.frames[knots])
        frames = np.full((len(times), *block.shape[1:]), np.nan, block.dtype)
        for frame, weight in zip(frames, weights.astype(block.dtype), strict=True):
            if weight.any():
                frame[:] = np.tensordot(weight[weight > 0], block[weight > 0], axes=1)
        return regrid(frames, rows, columns)

    def is_empty(self, frame: int) -> bool:
        """Whether a variable is NaN at every node of a frame."""
        return any(np.isnan(variable[frame].values).all() for variable in self.data.values())

    def _block(self, lattice: Lattice, frames: np.ndarray) -> tuple[np.ndarray, Brackets, Brackets]:
        rows = Brackets.of(self.lat, lattice.lat.nodes)
        columns = Brackets.of(self.lon, lattice.near(self.lattice.centre).lon.nodes, self.lattice.lon.periodic)
        (lat,), lons, time = rows.runs(), columns.runs(), slice(frames[0], frames[-1] + 1)
        parts = [self.data.isel(time=time, lat=lat, lon=lon).compute().values() for lon in lons]
        block = np.concatenate([np.stack([v.values for v in part], axis=1) for part in parts], axis=-1)
        if len(frames) != len(block):
            block = block[frames - frames[0]]
        return block, rows.among([lat]), columns.among(lons)


def mask_source(sources: Iterable[Source]) -> Source | None:
    """The one source whose NaNs are land: the first current, else SSH, else SST."""
    marine = [source for source in sources if source.quantity in MASK_ORDER]
    return min(marine, key=lambda source: MASK_ORDER.index(source.quantity), default=None)
