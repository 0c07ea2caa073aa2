"""What every output is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from driftnet.data.lattice import Box, Lattice
from driftnet.data.source import Source
from driftnet.dynamics.sphere import mean_longitude, wrap
from driftnet.forecast.areas import Area

MOST_DRAWN_TRACKS = 2000
RECORDED = ("source", "model", "fields", "warnings")


@dataclass(frozen=True)
class Forecast:
    result: xr.Dataset
    areas: Sequence[Area]
    mask: Source
    """The field whose NaNs are the coast."""

    @property
    def record(self) -> dict[str, str]:
        """The version, model and fields behind it."""
        return {key: self.result.attrs[key] for key in RECORDED if key in self.result.attrs}

    @cached_property
    def meridian(self) -> float:
        return mean_longitude(self.result.lon[:, 0].to_numpy())

    @cached_property
    def drawn(self) -> xr.Dataset:
        """An even selection of the tracks that a map can show, with longitudes that do not jump."""
        some = self.result.isel(trajectory=slice(None, None, -(-self.result.sizes["trajectory"] // MOST_DRAWN_TRACKS)))
        return some.assign(lon=some.lon.copy(data=np.unwrap(wrap(some.lon.to_numpy(), self.meridian), period=360)))

    @cached_property
    def view(self) -> Box:
        """The tracks with room around them, about as wide as high."""
        box = Box.around(self.drawn.lon.to_numpy(), self.drawn.lat.to_numpy())
        narrowing = max(np.cos(np.deg2rad((box.south + box.north) / 2)), 0.05)
        width, height = (box.east - box.west) * narrowing, box.north - box.south
        side = max(width, height, 3 * self.mask.lattice.lat.spacing)
        room = [0.25 * side + max(0.7 * side - each, 0) / 2 for each in (width, height)]
        return box.widened(room[0] / narrowing, room[1]).within(Box(-np.inf, np.inf, -90, 90))

    def coast(self) -> tuple[Lattice, np.ndarray]:
        """The nodes in view, and which of them are land."""
        lattice, start = (
            self.mask.lattice.near(self.meridian).piece(self.view, halo=1),
            self.result.time.to_numpy()[0, 0],
        )
        return lattice, self.mask.land(lattice, start, start)
