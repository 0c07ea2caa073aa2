"""The land around a run. A result carries it, so that its regions and maps need no fields."""

import base64
import json
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

from driftnet.data.lattice import Axis, Box, Lattice
from driftnet.dynamics.sphere import wrap
from driftnet.forecast.forcing import Forcing

if TYPE_CHECKING:
    from shapely import Geometry

ATTRIBUTE = "land_mask"
# Tracks that lie so far apart that one patch would have more nodes than this get several.
PATCH_NODES = 16e6
MIN_MARGIN_NODES = 24
EVERYWHERE = Box(-720.0, 720.0, -90.0, 90.0)


class Surface(IntEnum):
    SEA = 0
    LAND = 1
    OFF_GRID = 2
    """Beyond the fields, or the rim of a regridded model."""


class Patch(NamedTuple):
    lattice: Lattice
    surface: np.ndarray
    """On (lat, lon)."""


@dataclass(frozen=True)
class LandMask:
    """What no patch covers counts as sea."""

    domain: Box = EVERYWHERE
    patches: tuple[Patch, ...] = ()

    @classmethod
    def around(
        cls, forcing: Forcing, lon: np.ndarray, lat: np.ndarray, start: np.datetime64, end: np.datetime64
    ) -> "LandMask":
        """For places on (track, obs), with as much room on each side as they take up if a patch can hold that."""
        mask, sides = forcing.mask, np.stack([lon.min(axis=1), lon.max(axis=1), lat.min(axis=1), lat.max(axis=1)])

        def nodes(rows: np.ndarray) -> Lattice:
            box = Box.around(sides[:2, rows], sides[2:, rows])
            narrowing = max(np.cos(np.deg2rad((box.south + box.north) / 2)), 0.05)
            side = max((box.east - box.west) * narrowing, box.north - box.south)
            roomy = box.widened(min(side / narrowing, max(180 - (box.east - box.west) / 2, 0)), side)
            pieces = (mask.lattice.near(box.centre).piece(each, halo=MIN_MARGIN_NODES) for each in (roomy, box))
            return min(pieces, key=lambda piece: max(piece.count, PATCH_NODES))

        def groups(rows: np.ndarray) -> Iterator[np.ndarray]:
            widest = sides[np.ptp(sides[:, rows], axis=1).argmax(), rows]
            low = widest < (widest.min() + widest.max()) / 2
            if nodes(rows).count <= PATCH_NODES:
                yield rows
            elif low.any():
                yield from groups(rows[low])
                yield from groups(rows[~low])

        patches = []
        for group in groups(np.arange(len(lon))):
            lattice = nodes(group)
            surface = mask.land(lattice, start, end).astype(np.uint8)
            if mask.in_domain is not None:
                row, column = surface.nonzero()
                surface[row, column] += mask.off_grid(lattice.lon.nodes[column], lattice.lat.nodes[row])
            if surface.any():
                patches.append(Patch(lattice, surface))
        return cls(forcing.domain.within(EVERYWHERE), tuple(patches))

    @classmethod
    def of(cls, result: xr.Dataset) -> "LandMask":
        """Results of earlier versions carry none."""
        if ATTRIBUTE not in result.attrs:
            return cls()
        stored, patches = json.loads(result.attrs[ATTRIBUTE]), []
        for lon, lat, packed in stored["patches"]:
            surface = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
            patches.append(Patch(Lattice(Axis(*lon), Axis(*lat)), surface.reshape(lat[2], lon[2])))
        return cls(Box(*stored["domain"]), tuple(patches))

    def as_attribute(self) -> dict[str, str]:
        """As text. Variables on a grid would multiply the rows of `to_dataframe`, and mislead readers of tracks."""
        patches = [
            [*astuple(lattice), base64.b64encode(zlib.compress(surface.tobytes())).decode()]
            for lattice, surface in self.patches
        ]
        return {ATTRIBUTE: json.dumps({"domain": self.domain, "patches": patches})}

    def surface(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """That of the nearest node; `OFF_GRID` beyond the fields."""
        inside = self.domain.holds(wrap(lon, self.domain.centre), lat)
        found = np.where(inside, Surface.SEA, Surface.OFF_GRID)
        for lattice, surface in self._turns():
            here = inside & lattice.box.holds(lon, lat)
            found[here] = surface[lattice.nearest(lon[here], lat[here])]
        return found

    def land(self, box: Box) -> "Geometry":
        return self._cells(box, Surface.LAND)

    def covered(self, box: Box) -> "Geometry":
        """The part of `box` in which the fields hold, be it land or sea."""
        import shapely

        turn = 360 * round((box.centre - self.domain.centre) / 360)
        west, east, south, north = box.within(Box(self.domain.west + turn, self.domain.east + turn, *self.domain[2:]))
        inside = shapely.box(west, south, east, north) if west < east and south < north else shapely.Polygon()
        return inside - self._cells(box, Surface.OFF_GRID)

    def sea(self, box: Box) -> "Geometry":
        return self.covered(box) - self.land(box)

    def _turns(self) -> Iterator[Patch]:
        for lattice, surface in self.patches:
            for turn in (-360, 0, 360):
                yield Patch(lattice.near(lattice.centre + turn), surface)

    def _cells(self, box: Box, kind: Surface) -> "Geometry":
        """The cells of that kind that touch `box`, as polygons."""
        import shapely

        strips = [np.empty(0, object)]
        for lattice, surface in self._turns():
            x, columns = _borders(lattice.lon, box.west, box.east)
            y, rows = _borders(lattice.lat, box.south, box.north)
            row, column = np.diff(surface[rows, columns] == kind, axis=1, prepend=False, append=False).nonzero()
            strips.append(shapely.box(x[column[::2]], y[row[::2]], x[column[1::2]], y[row[::2] + 1]))
        return shapely.union_all(np.concatenate(strips))


def _borders(axis: Axis, low: float, high: float) -> tuple[np.ndarray, slice]:
    """Those of the cells that touch low..high, and which cells these are."""
    borders = axis.first + axis.spacing * (np.arange(axis.size + 1) - 0.5)
    first, last = max(int(np.searchsorted(borders, low)) - 1, 0), int(np.searchsorted(borders, high))
    return borders[first : last + 1], slice(first, last)
