"""Geometry on the sphere. Positions are (longitude, latitude) in degrees; vectors are (east, north).

The axes named here are the vocabulary of the whole package: a `batch` of windows, each with its own piece of
the fields and its own `particle`s; `time` frames of `channel`s on a `lat` x `lon` grid; `obs` along a track.
"""

import math
from typing import TypeAlias, TypeVar

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

RADIUS_M = 6371e3
METRES_PER_DEGREE = RADIUS_M * math.pi / 180

# East and north lie in separate rows: torch vectorises along the last axis, and a last axis of 2 defeats it.
Pairs: TypeAlias = Float[Tensor, "batch 2 particle"]
Tracks: TypeAlias = Float[Tensor, "*track obs 2"]
Degrees = TypeVar("Degrees", float, np.ndarray, Tensor)


def wrap(lon: Degrees, centre: float = 0.0) -> Degrees:
    """The same longitude in [centre - 180, centre + 180); one that is there already keeps every bit."""
    return lon - 360 * ((lon - centre + 180) // 360)


def mean_longitude(lon: np.ndarray) -> float:
    """The mean on the circle, which no seam disturbs."""
    return float(np.angle(np.exp(1j * np.deg2rad(lon)).sum(), deg=True))


def parallel_scale(position: Pairs) -> Pairs:
    """The length of a degree along each axis, relative to a degree of latitude: (cos(lat), 1)."""
    return torch.constant_pad_nd(position.narrow(1, 1, 1).mul(math.pi / 180).cos(), (0, 0, 0, 1), 1.0)


def distance_km(a: Float[Tensor, "*point 2"], b: Float[Tensor, "*point 2"]) -> Float[Tensor, "*point"]:
    """Great-circle distance by the haversine formula. The gradient is zero where the points coincide."""
    a, b = torch.deg2rad(a), torch.deg2rad(b)
    half = torch.sin((b - a) / 2) ** 2
    haversine = (half[..., 1] + torch.cos(a[..., 1]) * torch.cos(b[..., 1]) * half[..., 0]).clamp(max=1)
    apart = haversine != 0
    return 2 * RADIUS_M / 1e3 * torch.asin(torch.where(apart, haversine, 0.25).sqrt()) * apart


def path_km(tracks: Tracks) -> Float[Tensor, "*track obs"]:
    """Distance travelled from the start to each record."""
    legs = distance_km(tracks[..., :-1, :], tracks[..., 1:, :])
    return torch.nn.functional.pad(legs.cumsum(-1), (1, 0))


def velocities(tracks: Tracks, interval_s: float | Tensor) -> Float[Tensor, "*track leg 2"]:
    """Mean east and north velocity (m/s) between neighbouring records."""
    east, north = wrap(tracks.diff(dim=-2)).unbind(-1)
    east = east * torch.cos(torch.deg2rad(tracks[..., :-1, 1] + north / 2))
    return torch.stack([east / interval_s, north / interval_s], dim=-1) * METRES_PER_DEGREE


def travelled(start: Float[Tensor, "*track 1 2"], velocity: Float[Tensor, "*track leg 2"], interval_s: float) -> Tracks:
    """The inverse of `velocities`."""
    east, north = (velocity * interval_s / METRES_PER_DEGREE).unbind(-1)
    east = east / torch.cos(torch.deg2rad(start[..., 1] + north.cumsum(-1) - north / 2))
    return start + torch.nn.functional.pad(torch.stack([east, north], dim=-1).cumsum(-2), (0, 0, 1, 0))
