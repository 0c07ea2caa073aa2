"""The current that simple rules give: a filter over scales, and then the movement of tracers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from driftnet.dynamics.field import Field
from driftnet.dynamics.flow import Flow
from driftnet.dynamics.geostrophy import equator_taper, geostrophic, slope
from driftnet.errors import InputError
from driftnet.models.base import DataSpec, quantity_of
from driftnet.models.channels import BUILT_IN
from driftnet.models.gridded import VELOCITY, GriddedModel
from driftnet.models.scale_filter import ScaleFilter
from driftnet.models.smoothing import MAX_STRIDE, Maps
from driftnet.models.transport import DAY_S, DAYS_BACK, Transport
from driftnet.models.weighted_sum import FieldFlow

SCALES_KM = (9.0, 20.0, 45.0, 100.0, 150.0, 220.0)
BLEND_KM = 150.0
# Drift remembers the wind of these days before.
WIND_LAG_DAYS = (1, 2, 3)
WINDS = ("wind", "stress")
MAX_DAYS_AHEAD = 2.0
# Beyond the filter's reach, a tracer hardly bears on a node from further away than this.
TRANSPORT_NODES = 16
# On a CPU, more at once take four times as long each, since every step between asks the system for fresh memory.
NODES_AT_ONCE = 500_000


class FirstGuess(nn.Module):
    """The current, else geostrophy, else rest; plus a linear filter of the predictors; plus the tracers' correction.

    Beside a current, SSH enters as what its geostrophy adds to that. Any other scalar enters as its gradient. Only a
    `rich` filter tells divergence from rotation, and remembers the wind.
    """

    def __init__(
        self,
        predictors: Sequence[str],
        spacing: Sequence[float],
        scales_km: Sequence[float],
        tracers: Sequence[str],
        days_ahead: float,
        rich: bool,
    ) -> None:
        super().__init__()
        if days_ahead not in range(int(MAX_DAYS_AHEAD) + 1):
            raise InputError(f"model.days_ahead={days_ahead} must be a whole number from 0 to {MAX_DAYS_AHEAD:g}.")
        self.predictors, self.tracers = list(predictors), list(tracers)
        self.quantities = [quantity_of(name) for name in predictors]
        lags = [-DAY_S * lag for lag in WIND_LAG_DAYS] if rich and set(WINDS) & set(self.quantities) else []
        mirrors = [quantity in BUILT_IN for quantity in self.quantities]
        self.filter = ScaleFilter(mirrors, spacing, scales_km, divergence=rich, lags_s=lags)
        self.transport = Transport(len(tracers), spacing, int(days_ahead)) if tracers else None
        self.requires_grad_(False)
        self.halo = self.filter.reach + (TRANSPORT_NODES if tracers else 0)
        self.lookback = DAY_S * (sum(DAYS_BACK) if tracers else 0) - min(lags, default=0.0)
        self.lookahead = DAY_S * days_ahead if tracers else 0.0

    @property
    def free_weights(self) -> Tensor:
        """Those of the filter that are worth fitting: only winds have lags."""
        free = torch.ones_like(self.filter.weights, dtype=torch.bool)
        free[len(free) - len(self.filter.lags_s) :, [quantity not in WINDS for quantity in self.quantities]] = False
        return free

    def blend(self) -> None:
        """With a current and SSH: become geostrophy, plus a broad mean of what the current adds to it."""
        self.filter.weights.zero_()
        if {"ssc", "ssh"} <= set(self.quantities):
            self.filter.weights[0, self.quantities.index("ssh"), 0] = 1
            scale = np.abs(np.subtract(self.filter.scales_km, BLEND_KM)).argmin()
            self.filter.weights[1 + int(scale), self.quantities.index("ssh"), 0] = -1

    def inputs(self, fields: Mapping[str, Field]) -> tuple[Field, Field]:
        """The plain current, and what the filter takes."""
        vectors = {}
        for name, quantity in zip(self.predictors, self.quantities, strict=True):
            field = fields[name]
            if field.values.shape[2] == 1:
                field = geostrophic(field) if quantity == "ssh" else slope(field)
            vectors[quantity] = field.values.to(self.filter.weights.dtype)
        plain = vectors.get("ssc", vectors.get("ssh", 0 * vectors[self.quantities[0]]))
        if "ssc" in vectors and "ssh" in vectors:
            vectors["ssh"] = vectors["ssh"] - equator_taper(field.grid.latitudes).to(plain.dtype) * plain
        return field.with_values(plain), field.with_values(torch.cat(list(vectors.values()), dim=2))

    def linear(self, fields: Mapping[str, Field]) -> Field:
        base = fields[self.predictors[-1]]
        count = max(NODES_AT_ONCE // base.values[:, 0, 0].numel(), 1)
        if self.filter.lags_s or not base.values.is_cpu:
            count = len(base.times)
        parts = []
        for first in range(0, len(base.times), count):
            frames = slice(first, first + count)
            plain, inputs = self.inputs({name: fields[name].at_frames(frames) for name in self.predictors})
            parts.append(plain.values + self.filter(inputs))
        return base.with_values(torch.cat(parts, dim=1))

    def correction(self, fields: Mapping[str, Field], linear: Field) -> Maps:
        assert self.transport is not None
        return self.transport([fields[name] for name in self.tracers], linear.values)

    def forward(self, fields: Mapping[str, Field]) -> list[Field]:
        """The velocity and, if there are tracers, their part of it. They come without the fields' context."""
        if not self.lookback:
            fields = {name: fields[name].without_context() for name in self.predictors}
        linear = self.linear(fields)
        if self.transport is None:
            return [linear.without_context()]
        correction = self.correction(fields, linear)
        return [linear.with_values(each).without_context() for each in (linear.values + correction, correction)]


class ScaleBlend(GriddedModel):
    """Geostrophy plus the large scales of what the current adds to it; without SSH, a few scales of the current."""

    name = "scale_blend"
    fitter: Any = "simple_rule"
    stride = MAX_STRIDE
    has_encoding = True
    first_guess: FirstGuess

    def __init__(
        self,
        predictors: Sequence[str],
        spacing: Sequence[float],
        scales_km: Sequence[float] = SCALES_KM,
        tracers: Sequence[str] = (),
        days_ahead: float = MAX_DAYS_AHEAD,
    ) -> None:
        super().__init__(predictors, spacing)
        self.rebuild(scales_km, tracers, days_ahead)

    @classmethod
    def for_data(cls, data: DataSpec) -> "ScaleBlend":  # type: ignore[override]
        used = [name for name in data.predictors if quantity_of(name) in ("ssc", "ssh")]
        if "ssc" not in map(quantity_of, used):
            raise InputError(f"model=scale_blend needs a current, and the inputs are {', '.join(data.predictors)}.")
        return cls(used, data.spacing or (1, 1))

    def rebuild(self, scales_km: Sequence[float], tracers: Sequence[str], days_ahead: float) -> None:
        """With other settings, and no fitted weights."""
        self._arguments |= {"scales_km": list(scales_km)}
        self.start_from(FirstGuess(self.predictors, self.spacing, scales_km, tracers, days_ahead, rich=False))

    def flow(self, fields: Mapping[str, Field]) -> Flow:
        return FieldFlow([(fields if VELOCITY in fields else self.encoded(fields))[VELOCITY]])

    def encoded(self, fields: Mapping[str, Field]) -> Mapping[str, Field]:
        return {VELOCITY: self.first_guess(fields)[0]}


class TracerTransport(ScaleBlend):
    """`scale_blend`, else geostrophy, else rest, corrected by inverting the transport of SST or another tracer."""

    name = "tracer_transport"

    @classmethod
    def for_data(cls, data: DataSpec, days_ahead: float = MAX_DAYS_AHEAD) -> "TracerTransport":  # type: ignore[override]
        if not data.tracers:
            raise InputError(f"model=tracer_transport needs SST, and the inputs are {', '.join(data.predictors)}.")
        used = [name for name in data.predictors if quantity_of(name) in ("ssc", "ssh") or name in data.tracers]
        return cls(used, data.spacing or (1, 1), tracers=data.tracers, days_ahead=days_ahead)
