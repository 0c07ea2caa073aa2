"""What the integrator steps through: a velocity at any place and time, with a coast."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import torch
from jaxtyping import Float, Int
from torch import Tensor

from driftnet.dynamics.coast import Coast
from driftnet.dynamics.sampler import Sample, Sampler, Time
from driftnet.dynamics.sphere import Pairs

Memory: TypeAlias = tuple[Tensor, ...] | None
"""What each particle carries from its past, for a flow that depends on it."""


class Flow(ABC):
    """A model bound to the fields of some windows."""

    dtype: torch.dtype
    """The precision of velocities. Positions always add up in float64."""
    most_added_error = 0.0
    """The most that `added_error` can be."""

    @abstractmethod
    def velocity(self, time: Time, position: Pairs, memory: Memory) -> Sample:
        """East and north velocity in m/s."""

    @abstractmethod
    def top_speed(self) -> float:
        """About the greatest speed anywhere, in m/s."""

    def remember(self, time: Time, position: Pairs, memory: Memory) -> Memory:
        """The memory for the next stretch of the track. It starts as None."""
        return memory

    def features(self, memory: Memory) -> Float[Tensor, "batch feature particle"] | None:
        """What a memory says of the local flow, for a spread to take its size from."""
        return None

    def plain_samplers(self) -> list[Sampler]:
        """If `velocity` is plain arithmetic on samples and the memory, so that it compiles: the list that it reads."""
        return []

    def inputs_used(self, time: Time, position: Pairs) -> Int[Tensor, "batch particle"] | None:
        """For a flow that makes do with the predictors at hand: those, as bits."""
        return None

    def added_error(self, time: Time, position: Pairs) -> Float[Tensor, "batch 1 particle"] | None:
        """For such a flow: the error (m/s a component) that the missing predictors add, if any are."""
        return None


@dataclass(frozen=True)
class Scene:
    flow: Flow
    coast: Coast
