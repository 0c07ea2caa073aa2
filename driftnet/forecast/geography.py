"""Where land is for a run: where the fields' mask says, or where a real shoreline refines that."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from driftnet.data.lattice import Box, Lattice
from driftnet.data.source import Source
from driftnet.data.tensors import to_coast, to_grid
from driftnet.dynamics.coast import Coast
from driftnet.dynamics.field import Field, Inshore
from driftnet.dynamics.inshore import dilated
from driftnet.dynamics.sphere import METRES_PER_DEGREE

if TYPE_CHECKING:
    from driftnet.data.shoreline import Shoreline

Span = tuple[np.datetime64, np.datetime64]

# The mask's land gives way to the shoreline within this many cells of both the shore and the fields' water.
REACH_CELLS = 3
MAX_LAYERS = 16
# Fields with smaller cells (m) know the shore better than the world's coastline does.
FINEST_CELL_M = 150.0
# Whether fields have the real geography is judged on this many nodes a side, around the starts.
JUDGED_NODES = 192


class Flooded(NamedTuple):
    """The nodes of a piece of the mask that are dry in only some frames of a load. A bank that floods is no land."""

    lattice: Lattice
    nodes: np.ndarray


@dataclass(frozen=True)
class Geography:
    """The fields' mask alone."""

    mask: Source
    name: str = "the fields' mask"

    @property
    def shoreline(self) -> "Shoreline | None":
        return None

    def halo(self, lattice: Lattice) -> int:
        """The further nodes around a piece of that lattice that bear on the land and the values in it."""
        return 0

    def land(self, lattice: Lattice, span: Span, flooded: Flooded | None = None) -> tuple[np.ndarray, np.ndarray]:
        """On a piece of the mask's lattice: its land, and the part of that which stops particles."""
        land = self.mask.land(lattice, *span)
        if flooded is not None:
            rows, columns = flooded.lattice.nearest(lattice.lon.nodes, lattice.lat.nodes)
            land &= ~flooded.nodes[np.ix_(rows, columns)]
        return land, land

    def coast(
        self, box: Box, domain: Box, span: Span, meridian: float, device: torch.device, flooded: Flooded | None
    ) -> Coast:
        """For particles within `box`, whose longitudes count from `meridian`."""
        lattice = self.mask.lattice.near(box.centre).piece(box, halo=1 + self.halo(self.mask.lattice))
        return to_coast(self.land(lattice, span, flooded)[1], to_grid([lattice], meridian), domain, meridian, device)

    def to_the_shore(self, field: Field, lattice: Lattice) -> Field:
        """The field, marked so that it has values wherever particles can go."""
        return field


@dataclass(frozen=True, kw_only=True)
class RealGeography(Geography):
    real: "Shoreline"

    @property
    def shoreline(self) -> "Shoreline":
        return self.real

    def halo(self, lattice: Lattice) -> int:
        cells = REACH_CELLS * max(np.divide(self.mask.lattice.spacing, lattice.spacing))
        # Products differ by a node in where their water ends.
        return min(math.ceil(cells - 1e-6) + 1, MAX_LAYERS)

    def land(self, lattice: Lattice, span: Span, flooded: Flooded | None = None) -> tuple[np.ndarray, np.ndarray]:
        land = super().land(lattice, span, flooded)[0]
        if not land.any():
            return land, land
        shore = torch.from_numpy(self.real.on_lattice(lattice).shore)
        # The same layers as those through which values are carried.
        near, water = dilated(shore, REACH_CELLS), torch.from_numpy(~land)
        for _ in range(REACH_CELLS):
            water |= near & dilated(water, 1)
        row, column = (land & water.numpy()).nonzero()
        stops = land.copy()
        stops[row, column] = self.mask.off_grid(lattice.lon.nodes[column], lattice.lat.nodes[row])
        return land, stops

    def coast(
        self, box: Box, domain: Box, span: Span, meridian: float, device: torch.device, flooded: Flooded | None
    ) -> Coast:
        from driftnet.forecast.real_coast import RealCoast

        mask, sieve = super().coast(box, domain, span, meridian, device, flooded), self.real.sieve(box)
        if not (sieve.land.any() or sieve.shore.any()):
            return mask
        return RealCoast(mask, self.real, sieve, domain, meridian, device)

    def to_the_shore(self, field: Field, lattice: Lattice) -> Field:
        shore, layers = self.real.on_lattice(lattice).shore, self.halo(lattice)
        return (
            replace(field, inshore=Inshore(dilated(torch.from_numpy(shore), layers), layers)) if shore.any() else field
        )


def geography_for(coast: Any, mask: Source, lon: float, lat: float, time: np.datetime64) -> Geography:
    """What `coast` of `simulate` asks for, for a run from about that place and time."""
    if isinstance(coast, str) and coast == "grid":
        return Geography(mask)
    from driftnet.data.shoreline import Shoreline, world_shoreline

    if coast is not None:
        shoreline = Shoreline.open(coast)
        return RealGeography(mask, f"the shoreline of {shoreline.name}", real=shoreline)
    east, north = mask.lattice.spacing
    if METRES_PER_DEGREE * max(east * math.cos(math.radians(lat)), north) < FINEST_CELL_M:
        return Geography(mask, "the fields' mask, which is finer than the world's shoreline")
    if mask.from_twin or not _is_real(mask, world_shoreline(), Box(lon, lon, lat, lat), time):
        return Geography(mask, "the fields' mask, as the fields do not have the real geography")
    return RealGeography(mask, f"the shoreline of {world_shoreline().name}", real=world_shoreline())


def _is_real(mask: Source, shoreline: "Shoreline", around: Box, time: np.datetime64) -> bool:
    """An idealised sea, or a lake that the shoreline lacks, has water well inland.

    A real model may have some there too, in rivers and lagoons, but it has more land there and more water at sea.
    For a start on such water, the shoreline is the one that is wrong.
    """
    size = min(JUDGED_NODES, mask.lattice.lon.size), JUDGED_NODES
    lattice = mask.lattice.near(around.centre).piece(around, size=size)
    real_land = shoreline.on_lattice(lattice).land
    inland = ~dilated(torch.from_numpy(~real_land), 1).numpy()
    if not inland.any():
        return True
    water = ~mask.land(lattice, time, time)
    (row,), (column,) = lattice.nearest(np.array([around.west]), np.array([around.south]))
    if (water & inland)[row, column]:
        return False
    return bool((water & inland).sum() <= min(inland.sum(), water.sum()) / 2)
