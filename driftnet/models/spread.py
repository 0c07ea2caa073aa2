"""Learned spread: the random velocity that makes an ensemble of a model's one track."""

import math
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from driftnet.dynamics.flow import Flow, Memory
from driftnet.dynamics.noise import renewed
from driftnet.dynamics.sampler import Sample, Sampler, Time
from driftnet.dynamics.sphere import Pairs

HIDDEN = 16
# The local flow changes the size by at most this factor either way, however strange the fields.
MOST_LOCAL_FACTOR = 5.0


class Spread(nn.Module):
    """A velocity that is renewed every `interval` seconds, with a size (m/s a component) and a memory (s).

    With `features`, the size follows what the model sees of the local flow. Each member also keeps a log-normal
    factor of its own, of log-deviation `tail`: real errors are mostly small and now and then large.
    """

    scale: Tensor
    """Calibration's factor on the size."""
    tail: Tensor

    def __init__(self, interval: float, features: int = 0, size: float = 0.1, memory: float = 86400.0) -> None:
        super().__init__()
        self.interval, self.features = float(interval), features
        self.log_size, self.log_memory = (nn.Parameter(torch.tensor(math.log(value))) for value in (size, memory))
        self.local = None
        if features:
            self.local = nn.Sequential(nn.Linear(features, HIDDEN), nn.SiLU(), last := nn.Linear(HIDDEN, 1, bias=False))
            nn.init.zeros_(last.weight)
        self.register_buffer("scale", torch.tensor(1.0))
        self.register_buffer("tail", torch.tensor(0.0))

    def draw(
        self,
        like: Pairs,
        state: Memory,
        generator: torch.Generator,
        features: Float[Tensor, "batch feature particle"] | None = None,
        added: Float[Tensor, "batch 1 particle"] | None = None,
    ) -> tuple[Pairs, tuple[Tensor, ...]]:
        """The next interval's random velocity for particles laid out as `like`, and the state for the one after.

        `added` is the size of a further, independent error.
        """
        fresh = torch.randn(len(like), 2 + (state is None), like.shape[2], generator=generator, device=like.device)
        previous, factor = state or (None, torch.exp(self.tail * fresh[:, 2:]))
        kept = torch.exp(-self.interval / self.log_memory.exp())
        noise = renewed(previous, kept, fresh[:, :2])
        size = self.scale * self.log_size.exp() * factor
        if self.local is not None and features is not None:
            size = size * MOST_LOCAL_FACTOR ** torch.tanh(self.local(features.mT).mT)
        if added is not None:
            size = torch.hypot(size, added * factor)
        return size * noise, (noise, factor)

    @property
    def size(self) -> float:
        return float(self.scale * self.log_size.detach().exp())

    def settings(self) -> dict[str, Any]:
        return {"interval": self.interval, "features": self.features}


class Perturbed(Flow):
    """A flow plus a spread's random velocity. The memory is that velocity, the spread's state, then the flow's."""

    def __init__(self, flow: Flow, spread: Spread, generator: torch.Generator) -> None:
        self.flow, self.spread, self.generator, self.dtype = flow, spread, generator, flow.dtype

    def velocity(self, time: Time, position: Pairs, memory: Memory) -> Sample:
        assert memory is not None
        velocity, known = self.flow.velocity(time, position, memory[3:] or None)
        return Sample(velocity + memory[0], known)

    def remember(self, time: Time, position: Pairs, memory: Memory) -> Memory:
        inner = self.flow.remember(time, position, memory and (memory[3:] or None))
        features = self.flow.features(inner) if self.spread.features else None
        added = self.flow.added_error(time, position)
        velocity, state = self.spread.draw(position, memory and memory[1:3], self.generator, features, added)
        return velocity, *state, *(inner or ())

    def plain_samplers(self) -> list[Sampler]:
        return self.flow.plain_samplers()

    def inputs_used(self, time: Time, position: Pairs) -> Int[Tensor, "batch particle"] | None:
        return self.flow.inputs_used(time, position)

    def top_speed(self) -> float:
        return self.flow.top_speed() + 8 * math.hypot(self.spread.size, self.flow.most_added_error)
