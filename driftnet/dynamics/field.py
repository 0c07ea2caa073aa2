"""Gridded values as tensors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes. The windows of a batch share size and spacing, and each has its own origin."""

    origin: Float[Tensor, "batch 2 1"]
    """Longitude and latitude of the south-west node, in float64."""
    spacing: tuple[float, float]
    """Degrees between nodes, eastward and northward."""
    size: tuple[int, int]
    """Nodes eastward and northward."""
    meridian: float = 0.0
    """The longitude from which `origin` and the particles' longitudes count."""

    @property
    def cell(self) -> Float[Tensor, "2 1"]:
        return self.origin.new_tensor(self.spacing)[:, None]

    @property
    def extent(self) -> Float[Tensor, "2 1"]:
        return self.cell * (self.origin.new_tensor(self.size)[:, None] - 1)

    @property
    def corners(self) -> tuple[Float[Tensor, "batch 2 1"], Float[Tensor, "batch 2 1"]]:
        return self.origin, self.origin + self.extent

    @property
    def latitudes(self) -> Float[Tensor, "batch 1 1 lat 1"]:
        """Shaped to broadcast against a field's values."""
        rows = torch.arange(self.size[1]).to(self.origin) * self.spacing[1]
        return (self.origin[:, 1] + rows)[:, None, None, :, None]

    def to(self, device: torch.device) -> "Grid":
        return replace(self, origin=self.origin.to(device))


class Inshore(NamedTuple):
    """The nodes near a real shore, and through how many layers of them values are carried from the sea."""

    nodes: Bool[Tensor, "lat lon"]
    layers: int


@dataclass(frozen=True)
class Field:
    """Frames of one quantity. NaN marks land and missing data."""

    values: Float[Tensor, "batch time channel lat lon"]
    times: tuple[float, ...]
    """Ascending seconds on the particles' clock. The first and last frames hold before and after them."""
    grid: Grid
    spans: tuple[tuple[float, float], ...] | None = None
    """For a field that may run out: the times that it covers. It is then unknown beyond its grid, too."""
    inshore: Inshore | None = None
    """For a field of one window. Samplers fill these nodes, so models still see the land that they were trained on."""

    def __post_init__(self) -> None:
        expected = (len(self.grid.origin), len(self.times), *self.grid.size[::-1])
        if self.values.ndim != 5 or (*self.values.shape[:2], *self.values.shape[3:]) != expected:
            raise ValueError(f"Values of shape {tuple(self.values.shape)} do not fit the axes {expected}.")

    def with_values(self, values: Float[Tensor, "batch time channel lat lon"]) -> "Field":
        return replace(self, values=values)

    def to(self, device: torch.device) -> "Field":
        return replace(self, values=self.values.to(device), grid=self.grid.to(device))
