"""Where a coastline lies: among the nodes of a lattice, and exactly along any line."""

import math
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely

from driftnet.data.land_tiles import LandTiles
from driftnet.data.lattice import Axis, Box, Lattice
from driftnet.io.coastlines import TURNS, rings_of_land, world_rings
from driftnet.io.shapes import open_shape

WORLD = "GSHHG 2.3.6"
# Rings are searched in arcs of up to this many sides.
ARC_SIDES = 16
LINES_AT_ONCE = 20_000
# The search tree takes in this many degrees around what is asked of it, so that it lasts a while.
TREE_MARGIN = 2.0
# A sieve has up to this many nodes, no closer than this (degrees).
SIEVE_NODES, SIEVE_SPACING = 1e6, 0.003


class Sieve(NamedTuple):
    """A lattice that tells quickly what is far from the shore."""

    lattice: Lattice
    land: np.ndarray
    """Whether a node is on land."""
    shore: np.ndarray
    """Whether the shore may pass through a node's cell."""


class Shoreline:
    """Places are (place, 2) in degrees, in any turn of the globe."""

    def __init__(self, name: str, land: shapely.Geometry | None = None) -> None:
        """Without `land`, it is the world's."""
        self.name, self.own_land = name, land
        self.rings = world_rings() if land is None else rings_of_land(land, name)
        self.tiles = LandTiles(self.rings)
        self._trees: tuple[Box, list[tuple[shapely.STRtree, np.ndarray, np.ndarray, int]]] | None = None

    @classmethod
    def open(cls, source: Any) -> "Shoreline":
        """A user's polygons of land, in anything that `open_shape` takes."""
        name, land = open_shape(source)
        return cls(name or "the given polygons", land)

    def __reduce__(self) -> tuple[Any, ...]:
        return (world_shoreline, ()) if self.own_land is None else (Shoreline, (self.name, self.own_land))

    def on_lattice(self, lattice: Lattice) -> Sieve:
        width, height = lattice.size
        start, end = self._sides_in_cells(lattice)

        # A node is on land if an odd number of sides cross its row to the west of it.
        rows = np.ceil([start[:, 1], end[:, 1]]).clip(0, height).astype(int)
        side, row = _ranges(rows.min(axis=0), rows.max(axis=0))
        move = end[side] - start[side]
        column = np.ceil(start[side, 0] + (row - start[side, 1]) * move[:, 0] / move[:, 1]).clip(0, width).astype(int)
        crossings = np.bincount(row * (width + 1) + column, minlength=height * (width + 1)).reshape(height, -1)
        land = np.logical_xor.accumulate(crossings[:, :width] % 2 == 1, axis=1)

        # Sides are cut to under a cell, so each piece lies within the cells at the corners of its bounds.
        near = (np.maximum(start, end) > -1).all(axis=1) & (np.minimum(start, end) < [width, height]).all(axis=1)
        start, move = start[near], end[near] - start[near]
        pieces = np.abs(move).max(axis=1, initial=0).astype(int) + 1
        side, piece = _ranges(np.zeros_like(pieces), pieces)
        ends = (start[side] + move[side] * ((piece + i) / pieces[side])[:, None] for i in (0, 1))
        cells = [np.round(each + 1).clip(0, [width + 1, height + 1]).astype(int) for each in ends]
        shore = np.zeros((height + 2, width + 2), bool)
        for x, y in product(cells, cells):
            shore[y[:, 1], x[:, 0]] = True
        return Sieve(lattice, land, shore[1:-1, 1:-1])

    def sieve(self, box: Box, nodes: float = SIEVE_NODES) -> Sieve:
        spacing = max(math.sqrt((box.east - box.west) * (box.north - box.south) / nodes), SIEVE_SPACING)
        # An odd shift keeps the nodes off the sides of polygons that are drawn in round numbers.
        lon, lat = (
            Axis(low - spacing * shift, spacing, math.ceil((high - low) / spacing) + 2)
            for (low, high), shift in [(box[:2], 1 / math.pi), (box[2:], 1 / math.e)]
        )
        return self.on_lattice(Lattice(lon, lat))

    def holds(self, places: np.ndarray, sieve: Sieve | None = None) -> np.ndarray:
        """Whether they are on land: as the nearest node of the sieve is, unless the shore lies between."""
        if not len(places):
            return np.zeros(0, bool)
        lattice, land, shore = sieve or self.sieve(Box.around(*places.T), min(SIEVE_NODES, 100 * len(places)))
        row, column = lattice.nearest(*places.T)
        (near,) = shore[row, column].nonzero()
        nodes = np.column_stack([lattice.lon.nodes[column[near]], lattice.lat.nodes[row[near]]])
        crossings = np.bincount(near[self.crossings(nodes, places[near])[0]], minlength=len(places))
        return land[row, column] ^ (crossings % 2 == 1)

    def crossings(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each time that a straight line crosses the shore: the line, and the share of it that comes before."""
        lines, shares = [np.empty(0, int)], [np.empty(0)]
        for line, vertices in self._arcs_near(np.minimum(start, end), np.maximum(start, end)):
            move, vertices = (end[line] - start[line])[:, None], vertices - start[line, None]
            # A vertex on the line counts as to its right, so that two sides which meet there are crossed once.
            left = _cross(move, vertices) > 0
            arc, side = (left[:, :-1] != left[:, 1:]).nonzero()
            first, along = vertices[arc, side], vertices[arc, side + 1] - vertices[arc, side]
            share = _cross(first, along) / _cross(move[arc, 0], along)
            within = (share >= 0) & (share <= 1)
            lines.append(line[arc[within]])
            shares.append(share[within])
        return np.concatenate(lines), np.concatenate(shares)

    def passes_through(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Whether the shore passes through each box, given by its south-west and north-east corners."""
        found = np.zeros(len(low), bool)
        for box, vertices in self._arcs_near(low, high):
            half = (high[box] - low[box])[:, None] / 2
            vertices = vertices - low[box, None] - half
            first, along = vertices[:, :-1], np.diff(vertices, axis=1)
            # They meet unless they lie apart along an axis, or across the side.
            overlap = (np.abs(first + along / 2) <= half + np.abs(along) / 2).all(axis=2)
            across = np.abs(_cross(first, along)) <= (half * np.abs(along[..., ::-1])).sum(axis=2)
            found[box[(overlap & across).any(axis=1)]] = True
        return found

    def _sides_in_cells(self, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        """Both ends of the sides that matter to a lattice, in cells from its first node.

        Those are the sides that leave a quarter of a cell, and one of each ring, which may lie within a quarter.
        """
        origin, (width, height) = np.array([lattice.lon.first, lattice.lat.first]), lattice.size
        sides = [np.empty((2, 0, 2))]
        for rings, turn in self.rings.overlapping(*lattice.box.widened(*lattice.spacing)):
            vertices, corner = rings.joined(), origin - np.array([turn, 0.0])
            wanted = np.zeros(len(vertices) - 1, bool)
            for axis, size in enumerate((width, height)):
                halves = (vertices[:, axis] - corner[axis]) / lattice.spacing[axis] * 2
                halves = np.ceil(halves, out=halves).clip(-3, 2 * size + 3, out=halves)
                wanted |= halves[1:] != halves[:-1]
            ends = rings.size.cumsum()
            wanted[ends - rings.size] = True
            wanted[ends[:-1] - 1] = False
            (first,) = wanted.nonzero()
            sides.append((vertices[np.stack([first, first + 1])] - corner) / lattice.spacing)
        start, end = np.concatenate(sides, axis=1)
        return start, end

    def _arcs_near(self, low: np.ndarray, high: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """In batches: boxes by index, each with the vertices (box, vertex, 2) of an arc whose bounds overlap it."""
        if not len(low):
            return
        for tree, first, last, turn in self._trees_over(Box.around(*np.concatenate([low, high]).T)):
            for batch in range(0, len(low), LINES_AT_ONCE):
                corners = np.stack([low[batch : batch + LINES_AT_ONCE], high[batch : batch + LINES_AT_ONCE]], axis=1)
                box, arc = tree.query(shapely.linestrings(corners - np.array([turn, 0.0])))
                vertices = np.minimum(first[arc, None] + np.arange(ARC_SIDES + 1), last[arc, None])
                yield batch + box, self.rings.vertices[vertices] + np.array([turn, 0.0])

    def _trees_over(self, box: Box) -> list[tuple[shapely.STRtree, np.ndarray, np.ndarray, int]]:
        """For each turn of the globe: a tree of the arcs' bounds, their first and last vertices, and the turn."""
        if (kept := self._trees) is None or box.within(kept[0]) != box:
            margin = max(TREE_MARGIN, (box.east - box.west) / 10)
            box, (first, last, bounds) = box.widened(margin, margin), self._arcs
            trees = []
            for turn in TURNS:
                low, high = [box.west - turn, box.south], [box.east - turn, box.north]
                (arcs,) = ((bounds[0] <= high) & (bounds[1] >= low)).all(axis=1).nonzero()
                if len(arcs):
                    tree = shapely.STRtree(shapely.linestrings(bounds[:, arcs].swapaxes(0, 1)))
                    trees.append((tree, first[arcs], last[arcs], turn))
            self._trees = kept = box, trees
        return kept[1]

    @cached_property
    def _arcs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first and last vertex of each, and its south-west and north-east corners on (2, arc, 2)."""
        rings = self.rings
        ring, count = _ranges(np.zeros_like(rings.size), -((1 - rings.size) // ARC_SIDES))
        first = rings.first[ring] + ARC_SIDES * count
        last = np.minimum(first + ARC_SIDES, (rings.first + rings.size - 1)[ring])
        # Every other span lies between two arcs.
        spans = np.column_stack([first, last]).ravel()
        bounds = [
            extreme(
                np.column_stack([extreme.reduceat(axis, spans)[::2] for axis in rings.vertices.T]), rings.vertices[last]
            )
            for extreme in (np.minimum, np.maximum)
        ]
        return first, last, np.stack(bounds)


@cache
def world_shoreline() -> Shoreline:
    return Shoreline(WORLD)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _ranges(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number from each `low` up to its `high`, after the index of the range that it is in."""
    counts = high - low
    owner = np.arange(len(counts)).repeat(counts)
    return owner, np.arange(len(owner)) - (counts.cumsum() - counts - low)[owner]
