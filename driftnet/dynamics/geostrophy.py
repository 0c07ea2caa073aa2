"""Slopes of a scalar field, and the current that balances the slope of the sea surface."""

import torch
from torch.nn.functional import pad

from driftnet.dynamics.field import Field
from driftnet.dynamics.sphere import METRES_PER_DEGREE

GRAVITY = 9.81
ROTATION = 7.2921e-5
EQUATOR_TAPER_DEGREES = 2.2


def slope(field: Field) -> Field:
    """Eastward and northward derivative, per metre, of a field with one channel.

    Centred in open water, one-sided beside land and edges, and zero across a channel one node wide.
    """
    values, grid = field.values, field.grid
    east, north = pad(values.diff(dim=-1), (1, 1), value=torch.nan), values.diff(dim=-2)
    north = pad(north, (0, 0, 1, 1), value=torch.nan)
    before = torch.cat([east[..., :-1], north[..., :-1, :]], dim=2)
    after = torch.cat([east[..., 1:], north[..., 1:, :]], dim=2)
    centred = (before + after) / 2
    change = torch.where(centred.isnan(), before.nan_to_num() + after.nan_to_num(), centred) + 0 * values
    narrowing = torch.cos(torch.deg2rad(grid.latitudes)).clamp(min=1e-3)
    degrees = torch.cat([grid.spacing[0] * narrowing, torch.full_like(narrowing, grid.spacing[1])], dim=2)
    return field.with_values(change / (METRES_PER_DEGREE * degrees).to(values.dtype))


def inverse_coriolis(lat: torch.Tensor) -> torch.Tensor:
    """1 / f in seconds, tapered to zero at the equator, where geostrophy does not hold."""
    taper = -torch.expm1(-((lat / EQUATOR_TAPER_DEGREES) ** 2))
    return torch.where(lat != 0, taper / (2 * ROTATION * torch.sin(torch.deg2rad(lat))), 0)


def geostrophic(ssh: Field) -> Field:
    """(u, v) = g / f (-dh/dy, dh/dx) in m/s."""
    east, north = slope(ssh).values.unbind(2)
    factor = GRAVITY * inverse_coriolis(ssh.grid.latitudes)
    return ssh.with_values(torch.stack([-north, east], dim=2) * factor.to(east.dtype))
