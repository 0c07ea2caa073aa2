"""The correction of a current that the movement of tracers calls for.

A tracer T that a current u carries obeys dT/dt + u . grad T = heating + noise. That gives the part of the current's
error across the contours of T. The part along them comes from a Gaussian prior: eddies without divergence, and broad
flows of any kind. Every step is a fixed, differentiable operation on nearby nodes and frames.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import grid_sample, pad

from driftnet.dynamics.field import Field, Grid
from driftnet.dynamics.geostrophy import slope
from driftnet.dynamics.sphere import METRES_PER_DEGREE
from driftnet.models.scale_filter import scales_for
from driftnet.models.smoothing import Maps, aspect, at_times, enlarged, gaussian_means, nodes_in, pooled, stride_for

DAY_S = 86400.0
PRIOR_SCALES_KM = (15.0, 30.0, 60.0, 150.0)
# Days before a frame that each pass reads. Only the last pass reads ahead, or each would reach further than the last.
DAYS_BACK = (4, 4)
ITERATIONS = 7
# Empty blocks between the two sides of a window, which a Fourier transform joins.
GAP_BLOCKS = 16


class Misfit(NamedTuple):
    """Of one tracer, between each frame and the next."""

    gradient: Maps
    """Over its usual size."""
    rate: Maps
    """How fast the tracer falls along the flow, over that gradient: a speed, in units of the current's usual error."""
    known: Maps


class Transport(nn.Module):
    """Each pass carries the tracers along the current so far, and solves for what would remove their misfit."""

    error: Tensor
    """Usual of the current that it corrects, in m/s."""
    gradients: Float[Tensor, " tracer"]
    """Usual of each tracer, per metre."""
    narrowing: Tensor
    """Width over height of a cell in training. The prior keeps to it, so that it does not depend on what is loaded."""

    def __init__(self, tracers: int, spacing: Sequence[float], days_ahead: int) -> None:
        super().__init__()
        ahead = [0] * (len(DAYS_BACK) - 1) + [days_ahead]
        self.passes = nn.ModuleList(Inversion(tracers, spacing, *days) for days in zip(DAYS_BACK, ahead, strict=True))
        self.smoothing = nn.Parameter(torch.full((tracers,), -1.0))
        self.register_buffer("error", torch.tensor(0.05))
        self.register_buffer("gradients", torch.ones(tracers))
        self.register_buffer("narrowing", torch.tensor(1.0))

    @torch.no_grad()
    def set_priors(
        self, eddies: float, broad: float, noise: float, days: float, smoothing: float, heating: float
    ) -> None:
        """The first three are in units of `error`, and the last two are shares. A misfit fades over `days`."""
        self.smoothing.fill_(math.log(smoothing / (1 - smoothing)))
        for index, each in enumerate(self.passes):
            # A first pass does best to mend the larger eddies, which leaves a small displacement to the next.
            shape = [0.05, 0.3, 3.0, 0.1] if index == 0 else [0.1, 1.0, 1.0, 0.1]
            priors = {
                "eddies": (eddies * torch.tensor(shape)).log(),
                "broad": torch.tensor([0.03, 0.02, 0.02, broad]).log(),
                "noise": torch.tensor([noise, noise, 0.15]).log(),
                "days": -(torch.arange(len(each.get_parameter("days"))) - DAYS_BACK[index] + 0.5).abs() / days,
                "heating": torch.tensor(heating).logit(),
            }
            for name, values in priors.items():
                each.get_parameter(name).copy_(values)

    def forward(self, tracers: Sequence[Field], velocity: Maps) -> Maps:
        """In m/s, and zero where the tracers say nothing. They are compared a day apart, or more if frames are."""
        grid, times = tracers[0].grid, np.array(tracers[0].times)
        step = max(DAY_S, float(np.median(np.diff(times)))) if len(times) > 1 else DAY_S
        chosen = np.unique(np.abs(times[:, None] - np.arange(times[0], times[-1] + 1, step)).argmin(axis=0))
        if len(chosen) < 2:
            return torch.zeros_like(velocity)
        days, seconds = times[chosen], np.diff(times[chosen])
        within = (times >= days[:-1, None]) & (times <= days[1:, None])
        mean = torch.einsum(
            "it,btcyx->bicyx", velocity.new_tensor(within / within.sum(1, keepdims=True)), velocity.nan_to_num()
        )
        usable = velocity[:, chosen, :1].isfinite()
        usable = usable[:, 1:] & usable[:, :-1] & torch.tensor(seconds < 1.5 * step).to(usable)[:, None, None, None]
        frames = [self._smoothed(tracer.values[:, chosen].to(velocity.dtype), i) for i, tracer in enumerate(tracers)]
        span = velocity.new_tensor(seconds)[:, None, None, None]
        lags = velocity.new_tensor((days[1:] - days[:, None]) / DAY_S)

        correction = torch.zeros_like(velocity[:, chosen])
        for inversion in self.passes:
            places = _half_way(span * (mean + (correction[:, 1:] + correction[:, :-1]) / 2), grid)
            misfits = [_misfit(*each, usable, places, span * self.error, grid) for each in frames]
            correction = correction + self.error * inversion(misfits, lags, grid, self.narrowing)
        return correction if len(chosen) == len(times) else at_times(correction, days.tolist(), times.tolist())

    def _smoothed(self, values: Maps, tracer: int) -> tuple[Maps, Maps]:
        """In metres of its usual gradient; and where a bicubic reading of it meets no gap."""
        known = values.isfinite().to(values.dtype)
        values = ((values - values.detach().nanmean().nan_to_num()) / self.gradients[tracer]).nan_to_num()
        around = _binomial(known)
        for _ in range(2):
            values = known * values.lerp(_binomial(values) / around.clamp(min=0.01), self.smoothing[tracer].sigmoid())
        return values, (around > 0.999).to(values.dtype)


class Inversion(nn.Module):
    """The likeliest correction of each frame, given the misfits of the days around it. Parameters are logarithms."""

    def __init__(self, tracers: int, spacing: Sequence[float], days_back: int, days_ahead: int) -> None:
        super().__init__()
        shrinking = scales_for(PRIOR_SCALES_KM, spacing)[-1] / PRIOR_SCALES_KM[-1]
        self.scales_km = [shrinking * km for km in PRIOR_SCALES_KM]
        self.stride = stride_for(nodes_in(self.scales_km[1], spacing))
        self.block_km = self.stride / nodes_in(1.0, spacing)
        self.days_back = days_back
        self.days = nn.Parameter(torch.zeros(days_back + days_ahead))
        """The weight of each day's misfit."""
        self.eddies = nn.Parameter(torch.zeros(len(self.scales_km)))
        self.broad = nn.Parameter(torch.zeros(len(self.scales_km)))
        self.noise = nn.Parameter(torch.zeros(tracers, 3))
        """The misfit's noise: a floor, a part that grows with the gradient, and a share of the misfit itself."""
        self.heating = nn.Parameter(torch.zeros(tracers))
        """The logit of the share of a broad misfit that is put down to heating."""

    def forward(
        self, misfits: Sequence[Misfit], lags: Float[Tensor, "frame day"], grid: Grid, narrowing: Tensor
    ) -> Maps:
        """`lags` are the days from each frame to the end of each misfit."""
        from scipy.fft import next_fast_len  # A forecast without tracers need not wait for SciPy.

        noise = self.noise.exp()
        # The most that the misfits can know of a velocity.
        precision = noise[:, 1].pow(-2).sum()
        equations = sum(self._normal_equations(each, tracer, grid) for tracer, each in enumerate(misfits)) / precision
        day = lags.sub(1e-3).ceil().long() + self.days_back - 1
        weights = self.days.softmax(0)[day.clamp(0, len(self.days) - 1)] * ((day >= 0) & (day < len(self.days)))
        equations = torch.einsum("fi,bicyx->bfcyx", weights, equations)
        height, width = equations.shape[-2:]
        size = (next_fast_len(height + GAP_BLOCKS, real=True), next_fast_len(width + GAP_BLOCKS, real=True))
        equations = pad(equations, (0, size[1] - width, 0, size[0] - height))
        correction = _solved(equations, *self._gain(size, precision, narrowing))
        return enlarged(correction[..., :height, :width], self.stride, grid)

    def _normal_equations(self, misfit: Misfit, tracer: int, grid: Grid) -> Maps:
        """On blocks: the diagonal of each node's 2 x 2 matrix, its other entry, and the right-hand side."""
        gradient, rate, known = misfit
        ((broad_rate, stride),) = gaussian_means(known * rate, known, grid, self.scales_km[-1:])
        rate = rate - self.heating[tracer].sigmoid() * enlarged(broad_rate, stride, grid)
        floor, growth, share = self.noise[tracer].exp().square()
        steepness = gradient[:, :, :1].square() + gradient[:, :, 1:].square()
        weighed = gradient * (known / (floor + growth * (steepness + share * rate.square())))
        entries = [weighed * gradient, weighed[:, :, :1] * gradient[:, :, 1:], weighed * rate]
        return torch.cat([pooled(entry, self.stride) for entry in entries], dim=2)

    def _gain(self, size: tuple[int, int], precision: Tensor, narrowing: Tensor) -> tuple[Tensor, Tensor]:
        """The spectrum of the Wiener filter for misfits that see everything: its diagonal, and its other entry."""
        north = 2 * math.pi * torch.fft.fftfreq(size[0], self.block_km).to(precision)[:, None]
        east = 2 * math.pi * torch.fft.rfftfreq(size[1], self.block_km).to(precision) / narrowing
        squared = east**2 + north**2
        km = precision.new_tensor(self.scales_km)[:, None, None]
        bells = precision * 2 * math.pi * (km / self.block_km) ** 2 * torch.exp(-squared * km**2 / 2)
        divergent = (torch.exp(2 * self.broad)[:, None, None] * bells).sum(dim=0)
        rotational = divergent + (torch.exp(2 * self.eddies)[:, None, None] * bells * squared * km**2).sum(dim=0)
        across = rotational / (1 + rotational)
        along = (divergent / (1 + divergent) - across) / squared.clamp(min=1e-12)
        return torch.stack([across + along * east**2, across + along * north**2]), along * east * north


def _solved(equations: Maps, gain: Tensor, cross_gain: Tensor) -> Maps:
    """By Chebyshev iteration. Unlike conjugate gradients, its steps do not depend on what else is in the window."""
    diagonal, cross, right = equations.split([2, 1, 2], dim=2)
    unseen = 1 - diagonal

    def filtered(maps: Maps) -> Maps:
        spectrum = torch.fft.rfft2(maps)
        return torch.fft.irfft2(gain * spectrum + cross_gain * spectrum.flip(2), maps.shape[-2:])

    lowest = 2 / ITERATIONS**2
    centre, radius = (1 + lowest) / 2, (1 - lowest) / 2
    ratio = radius / centre
    solution = step = filtered(right) / centre
    for _ in range(ITERATIONS - 1):
        residual = filtered(right + unseen * solution - cross * solution.flip(2)) - solution
        last, ratio = ratio, 1 / (2 * centre / radius - ratio)
        step = ratio * last * step + 2 * ratio / radius * residual
        solution = solution + step
    return solution


def _half_way(metres: Maps, grid: Grid) -> list[Tensor]:
    """Where the water at each node was half a displacement ago, and will be, as `grid_sample` takes places."""
    width, height = grid.size
    widths = aspect(grid, 1)
    sides = torch.cat([widths * (width - 1), torch.full_like(widths, height - 1)], dim=2)
    half = (metres / (METRES_PER_DEGREE * grid.spacing[1] * sides).to(metres.dtype)).flatten(0, 1)
    axes = (torch.linspace(-1, 1, size).to(metres) for size in grid.size)
    nodes = torch.stack(torch.meshgrid(*axes, indexing="xy"), dim=-1)
    middles = {sign: nodes + sign / 2 * half.permute(0, 2, 3, 1) for sign in (-1, 1)}
    return [
        nodes + sign * grid_sample(half, middle, padding_mode="border", align_corners=True).permute(0, 2, 3, 1)
        for sign, middle in middles.items()
    ]


def _misfit(values: Maps, clear: Maps, usable: Maps, places: list[Tensor], metres: Tensor, grid: Grid) -> Misfit:
    def moved(maps: Maps, mode: str) -> list[Maps]:
        ends = zip((maps[:, :-1], maps[:, 1:]), places, strict=True)
        return [grid_sample(end.flatten(0, 1), place, mode, align_corners=True).view_as(end) for end, place in ends]

    before, after = moved(values, "bicubic")
    # A frame that merely repeats the last, as beyond the end of a record, shows no movement.
    changes = (values[:, 1:] != values[:, :-1]).any(dim=(3, 4), keepdim=True)
    known = (sum(moved(clear, "bilinear")) > 1.999) & usable & changes
    middle = Field((before + after) / 2, tuple(range(before.shape[1])), grid)
    gradient = slope(replace(middle, values=middle.values.where(known, torch.nan))).values.nan_to_num()
    return Misfit(gradient, (before - after) / metres, known.to(values.dtype))


def _binomial(maps: Maps) -> Maps:
    maps = pad(maps, (1, 1, 1, 1))
    maps = maps[..., 2:] + maps[..., :-2] + 2 * maps[..., 1:-1]
    return (maps[..., 2:, :] + maps[..., :-2, :] + 2 * maps[..., 1:-1, :]) / 16
