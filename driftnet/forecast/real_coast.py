"""A coast that stops particles at a shoreline's polygons, as well as at a mask and the edge of the fields."""

import numpy as np
import shapely
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from driftnet.data.shoreline import Shoreline
from driftnet.dynamics.coast import Coast, Lines, Status
from driftnet.dynamics.sphere import Pairs

# These halvings place a beaching within 10 cm in a step of 6 km.
BISECTIONS = 16


class RealCoast(Coast):
    """For one window. `sieve` has as land every cell that holds any of the shoreline's, and spares most exact tests."""

    def __init__(self, mask: Coast, sieve: Coast, shoreline: Shoreline, meridian: float) -> None:
        self.mask = mask
        self.sieve, self.shoreline, self.meridian = sieve, shoreline, np.array([meridian, 0.0])

    def status(self, position: Pairs) -> Int[Tensor, "batch particle"]:
        status = self.mask.status(position)
        points = position.mT.reshape(-1, 2, 1)
        on_land = self._meets_shoreline(points, points).view_as(status)
        return status.masked_fill(on_land & (status == Status.AFLOAT), Status.BEACHED)

    def may_meet(self, low: Pairs, high: Pairs) -> Bool[Tensor, "batch particle"]:
        return self.mask.may_meet(low, high) | self.sieve.may_meet(low, high)

    def meets(
        self, low: Float[Tensor, "row 2 1"], high: Float[Tensor, "row 2 1"], window: Int[Tensor, " row"]
    ) -> Bool[Tensor, " row"]:
        return self.mask.meets(low, high, window) | self._meets_shoreline(low, high)

    def first_stop(
        self, start: Lines, end: Lines, window: Int[Tensor, " row"]
    ) -> tuple[Float[Tensor, "row line"], Int[Tensor, "row line"]]:
        share, status = self.mask.first_stop(start, end, window)
        start, end = (ends.mT.reshape(-1, 2, 1) for ends in (start, end))
        near = self._near(torch.minimum(start, end), torch.maximum(start, end))
        shore = torch.full_like(share, torch.inf).flatten()
        shore[near] = shore.new_tensor(self._water_share(self._degrees(start[near]), self._degrees(end[near])))
        shore = shore.view(share.shape)
        return torch.minimum(share, shore), status.masked_fill(shore < share, Status.BEACHED)

    def inside(self, place: Float[Tensor, "row 2"], window: Int[Tensor, " row"]) -> Float[Tensor, "row 2"]:
        return self.mask.inside(place, window)

    def _near(self, low: Tensor, high: Tensor) -> Bool[Tensor, " row"]:
        return self.sieve.meets(low, high, low.new_zeros(len(low), dtype=torch.long))

    def _degrees(self, places: Float[Tensor, "row 2 1"]) -> np.ndarray:
        return places[..., 0].cpu().numpy() + self.meridian

    def _meets_shoreline(self, low: Tensor, high: Tensor) -> Bool[Tensor, " row"]:
        near = self._near(low, high)
        south_west, north_east = self._degrees(low[near]), self._degrees(high[near])
        meets = np.zeros(len(south_west), bool)
        for land, rows, shift in self.shoreline.tiles_under(south_west, north_east):
            corners = [*(south_west[rows] - shift).T, *(north_east[rows] - shift).T]
            if low is high:
                meets[rows] |= shapely.intersects_xy(land, *corners[:2])
            else:
                meets[rows] |= shapely.intersects(land, shapely.box(*corners))
        return near.masked_scatter(near, near.new_tensor(meets))

    def _water_share(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Of each line, before it first meets land; infinite if it meets none."""
        shares = np.full(len(start), np.inf)
        for land, rows, shift in self.shoreline.tiles_under(np.minimum(start, end), np.maximum(start, end)):
            own = _share_before(land, start[rows] - shift, (end - start)[rows])
            shares[rows] = np.minimum(shares[rows], own)
        return shares


def _share_before(land: shapely.Geometry, start: np.ndarray, move: np.ndarray) -> np.ndarray:
    """By bisection, since a prepared geometry tells quickly whether a line meets it, but not where."""

    def reaches_land(rows: np.ndarray, share: np.ndarray) -> np.ndarray:
        ends = np.stack([start[rows], start[rows] + share[:, None] * move[rows]], axis=1)
        return shapely.intersects(land, shapely.linestrings(ends))

    shares = np.where(shapely.intersects_xy(land, *start.T), 0.0, np.inf)
    (afloat,) = shares.nonzero()
    beaching = afloat[reaches_land(afloat, np.ones(len(afloat)))]
    if len(beaching):
        water = np.zeros(len(beaching))
        for step in 0.5 ** np.arange(1, BISECTIONS + 1):
            water += np.where(reaches_land(beaching, water + step), 0, step)
        shares[beaching] = water
    return shares
