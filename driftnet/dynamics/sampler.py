"""Values of a field at particles: linear in space and time, renormalised over wet corners."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from driftnet.dynamics.device import may_look_at
from driftnet.dynamics.inshore import carried_inshore
from driftnet.dynamics.interpolation import Frames, Mosaic, Stamps, Values, empty_table, in_image
from driftnet.dynamics.sphere import Pairs
from driftnet.dynamics.volume import Volume

if TYPE_CHECKING:
    from driftnet.dynamics.field import Field

Time: TypeAlias = float | Float[Tensor, "batch particle"]
"""Seconds: one clock for all particles, which is twice as fast, or one each."""

# Blending two whole frames beats sampling both of them while there are fewer nodes than this to a particle.
NODES_PER_PARTICLE = 16
# A larger frame does not stay in the processor's cache, and is read twice as fast with a node's channels side by side.
CACHED_NODES = 200_000
# One wet corner is enough beside a coast. Where holes come and go, most of the weight must be on data,
# or a step could cross a hole on the values of the frames either side of it.
MIN_WET_WEIGHT = {"coast": 1e-6, "holes": 0.2}


class Sample(NamedTuple):
    values: Values
    known: Bool[Tensor, "batch 1 particle"] | None
    """False where no data is near, so that `values` mean nothing; None if all are known."""


Sampling: TypeAlias = Callable[[Time, Pairs], Sample]


def within_spans(time: Time, spans: Sequence[tuple[float, float]]) -> Tensor | bool:
    return sum((opens <= time) & (time <= closes) for opens, closes in spans) != 0


def _dry_nodes(values: Frames) -> Bool[Tensor, "batch time 1 lat lon"]:
    return reduce(torch.logical_or, values.isnan().split(1, dim=2))


class Sampler:
    """Samples one field in the field's own precision. A field with one window serves any batch."""

    def __init__(self, field: "Field") -> None:
        self.times = field.times
        self.spans = field.spans
        self.values = carried_inshore(field)
        if len(self.times) == 1:
            self.times, self.values = (self.times[0], self.times[0] + 1), self.values.repeat(1, 2, 1, 1, 1)
        self.channels = self.values.shape[2]
        self.stamps = Stamps(self.times, self.values.device)
        self.dry = _dry_nodes(self.values.detach()) if self.values.detach().sum().isnan() else None
        self.holes = self.dry is not None and not torch.equal(self.dry[:, 1:], self.dry[:, :-1])
        self.least_weight = MIN_WET_WEIGHT["holes" if self.holes else "coast"]
        scale = 2 / field.grid.extent
        self.scale = scale.to(self.values.dtype)
        self.offset = (-1 - field.grid.origin * scale).to(self.values.dtype)
        self.frames: dict[int, Tensor] = {}
        self.blend: tuple[float, Tensor] | None = None
        self.spread_out: tuple[float, Tensor] | None = None
        """The last time that all particles shared, as one for each."""

    def __call__(self, time: Time, position: Pairs) -> Sample:
        unit = position if position.dtype == self.scale.dtype else position.to(self.scale.dtype)
        unit = (unit * self.scale).add_(self.offset)
        if self.values.requires_grad and not isinstance(time, Tensor):
            if self.spread_out is None or self.spread_out[0] != time or self.spread_out[1].shape != unit.shape[::2]:
                self.spread_out = time, unit.new_full(unit.shape[::2], time, dtype=torch.float64)
            time = self.spread_out[1]
        values = self._own_clocks(time, unit) if isinstance(time, Tensor) else self._one_clock(time, unit)
        known = None if self.spans is None else self._covered(time, unit)
        return self.over_wet_corners(values, known)

    def over_wet_corners(self, values: Values, known: Bool[Tensor, "batch 1 particle"] | None) -> Sample:
        """From what plain interpolation of the `weighted` frames gives."""
        if values.shape[1] == self.channels:
            return Sample(values, known)
        values, weight = values.split_with_sizes([values.shape[1] - 1, 1], dim=1)
        if may_look_at(weight) and weight.amin().item() > self.least_weight:
            return Sample(values / weight, known)
        wet = weight > self.least_weight
        return Sample(values / weight.clamp(min=self.least_weight), wet if known is None else wet & known)

    def _covered(self, time: Time, unit: Pairs) -> Bool[Tensor, "batch 1 particle"] | None:
        assert self.spans is not None
        covered = (unit.abs().amax(dim=1) <= 1 + 1e-5) & within_spans(time, self.spans)
        return None if may_look_at(covered) and covered.all() else covered[:, None]

    def _one_clock(self, time: float, unit: Pairs) -> Values:
        if self.blend is not None and self.blend[0] == time:
            return in_image(self.blend[1], unit)
        before = max(bisect_right(self.times, time) - 1, 0)
        if time <= self.times[before] or before == len(self.times) - 1:
            return in_image(self._frame(before), unit)
        early, late = self._frame(before), self._frame(before + 1)
        weight = (time - self.times[before]) / (self.times[before + 1] - self.times[before])
        nodes = early.numel() // early.shape[1]
        particles = unit.numel() // 2
        if nodes > NODES_PER_PARTICLE * particles:
            return torch.lerp(in_image(early, unit), in_image(late, unit), weight)
        self.blend = time, torch.lerp(early, late, weight)
        return in_image(self.blend[1], unit)

    def weighted(self, frames: slice = slice(None)) -> Frames:
        """With zeros for NaN, and a last channel that is 1 where there is data."""
        values = self.values[:, frames]
        if self.dry is None:
            return values
        wet = (~self.dry[:, frames]).to(values.dtype)
        return torch.cat([values.nan_to_num().mul_(wet), wet], dim=2)

    def _frame(self, index: int) -> Tensor:
        """One of the `weighted` frames. Only its neighbours are kept, since a run goes through them in turn."""
        if index not in self.frames:
            self.frames = {other: frame for other, frame in self.frames.items() if abs(other - index) == 1}
            frame = self.weighted(slice(index, index + 1))[:, 0]
            if frame.is_cpu and frame[0, 0].numel() > CACHED_NODES:
                frame = empty_table(frame, *frame.movedim(1, 3).shape).movedim(3, 1).copy_(frame)
            self.frames[index] = frame
        return self.frames[index]

    @cached_property
    def _own_clocks(self) -> Mosaic | Volume:
        with torch.set_grad_enabled(self.values.requires_grad):
            return (Volume if self.values.requires_grad else Mosaic)(self.weighted(), self.stamps)
