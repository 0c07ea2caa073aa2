"""Linear interpolation of arrays onto other nodes, renormalised over wet corners."""

from typing import NamedTuple

import numpy as np

from driftnet.data.lattice import EVEN_WITHIN


class Brackets(NamedTuple):
    """For each target on an axis: the source nodes either side, and the weight of the upper one."""

    lower: np.ndarray
    upper: np.ndarray
    weight: np.ndarray
    inside: np.ndarray

    @classmethod
    def of(cls, nodes: np.ndarray, targets: np.ndarray, periodic: bool = False) -> "Brackets":
        """Targets up to one cell beyond the last node count as inside, and take its value."""
        count = len(nodes)
        if periodic:
            nodes, targets = np.append(nodes, nodes[0] + 360), (targets - nodes[0]) % 360 + nodes[0]
        inside = (targets > 2 * nodes[0] - nodes[1]) & (targets < 2 * nodes[-1] - nodes[-2])
        place = np.interp(targets, nodes, np.arange(len(nodes)))
        if np.abs(place - place.round()).max() <= 2 * EVEN_WITHIN:
            place = place.round()
        lower = np.floor(place + 1e-9).astype(int)
        upper = np.ceil(place - 1e-9).astype(int)
        return cls(lower % count, upper % count, np.where(upper > lower, place - lower, 0), inside)

    def runs(self) -> list[slice]:
        """The source nodes to read: one run or, across the seam of a periodic axis, those before and after it."""
        used = np.union1d(self.lower, self.upper)
        if used[-1] - used[0] < len(used) or (np.all(np.diff(self.lower) >= 0) and np.all(self.upper >= self.lower)):
            return [slice(used[0], used[-1] + 1)]
        cut = np.diff(used).argmax()
        return [slice(used[cut + 1], used[-1] + 1), slice(used[0], used[cut] + 1)]

    def among(self, runs: list[slice]) -> "Brackets":
        """The same brackets, as indices into the nodes of `runs` laid end to end."""
        read = np.r_[tuple(runs)]
        place = np.empty(read.max() + 1, int)
        place[read] = np.arange(len(read))
        return self._replace(lower=place[self.lower], upper=place[self.upper])

    def apply(self, values: np.ndarray, axis: int) -> np.ndarray:
        if np.array_equal(self.upper, np.arange(values.shape[axis])) and not self.weight.any():
            return values
        lower = values.take(self.lower, axis)
        if not self.weight.any():
            return lower
        weight = self.weight.astype(values.dtype).reshape(-1, *[1] * (-1 - axis))
        return lower + (values.take(self.upper, axis) - lower) * weight


def regrid(values: np.ndarray, rows: Brackets, columns: Brackets) -> np.ndarray:
    """`values` on (..., lat, lon) at the targets: NaN outside, and where no corner has data."""

    def interpolate(array: np.ndarray) -> np.ndarray:
        return columns.apply(rows.apply(array, -2), -1)

    if rows.weight.any() or columns.weight.any():
        wet = ~np.isnan(values)
        total = interpolate(np.where(wet, values, 0))
        weight = interpolate(wet.astype(values.dtype))
        values = np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 1e-6)
    else:
        values = interpolate(values)
    inside = rows.inside[:, None] & columns.inside
    return values if inside.all() else np.where(inside, values, np.nan)


def nearest(values: np.ndarray, rows: Brackets, columns: Brackets) -> np.ndarray:
    """`values` on (..., lat, lon) at the node nearest to each target."""
    row, column = (np.where(axis.weight > 0.5, axis.upper, axis.lower) for axis in (rows, columns))
    return values.take(row, axis=-2).take(column, axis=-1)
