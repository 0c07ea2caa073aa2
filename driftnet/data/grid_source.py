"""A source on axes of longitude and latitude, served from an even lattice."""

from itertools import pairwise

import numpy as np
import xarray as xr

from driftnet.data.lattice import Axis, Box, Lattice
from driftnet.data.loads import GridLoad, Window
from driftnet.data.regrid import Brackets, nearest, regrid
from driftnet.data.source import Blend, Source
from driftnet.errors import InputError

# An even axis stands for an uneven one if it has this many nodes to the finest cell, so that no wall or strait is lost.
MIN_NODES_PER_CELL = 1.5


class GridSource(Source):
    def __init__(self, fields: xr.Dataset, quantity: str, product: str = "") -> None:
        super().__init__(fields, quantity, product)
        self.in_domain = fields.coords.get("in_domain")
        self.lon, self.lat = fields.lon.values, fields.lat.values
        if min(len(self.lon), len(self.lat)) < 2:
            raise InputError(f"{self.label} has a single longitude or latitude. Give a larger box.")
        self.lattice = Lattice(Axis.through(self.lon, may_wrap=True), Axis.through(self.lat))

    @property
    def is_even(self) -> bool:
        """Whether its lattice is its own nodes."""
        return self.lattice.size == (len(self.lon), len(self.lat))

    @property
    def is_stretched(self) -> bool:
        """Whether its lattice would lose some of its cells."""
        axes = (self.lon, self.lattice.lon), (self.lat, self.lattice.lat)
        return any(
            even.size > len(own) + 1 and MIN_NODES_PER_CELL * even.spacing > np.diff(own).min() for own, even in axes
        )

    def cell_m(self, lat: float) -> float:
        east, north = self.lattice.cell_m(lat)
        return max(east * self.lattice.lon.size / len(self.lon), north * self.lattice.lat.size / len(self.lat))

    def nodes_within(self, box: Box, halo: int) -> float:
        return self.lattice.near(box.centre).subgrid(box, halo).count

    def load(self, window: Window) -> GridLoad:
        lattice = window.subgrid(self.lattice)
        knots = self.clock.around(*window.span)
        return GridLoad(self.read(lattice, self.clock.frames[knots]), lattice, self.clock, knots, window)

    def read(self, lattice: Lattice, frames: np.ndarray, blend: Blend | None = None) -> np.ndarray:
        block, rows, columns = self._block(lattice, frames)
        return regrid(blend(block) if blend else block, rows, columns)

    def missing(self, lattice: Lattice, frame: int) -> np.ndarray:
        """Where its nearest node is NaN."""
        block, rows, columns = self._block(lattice, np.array([frame]))
        return nearest(np.isnan(block[0]).any(axis=0), rows, columns)

    def off_grid(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Whether points lie at or beyond the rim of a model's own grid, which regridding leaves NaN like land."""
        if self.in_domain is None or not len(lon):
            return np.zeros(len(lon), bool)
        subgrid = self.lattice.near(lon[0]).subgrid(Box.around(lon, lat), halo=1)
        row = self.lattice.lat.nearest(subgrid.lat.nodes)
        column = self.lattice.near(lon[0]).lon.nearest(subgrid.lon.nodes)
        inside = self.in_domain.isel(lat=row, lon=column).values
        nudges = 1e-3 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * subgrid.spacing
        return ~np.all([inside[subgrid.nearest(lon + east, lat + north)] for east, north in nudges], axis=0)

    def _block(self, lattice: Lattice, frames: np.ndarray) -> tuple[np.ndarray, Brackets, Brackets]:
        rows = Brackets.of(self.lat, lattice.lat.nodes)
        columns = Brackets.of(self.lon, lattice.near(self.lattice.centre).lon.nodes, self.lattice.lon.periodic)
        (lat,) = rows.runs()
        lons = columns.runs()
        time = slice(frames[0], frames[-1] + 1)
        edges = np.cumsum([0, *(lon.stop - lon.start for lon in lons)])
        dtype = np.result_type(*self.data.dtypes.values())
        block = np.empty((time.stop - time.start, len(self.data), lat.stop - lat.start, edges[-1]), dtype)
        for lon, (left, right) in zip(lons, pairwise(edges), strict=True):
            for channel, part in enumerate(self.data.isel(time=time, lat=lat, lon=lon).compute().values()):
                block[:, channel, :, left:right] = part.values
        if len(frames) != len(block):
            block = block[frames - frames[0]]
        return block, rows.among([lat]), columns.among(lons)
