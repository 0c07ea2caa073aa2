"""Free motion through a stretch of steps, with nothing to stop it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from driftnet.dynamics.compiled import Kernels, compiled
from driftnet.dynamics.flow import Flow, Memory
from driftnet.dynamics.sampler import Time
from driftnet.dynamics.schedule import Step
from driftnet.dynamics.schemes import Advance, Moving, Scheme, advance
from driftnet.dynamics.sphere import Pairs
from driftnet.dynamics.stops import Path

# With fewer, torch shares out only the lightest operations of a step, which costs more than it saves.
THREAD_PARTICLES = 16_384


class Stepper:
    """Carries the flow's memory from one stretch to the next."""

    def __init__(
        self,
        scheme: Scheme,
        release: Time,
        diffusivity: float,
        generator: torch.Generator | None,
        wait: Float[Tensor, "batch particle"] | None,
        kernels: Kernels | None,
    ) -> None:
        self.scheme, self.release, self.kernels = scheme, release, kernels
        self.diffusivity, self.generator, self.wait = diffusivity, generator, wait
        # Stages at one time get one object, by which samplers know the time again.
        self.clock: Callable[[float], Time] = lru_cache(1)(lambda seconds: release + seconds)
        self.memory: Memory = None
        self.bound: tuple[Flow, Advance] | None = None

    def through(self, steps: Sequence[Step], flow: Flow, start: Pairs, afloat: Bool[Tensor, "batch particle"]) -> Path:
        rounded, gate = start.to(flow.dtype), afloat[:, None].to(flow.dtype)
        offset = torch.zeros_like(rounded)
        offsets, knowns = [offset], []
        for step in steps:
            if step.remember:
                self.memory = flow.remember(self.clock(step.start), start + offset, self.memory)
            moving = Moving(rounded, offset, self._gate(step, gate), self._kick(step, offset), self.memory)
            offset, known = self._advance(flow, moving)(step.start, step.end, moving)
            offsets.append(offset)
            knowns.append(known)
        holes = None
        if any(known is not None for known in knowns):
            everywhere = torch.ones_like(afloat[:, None])
            holes = ~torch.stack([everywhere if known is None else known for known in knowns])[:, :, 0]
        return Path(start, torch.stack(offsets), afloat, holes)

    def _gate(self, step: Step, afloat: Tensor) -> Float[Tensor, "batch 1 particle"]:
        if self.wait is None:
            return afloat
        return afloat * ((abs(step.end) - self.wait[:, None]) / abs(step.end - step.start)).clamp(0, 1).to(afloat.dtype)

    def _kick(self, step: Step, like: Pairs) -> Pairs | None:
        if not self.diffusivity:
            return None
        seconds = step.end - step.start
        speed = math.copysign(math.sqrt(2 * self.diffusivity / abs(seconds)), seconds)
        return torch.randn(like.shape, generator=self.generator, dtype=like.dtype, device=like.device).mul_(speed)

    def _advance(self, flow: Flow, like: Moving) -> Advance:
        if self.bound is None or self.bound[0] is not flow:
            quick = self.kernels and compiled(flow, self.scheme, self.release, like, self.kernels)
            plain = partial(advance, flow, self.scheme, self.clock)
            few = like.gate.numel() < THREAD_PARTICLES and not torch.is_grad_enabled()
            self.bound = flow, quick or (_one_thread()(plain) if few else plain)
        return self.bound[1]


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
