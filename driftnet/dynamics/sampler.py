"""Values of a field at particles: linear in space and time, renormalised over wet corners."""

from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple, TypeAlias

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn.functional import grid_sample

from driftnet.dynamics.field import Field
from driftnet.dynamics.sphere import Pairs

Time: TypeAlias = float | Float[Tensor, "batch particle"]
"""Seconds: one clock for all particles, which is several times faster, or one each."""

# Blending two whole frames beats sampling both of them while there are fewer nodes than this to a particle.
NODES_PER_PARTICLE = 16
# One wet corner is enough beside a coast. Where holes come and go, most of the weight must be on data,
# or a step could cross a hole on the values of the frames either side of it.
LEAST_WET_WEIGHT = {"coast": 1e-6, "holes": 0.2}


class Sample(NamedTuple):
    values: Float[Tensor, "batch channel particle"]
    known: Bool[Tensor, "batch 1 particle"] | None
    """False where no data is near, so that `values` mean nothing; None if all are known."""


class Sampler:
    """Samples one field in the field's own precision. A field with one window serves any batch."""

    def __init__(self, field: Field) -> None:
        self.times, self.spans = field.times, field.spans
        self.values = field.values
        self.least_weight = None
        if self.values.detach().sum().isnan():
            wet = ~self.values.isnan().any(dim=2, keepdim=True)
            self.values = torch.cat([torch.where(wet, self.values, 0), wet.to(self.values.dtype)], dim=2)
            self.least_weight = LEAST_WET_WEIGHT["coast" if (wet == wet[:, :1]).all() else "holes"]
        # Unbound once: indexing at every step would make each step's gradient as large as all the frames.
        self.frames = self.values.unbind(1)
        scale = 2 / field.grid.extent
        self.scale = scale.to(self.values.dtype)
        self.offset = (-1 - field.grid.origin * scale).to(self.values.dtype)
        self.blend: tuple[float, Tensor] | None = None

    def __call__(self, time: Time, position: Pairs) -> Sample:
        unit = torch.addcmul(self.offset, position.to(self.scale.dtype), self.scale)
        values = self._each_clock(time, unit) if isinstance(time, Tensor) else self._one_clock(time, unit)
        known = None if self.spans is None else self._covered(time, unit)
        if self.least_weight is None:
            return Sample(values, known)
        values, weight = values.split([values.shape[1] - 1, 1], dim=1)
        if weight.min() > self.least_weight:
            return Sample(values / weight, known)
        wet = weight > self.least_weight
        return Sample(values / weight.clamp(min=self.least_weight), wet if known is None else wet & known)

    def _covered(self, time: Time, unit: Pairs) -> Bool[Tensor, "batch 1 particle"] | None:
        assert self.spans is not None
        in_time = sum((opens <= time) & (time <= closes) for opens, closes in self.spans) != 0
        covered = (unit.abs().amax(dim=1) <= 1 + 1e-5) & in_time
        return None if covered.all() else covered[:, None]

    def _one_clock(self, time: float, unit: Pairs) -> Tensor:
        if self.blend is not None and self.blend[0] == time:
            return _interpolate(self.blend[1], unit)
        before = max(bisect_right(self.times, time) - 1, 0)
        if time <= self.times[before] or before == len(self.times) - 1:
            return _interpolate(self.frames[before], unit)
        early, late = self.frames[before : before + 2]
        weight = (time - self.times[before]) / (self.times[before + 1] - self.times[before])
        nodes, particles = early.numel() // early.shape[1], unit.numel() // 2
        # Under autograd every sampled frame costs a gradient of its own size, so one blend is always cheaper.
        if nodes > NODES_PER_PARTICLE * particles and not early.requires_grad:
            return torch.lerp(_interpolate(early, unit), _interpolate(late, unit), weight)
        self.blend = time, torch.lerp(early, late, weight)
        return _interpolate(self.blend[1], unit)

    def _each_clock(self, time: Tensor, unit: Pairs) -> Tensor:
        if len(self.times) == 1:
            return _interpolate(self.frames[0], unit)
        if len({late - early for early, late in zip(self.times, self.times[1:], strict=False)}) == 1:
            share = (time - self.times[0]) / (self.times[-1] - self.times[0])
        else:
            stamps = self._stamps
            before = (torch.bucketize(time, stamps) - 1).clamp(0, len(stamps) - 2)
            share = (before + (time - stamps[before]) / stamps.diff()[before]) / (len(stamps) - 1)
        depth = (2 * share - 1).to(unit.dtype)[:, None]
        return _interpolate(self.values.transpose(1, 2), torch.cat([unit, depth], dim=1))

    @cached_property
    def _stamps(self) -> Tensor:
        return torch.tensor(self.times, dtype=torch.float64, device=self.values.device)


def _interpolate(image: Tensor, unit: Float[Tensor, "batch axis particle"]) -> Tensor:
    """Linear interpolation in an image or a volume whose outermost nodes lie at -1 and 1."""
    batch, axes, particles = unit.shape
    points = unit.mT.view(batch, *[1] * (axes - 1), particles, axes)
    image = image.expand(batch, *image.shape[1:])
    return grid_sample(image, points, padding_mode="border", align_corners=True).flatten(2)
