"""A coastline around any place: on a lattice for quick answers, and as polygons for exact ones."""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
import shapely

from driftnet.data.lattice import Axis, Box, Lattice
from driftnet.io.coastlines import ISLAND_IN_LAKE, LAKE, LAND, Rings, rings_of_land, world_rings
from driftnet.io.shapes import open_shape

WORLD = "GSHHG 2.3.6"
# Polygons come in tiles of a degree, which are cut from blocks of this many, so a continent is cut only once for each.
BLOCK_DEGREES = 8
CACHED_TILES, CACHED_BLOCKS = 8192, 64
# A lattice that only sorts out what is far from the shore has up to this many nodes, no closer than this (degrees).
SIEVE_NODES, SIEVE_SPACING = 1e6, 0.003


class Shoreline:
    """Longitudes may be in any turn of the globe."""

    def __init__(self, name: str, land: shapely.Geometry | None = None) -> None:
        """Without `land`, it is the world's."""
        self.name, self.own_land = name, land
        self.rings = world_rings() if land is None else rings_of_land(land, name)
        self.tile = lru_cache(CACHED_TILES)(self._tile)
        self._block = lru_cache(CACHED_BLOCKS)(self._cut_block)

    @classmethod
    def open(cls, source: Any) -> "Shoreline":
        """A user's polygons of land, in anything that `open_shape` takes."""
        name, land = open_shape(source)
        return cls(name or "the given polygons", land)

    def __reduce__(self) -> tuple[Any, ...]:
        return (world_shoreline, ()) if self.own_land is None else (Shoreline, (self.name, self.own_land))

    def on_lattice(self, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        """On (lat, lon): the nodes that are on land, and those whose cells the shore may pass through."""
        width, height = lattice.size
        origin = np.array([lattice.lon.first, lattice.lat.first])
        start, end = ((ends - origin) / lattice.spacing for ends in self._sides(lattice))

        # A node is on land if an odd number of sides cross its row to the west of it.
        lowest, highest = (np.ceil(y).clip(0, height).astype(int) for y in np.sort([start[:, 1], end[:, 1]], axis=0))
        side, row = _ranges(lowest, highest)
        move = (end - start)[side]
        column = np.ceil(start[side, 0] + (row - start[side, 1]) * move[:, 0] / move[:, 1]).clip(0, width).astype(int)
        crossings = np.bincount(row * (width + 1) + column, minlength=height * (width + 1)).reshape(height, -1)
        land = np.logical_xor.accumulate(crossings[:, :width] % 2 == 1, axis=1)

        # Sides are cut to half a cell, so each piece lies within the cells at the corners of its bounds.
        near = (np.maximum(start, end) > -1).all(axis=1) & (np.minimum(start, end) < [width, height]).all(axis=1)
        start, move = start[near], (end - start)[near]
        pieces = np.ceil(2 * np.abs(move).max(axis=1, initial=0)).astype(int).clip(min=1)
        side, piece = _ranges(np.zeros_like(pieces), pieces)
        ends = [start[side] + move[side] * ((piece + i) / pieces[side])[:, None] for i in (0, 1)]
        cells = [np.round(each + 1).clip(0, [width + 1, height + 1]).astype(int) for each in ends]
        shore = np.zeros((height + 2, width + 2), bool)
        for x, y in product(cells, cells):
            shore[y[:, 1], x[:, 0]] = True
        return land, shore[1:-1, 1:-1]

    def holds(self, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        """Whether places are on land."""
        if not len(lon):
            return np.zeros(0, bool)
        sieve = sieve_over(Box.around(lon, lat), nodes=min(SIEVE_NODES, 100 * len(lon)))
        land, shore = (each[sieve.nearest(lon, lat)] for each in self.on_lattice(sieve))
        places = np.column_stack([lon, lat])
        (near,) = shore.nonzero()
        land[near] = False
        for tile, rows, shift in self.tiles_under(places[near], places[near]):
            land[near[rows]] |= shapely.intersects_xy(tile, *(places[near[rows]] - shift).T)
        return land

    def land(self, box: Box) -> shapely.Geometry:
        """Valid polygons, at least as far as the box goes."""
        tiles = self.tiles_under(np.array([[box.west, box.south]]), np.array([[box.east, box.north]]))
        moved = [shapely.transform(tile, lambda xy, shift=shift: xy + shift) for tile, _, shift in tiles]
        return shapely.union_all(_valid(moved))

    def tiles_under(self, low: np.ndarray, high: np.ndarray) -> Iterator[tuple[Any, np.ndarray, np.ndarray]]:
        """For boxes between (box, 2) corners: each tile's prepared land, the boxes on it, and their shift."""
        first, last = np.floor(low).astype(int), np.floor(high).astype(int)
        across, up = (last - first + 1).T
        box, count = _ranges(np.zeros_like(across), across * up)
        west, south = first[box, 0] + count % across[box], first[box, 1] + count // across[box]
        key = 1000 * west + south
        order = np.argsort(key, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(order) else ():
            turn = 360 * ((int(west[rows[0]]) + 180) // 360)
            if (tile := self.tile(int(west[rows[0]]) - turn, int(south[rows[0]]))) is not None:
                yield tile, box[rows], np.array([turn, 0.0])

    def _turns(self, box: Box) -> Iterator[tuple[Rings, int]]:
        """The rings that overlap a box, and the degrees to add to their longitudes."""
        for turn in range(-720, 721, 360):
            rings = self.rings.overlapping(box.west - turn, box.east - turn, box.south, box.north)
            if len(rings.size):
                yield rings, turn

    def _sides(self, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        """Both ends of the sides that reach the lattice's latitudes, of all the rings that overlap it."""
        box, sides = lattice.box.widened(*lattice.spacing), [np.empty((2, 0, 2))]
        for rings, turn in self._turns(box):
            vertices = rings.joined()
            below, above = vertices[:, 1] < box.south, vertices[:, 1] > box.north
            wanted = ~(below[:-1] & below[1:]) & ~(above[:-1] & above[1:])
            wanted[rings.size.cumsum()[:-1] - 1] = False
            (first,) = wanted.nonzero()
            sides.append(vertices[np.stack([first, first + 1])] + np.array([turn, 0.0]))
        start, end = np.concatenate(sides, axis=1)
        return start, end

    def _cut_block(self, west: int, south: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Polygons, with their levels and bounds. They reach a little past the block."""
        box = Box(west, west + BLOCK_DEGREES, south, south + BLOCK_DEGREES).widened(0.1, 0.1)
        polygons, levels = [np.empty(0, object)], [np.empty(0, int)]
        for rings, turn in self._turns(box):
            owner = np.arange(len(rings.size)).repeat(rings.size)
            whole = shapely.polygons(shapely.linearrings(rings.joined() + np.array([turn, 0.0]), indices=owner))
            polygons.append(shapely.clip_by_rect(whole, box.west, box.south, box.east, box.north))
            levels.append(rings.level)
        joined = np.concatenate(polygons)
        return joined, np.concatenate(levels), shapely.bounds(joined)

    def _tile(self, west: int, south: int) -> shapely.Geometry | None:
        """The land in a square degree, or None if it has none."""
        polygons, level, bounds = self._block(west - west % BLOCK_DEGREES, south - south % BLOCK_DEGREES)
        here = (bounds[:, :2] <= [west + 1, south + 1]).all(axis=1) & (bounds[:, 2:] >= [west, south]).all(axis=1)
        parts, owner = shapely.get_parts(
            shapely.clip_by_rect(polygons[here], west, south, west + 1, south + 1), return_index=True
        )
        parts, level = parts[shapely.area(parts) > 0], level[here][owner][shapely.area(parts) > 0]
        land = shapely.multipolygons(parts[level == LAND]) if len(parts) else shapely.MultiPolygon()
        if (level == LAKE).any():
            outer, lakes, islands = (
                shapely.union_all(_valid(parts[level == each])) for each in (LAND, LAKE, ISLAND_IN_LAKE)
            )
            land = _valid((outer - lakes) | islands)
        shapely.prepare(land)
        return None if land is None or land.is_empty else land


@cache
def world_shoreline() -> Shoreline:
    return Shoreline(WORLD)


def sieve_over(box: Box, nodes: float = SIEVE_NODES) -> Lattice:
    """A lattice on which to tell quickly what is far from the shore."""
    spacing = max(math.sqrt((box.east - box.west) * (box.north - box.south) / nodes), SIEVE_SPACING)
    lon, lat = (Axis(low, spacing, math.ceil((high - low) / spacing) + 2) for low, high in (box[:2], box[2:]))
    return Lattice(lon, lat)


def _valid(polygons: Any) -> Any:
    return shapely.make_valid(polygons, method="structure", keep_collapsed=False)


def _ranges(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number from each `low` up to its `high`, after the index of the range that it is in."""
    counts = high - low
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts - low)[owner]
