"""Random velocities with a memory."""

import torch
from torch import Tensor


def renewed(noise: Tensor | None, kept: Tensor, fresh: Tensor) -> Tensor:
    """One exact step of an Ornstein-Uhlenbeck process, which starts in its steady state.

    `kept` is exp(-step / memory), times a turn if it is complex; `fresh` is a draw from that steady state.
    """
    return fresh if noise is None else kept * noise + torch.sqrt(1 - kept.abs() ** 2) * fresh
