"""The one crossing from arrays on lattices to tensors."""

from collections.abc import Sequence

import numpy as np
import torch

from driftnet.data.lattice import Box, Lattice
from driftnet.dynamics.coast import MaskCoast
from driftnet.dynamics.field import Field, Grid
from driftnet.dynamics.geostrophy import geostrophic


def to_grid(lattices: Sequence[Lattice], meridian: float = 0.0) -> Grid:
    """Longitudes count from `meridian`: near the particles, that keeps float32 sampling as exact at 179° as at 0°."""
    origins = [[[lattice.lon.first - meridian], [lattice.lat.first]] for lattice in lattices]
    return Grid(torch.tensor(origins, dtype=torch.float64), lattices[0].spacing, lattices[0].size, meridian)


def to_field(windows: Sequence[np.ndarray], seconds: np.ndarray, grid: Grid) -> Field:
    """`windows` are on (time, channel, lat, lon)."""
    values = windows[0][None] if len(windows) == 1 else np.stack(windows)
    return Field(torch.from_numpy(np.ascontiguousarray(values)), tuple(seconds.tolist()), grid)


def to_coast(land: np.ndarray, grid: Grid, box: Box, meridian: float, device: torch.device) -> MaskCoast:
    corners = [[[box.west - meridian], [box.south]]], [[[box.east - meridian], [box.north]]]
    low, high = torch.tensor(corners, dtype=torch.float64, device=device)
    return MaskCoast(torch.from_numpy(land)[None].to(device), grid.to(device), (low, high))


def geostrophic_values(ssh: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Geostrophic currents of SSH, both on (time, channel, lat, lon)."""
    return geostrophic(to_field([ssh], np.arange(len(ssh)), to_grid([lattice]))).values[0].numpy()
