"""Where free paths first meet land, the edge of the fields, or a hole in the data."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from driftnet.dynamics.coast import Coast, Status
from driftnet.dynamics.sphere import Pairs


class Path(NamedTuple):
    """A stretch of steps, taken as if nothing could stop a particle that is afloat at its start."""

    start: Pairs
    offsets: Float[Tensor, "1+step batch 2 particle"]
    """Degrees from the start, before each step and after the last."""
    afloat: Bool[Tensor, "batch particle"]
    holes: Bool[Tensor, "step batch particle"] | None
    """Whether a particle begins a step without data; None if none does."""


class Stops(NamedTuple):
    window: Int[Tensor, " stop"]
    particle: Int[Tensor, " stop"]
    step: Int[Tensor, " stop"]
    share: Float[Tensor, " stop"]
    """Of that step, before the stop."""
    status: Int[Tensor, " stop"]
    place: Float[Tensor, "stop 2"]


def first_stops(path: Path, coast: Coast) -> Stops | None:
    """Only particles that come near a stop are followed step by step. None if there is no stop."""
    start, offsets = path.start.detach(), path.offsets.detach()
    suspects = coast.may_meet(start + offsets.amin(0), start + offsets.amax(0))
    if path.holes is not None:
        suspects |= path.holes.view(torch.uint8).amax(0).bool()
    window, particle = (suspects & path.afloat).nonzero(as_tuple=True)
    if not len(window):
        return None

    places = path.start[window, :, particle, None] + path.offsets.permute(1, 3, 2, 0)[window, particle]
    share, status = coast.first_stop(places[..., :-1], places[..., 1:], window)
    if path.holes is not None:
        lost = path.holes[:, window, particle].T
        share, status = share.masked_fill(lost, 0), status.masked_fill(lost, Status.NO_DATA)
    (rows,) = status.any(dim=1).nonzero(as_tuple=True)
    if not len(rows):
        return None

    step = status[rows].clamp(max=1).argmax(dim=1)
    window, share, before = window[rows], share[rows, step], places[rows, :, step]
    place = torch.lerp(before, places[rows, :, step + 1], share[:, None])
    return Stops(window, particle[rows], step, share, status[rows, step], coast.inside(place, window))
