"""Where particles stop: land and the edge of the fields."""

from enum import IntEnum

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from driftnet.dynamics.field import Grid
from driftnet.dynamics.sphere import Pairs

# A beached particle rests this many cells short of the shore, so that it is still a point at sea.
SHORT_OF_SHORE = 1e-6


class Status(IntEnum):
    AFLOAT = 0
    BEACHED = 1
    LEFT_DOMAIN = 2
    NO_DATA = 3


class Coast:
    """A point is land when its nearest node is, and outside when it lies beyond `low` or `high`."""

    def __init__(
        self,
        land: Bool[Tensor, "batch lat lon"],
        grid: Grid,
        box: tuple[Float[Tensor, "batch 2 1"], Float[Tensor, "batch 2 1"]] | None = None,
    ) -> None:
        self.low, self.high = box or (grid.origin, grid.origin + grid.extent)
        self.scale = 1 / grid.cell
        self.offset = -grid.origin * self.scale
        self.last = grid.origin.new_tensor(grid.size)[:, None] - 1
        self.first = torch.zeros_like(self.last)
        self.width = grid.size[0]
        self.clearance = _cells_to_land(land).flatten(1) if land.any() else None

    def status(self, position: Pairs) -> Int[Tensor, "batch particle"]:
        status = torch.zeros_like(position[:, 0], dtype=torch.int8)
        if self.clearance is not None:
            status[self._clearance(self._node(self._cells(position))) == 0] = Status.BEACHED
        status[((position < self.low) | (position > self.high)).any(dim=1)] = Status.LEFT_DOMAIN
        return status

    def first_stop(
        self, start: Pairs, end: Pairs
    ) -> tuple[Float[Tensor, "batch particle"], Int[Tensor, "batch particle"]] | None:
        """The share of the straight line from `start` to `end` that is open water, and the status after it.

        None if no particle is stopped, which is the common case and costs little.
        """
        start, end = start.detach(), end.detach()
        outside = (end.amin(2, keepdim=True) < self.low).any() or (end.amax(2, keepdim=True) > self.high).any()
        shore = None if self.clearance is None else self._shore(self._cells(start), self._cells(end))
        if shore is None and not outside:
            return None
        inside = end.clamp(self.low, self.high)
        edge = torch.where(inside != end, ((inside - start) / (end - start)).clamp(0, 1), torch.inf).amin(1)
        status = torch.where(edge.isfinite(), Status.LEFT_DOMAIN, Status.AFLOAT)
        if shore is not None:
            status = torch.where(shore < edge, Status.BEACHED, status)
            edge = torch.minimum(edge, shore)
        return edge.clamp(max=1), status.to(torch.int8)

    def _cells(self, position: Pairs) -> Pairs:
        return torch.addcmul(self.offset, position, self.scale)

    def _node(self, cells: Pairs) -> Pairs:
        return cells.round().clamp_(self.first, self.last)

    def _clearance(self, node: Pairs, window: Tensor | None = None) -> Float[Tensor, "batch particle"]:
        assert self.clearance is not None
        index = torch.add(node[:, 0], node[:, 1], alpha=self.width).long()
        if window is None:
            return self.clearance.expand(len(node), -1).gather(1, index)
        return self.clearance[window[:, None] % len(self.clearance), index]

    def _shore(self, start: Pairs, end: Pairs) -> Float[Tensor, "batch particle"] | None:
        """The share of each line, given in cells, that comes before land: infinite if it meets none."""
        node = self._node(end)
        east, north = (node - self._node(start)).abs_().unbind(1)
        # Every cell that a line enters is fewer borders from its end than the line crosses in all.
        crossed = east + north
        margin = self._clearance(node) - crossed
        if margin.min() >= 0:
            return None
        window, particle = (margin < 0).nonzero(as_tuple=True)
        origin = start[window, :, particle, None]
        move = end[window, :, particle, None] - origin
        counts = torch.arange(int(crossed[window, particle].max())).to(origin)
        borders = origin.round() + move.sign() * (counts + 0.5)
        shares = torch.where(move != 0, (borders - origin) / move, torch.inf).flatten(1).clamp(max=2)
        nudge = SHORT_OF_SHORE / move.norm(dim=1)
        entered = self._node(origin + move * (shares + nudge)[:, None])
        hits = (shares <= 1) & (self._clearance(entered, window) == 0)
        if not hits.any():
            return None
        shore = torch.full_like(crossed, torch.inf)
        shore[window, particle] = torch.where(hits, (shares - nudge).clamp(min=0), torch.inf).amin(1)
        return shore


def _cells_to_land(land: Bool[Tensor, "batch lat lon"]) -> Float[Tensor, "batch lat lon"]:
    """Taxicab distance to the nearest land node."""
    distance = torch.where(land, 0.0, torch.inf)
    for _ in range(2):
        index = torch.arange(distance.shape[-1], device=land.device)
        behind = (distance - index).cummin(-1).values + index
        ahead = (distance + index).flip(-1).cummin(-1).values.flip(-1) - index
        distance = torch.minimum(behind, ahead).mT
    return distance
