"""Gaussian means of gridded fields, over a scale in kilometres."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from driftnet.dynamics.device import sent
from driftnet.dynamics.field import Grid
from driftnet.dynamics.sphere import METRES_PER_DEGREE

Maps = Float[Tensor, "batch time channel lat lon"]

MAX_STRIDE = 8
# In standard deviations.
KERNEL_RADIUS = 2.5
MIN_KNOWN_SHARE = 0.02


def nodes_in(km: float, spacing: Sequence[float]) -> float:
    """Northward."""
    return 1e3 * km / (METRES_PER_DEGREE * spacing[1])


def stride_for(nodes: float) -> int:
    """The side of the blocks on which a mean over so many nodes is still smooth."""
    return int(min(2 ** max(math.floor(math.log2(nodes)), 0), MAX_STRIDE))


def reach(km: float, spacing: Sequence[float]) -> int:
    """Nodes that bear on a mean."""
    nodes = nodes_in(km, spacing)
    return stride_for(nodes) * (math.ceil(KERNEL_RADIUS * nodes / stride_for(nodes)) + 2)


def pooled(maps: Maps, stride: int) -> Maps:
    """Means over blocks of nodes. Beyond the grid there are zeros."""
    if stride == 1:
        return maps
    sums = avg_pool2d(maps.flatten(0, 1), stride, ceil_mode=True, divisor_override=stride**2)
    return sums.unflatten(0, maps.shape[:2])


def enlarged(blocks: Maps, stride: int, grid: Grid) -> Maps:
    if stride == 1:
        return blocks
    maps = interpolate(blocks.flatten(0, 1), scale_factor=stride, mode="bilinear")
    return maps[..., : grid.size[1], : grid.size[0]].unflatten(0, blocks.shape[:2])


def aspect(grid: Grid, stride: int) -> Float[Tensor, "batch 1 1 lat 1"]:
    """Width over height of the blocks in each row."""
    return torch.cos(torch.deg2rad(grid.latitudes[..., ::stride, :])).clamp(min=0.1) * grid.spacing[0] / grid.spacing[1]


def blurred(blocks: Maps, deviation: float, widths: Tensor) -> Maps:
    """By a Gaussian of so many rows, which is as wide on the ground as it is high."""
    radius = math.ceil(KERNEL_RADIUS * deviation)
    steps = torch.arange(-radius, radius + 1).to(widths).view(-1, 1, 1, 1, 1, 1)
    for dim, size in ((-2, 1), (-1, widths)):
        taps = torch.softmax(-0.5 * (steps * size / deviation) ** 2, dim=0).to(blocks.dtype)
        given, length = blocks, blocks.shape[dim]
        blocks = given * taps[radius]
        for shift, tap in enumerate(taps[radius + 1 : radius + length], start=1):
            blocks.narrow(dim, shift, length - shift).addcmul_(given.narrow(dim, 0, length - shift), tap)
            blocks.narrow(dim, 0, length - shift).addcmul_(given.narrow(dim, shift, length - shift), tap)
    return blocks


def gaussian_means(values: Maps, known: Maps, grid: Grid, scales_km: Sequence[float]) -> Iterator[tuple[Maps, int]]:
    """Over the known nodes, at each of some scales, on blocks of the stride that comes with each.

    `values` are zero where unknown.
    """
    by_stride = {1: torch.cat([values, known], dim=2)}
    for km in scales_km:
        nodes = nodes_in(km, grid.spacing)
        stride = stride_for(nodes)
        finer = max(each for each in by_stride if each <= stride)
        blocks = by_stride[stride] = pooled(by_stride[finer], stride // finer)
        # Pooling and enlarging already smooth, with a variance of a quarter of a block squared.
        deviation = math.sqrt((nodes / stride) ** 2 - (0.25 if stride > 1 else 0))
        sums, weights = blurred(blocks, deviation, aspect(grid, stride)).tensor_split([values.shape[2]], dim=2)
        means = sums.unflatten(2, (known.shape[2], -1)) / weights.clamp(min=MIN_KNOWN_SHARE)[:, :, :, None]
        yield means.flatten(2, 3), stride


def at_times(maps: Maps, times: Sequence[float], wanted: Sequence[float]) -> Maps:
    """Linear in time. The first and last frames hold before and after them."""
    places = np.interp(wanted, times, np.arange(len(times)))
    early, late = (sent(each(places).tolist(), maps.device, torch.int64) for each in (np.floor, np.ceil))
    values = maps.index_select(1, early)
    if (places % 1).any():
        weights = sent((places % 1).tolist(), maps.device, maps.dtype)[:, None, None, None]
        values = values.lerp(maps.index_select(1, late), weights)
    return values
