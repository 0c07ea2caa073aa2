"""What the networks on gridded fields have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from driftnet.dynamics.field import Field
from driftnet.models.base import VelocityModel
from driftnet.models.channels import Channels


class GriddedModel(VelocityModel):
    spacing: tuple[float, float]
    remember_every: float
    speed: Tensor
    """Typical of the training tracks (m/s)."""

    def __init__(
        self, predictors: Sequence[str], spacing: Sequence[float], remember_every: float, **sizes: int
    ) -> None:
        super().__init__(predictors)
        self.spacing, self.remember_every = (float(spacing[0]), float(spacing[1])), float(remember_every)
        self.sizes = sizes
        self.channels = Channels(predictors)
        self.register_buffer("speed", torch.tensor(0.1))

    @property
    def usual_speed(self) -> float:
        return float(self.speed)

    def normalise(self, samples: Iterable[Mapping[str, Field]], speed: float) -> None:
        """Take the scales of inputs from training fields, and that of outputs from a typical speed."""
        self.channels.fit(samples)
        self.speed.fill_(speed)

    def settings(self) -> dict[str, Any]:
        given = {"predictors": self.predictors, "spacing": list(self.spacing), "remember_every": self.remember_every}
        return given | self.sizes
