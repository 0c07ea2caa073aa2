"""Time stepping on the sphere: the one loop behind training and prediction."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from driftnet.dynamics.coast import Status
from driftnet.dynamics.flow import Flow, Memory, Scene
from driftnet.dynamics.sampler import Time
from driftnet.dynamics.schedule import AT_RELEASE, Step
from driftnet.dynamics.schemes import SCHEMES, Scheme
from driftnet.dynamics.sphere import METRES_PER_DEGREE, Pairs, parallel_scale


@dataclass(frozen=True)
class Drift:
    positions: Float[Tensor, "batch particle obs 2"]
    """Degrees, continuous across every seam. A stopped particle keeps its last position."""
    status: Int[Tensor, "batch particle"]
    stopped_after: Float[Tensor, "batch particle"]
    """Seconds from release to the stop; NaN while afloat."""
    inputs_used: Int[Tensor, "batch particle obs"] | None
    """At each record, if the flow makes do with the predictors at hand."""


def integrate(
    scene_at: Callable[[Step, Pairs], Scene],
    start: Pairs,
    steps: Iterable[Step],
    release: Time = 0.0,
    scheme: str = "rk4",
    diffusivity: float = 0.0,
    generator: torch.Generator | None = None,
    wait: Float[Tensor, "batch particle"] | None = None,
) -> Drift:
    """Move particles from `start` (float64), differentiably.

    `scene_at` gives a scene that holds a step from some positions, so fields can be loaded as the particles
    come to them. `release` is when they start on the scenes' clock. `diffusivity` (m²/s) adds a random walk.
    A particle lies still at its start for the first `wait` seconds.
    """
    position, records, memory, afloat = start, [start], None, None
    scene = scene_at(AT_RELEASE, start)
    status, used = scene.coast.status(start), [scene.flow.inputs_used(release, start)]
    stopped_after = torch.where(status != Status.AFLOAT, 0.0, torch.nan).to(start.dtype)
    if status.any():
        afloat = (status == Status.AFLOAT)[:, None].to(start.dtype)

    for step in steps:
        scene, seconds = scene_at(step, position), step.end - step.start
        if step.remember:
            memory = scene.flow.remember(release + step.start, position, memory)
        move, known = _advect(scene.flow, SCHEMES[scheme], release, step, position, memory)
        if diffusivity:
            kick = torch.randn(move.shape, generator=generator, dtype=move.dtype, device=move.device)
            spread = math.sqrt(2 * diffusivity * abs(seconds)) / METRES_PER_DEGREE
            move = move + spread * kick / parallel_scale(position)
        if wait is not None:
            move = move * ((abs(step.end) - wait[:, None]) / abs(seconds)).clamp(0, 1).to(move.dtype)

        if known is not None:
            lost = ~known[:, 0] & (status == Status.AFLOAT)
            status = status.masked_fill(lost, Status.NO_DATA)
            stopped_after = stopped_after.masked_fill(lost, step.start)
            afloat = (status == Status.AFLOAT)[:, None].to(start.dtype)
        move = move.to(start.dtype) if afloat is None else move.to(start.dtype) * afloat
        end = position + move
        if (stop := scene.coast.first_stop(position, end)) is not None:
            share, fate = stop
            stops = (fate != Status.AFLOAT) & (status == Status.AFLOAT)
            status = torch.where(stops, fate, status)
            stopped_after = torch.where(stops, step.start + share * seconds, stopped_after)
            afloat = (status == Status.AFLOAT)[:, None].to(start.dtype)
            # Rounding must not leave a particle just outside, where it would be stopped anew at every step.
            end = (position + share[:, None] * move).clamp(
                torch.minimum(scene.coast.low, position), torch.maximum(scene.coast.high, position)
            )
        position = end
        if step.record:
            records.append(position)
            used.append(scene.flow.inputs_used(release + step.end, position))
    bits = [each for each in used if each is not None]
    return Drift(
        torch.stack(records).permute(1, 3, 0, 2), status, stopped_after, torch.stack(bits, 2) if bits else None
    )


def _advect(
    flow: Flow, scheme: Scheme, release: Time, step: Step, position: Pairs, memory: Memory
) -> tuple[Pairs, Bool[Tensor, "batch 1 particle"] | None]:
    """One step's displacement in degrees, and whether there is a velocity where it starts."""
    position = position.to(flow.dtype)
    reach = (step.end - step.start) / METRES_PER_DEGREE
    velocity, known = flow.velocity(release + step.start, position, memory)
    slope = velocity / parallel_scale(position)
    move = slope * (scheme.weights[0] * reach)
    for node, weight in zip(scheme.nodes[1:], scheme.weights[1:], strict=True):
        probe = torch.add(position, slope, alpha=node * reach)
        time = release + ((1 - node) * step.start + node * step.end)
        velocity, found = flow.velocity(time, probe, memory)
        ahead = velocity / parallel_scale(probe)
        # A stage that looks inland finds no data. It keeps the slope it came by, and the coast ends the step.
        slope = ahead if found is None else torch.where(found, ahead, slope)
        move = torch.add(move, slope, alpha=weight * reach)
    return move, known
