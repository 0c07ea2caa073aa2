"""What every model is to the integrator, the trainer and the checkpoint."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from torch import nn

from driftnet.dynamics.field import Field
from driftnet.dynamics.flow import Flow


def quantity_of(predictor: str) -> str:
    """`ssc` of `glorys12.ssc`, or of a bare `ssc`."""
    return predictor.rpartition(".")[2]


class VelocityModel(nn.Module, ABC):
    """Turns fields into a flow."""

    name: ClassVar[str]
    """What configs and checkpoints call it."""
    spacing: tuple[float, float] | None = None
    """If set, all predictors must come on one grid of this spacing, and on the first one's clock."""
    halo: int = 1
    """Nodes around a particle that bear on its velocity."""
    stride: int = 1
    """Pieces of a grid give the same velocities only if they start at multiples of this."""
    remember_every: float | None = None
    """Seconds between renewals of the flow's memory. A model with a memory cannot run backward."""

    def __init__(self, predictors: Sequence[str]) -> None:
        super().__init__()
        self.predictors = list(predictors)
        """The fields that it needs, as `product.quantity` or `quantity`."""
        self.provenance: dict[str, Any] = {}
        """What it was trained on, as plain values."""

    @abstractmethod
    def flow(self, fields: Mapping[str, Field]) -> Flow:
        """Bind the model to a field for each predictor."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, as plain values."""
