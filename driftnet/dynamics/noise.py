"""Random numbers: with a memory, and from keys."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

# The shifts and the multipliers, as signed integers, of the SplitMix64 generator.
_SPLITMIX = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1))


def renewed(noise: Tensor | None, kept: Tensor, fresh: Tensor) -> Tensor:
    """One exact step of an Ornstein-Uhlenbeck process, which starts in its steady state.

    `kept` is exp(-step / memory), times a turn if it is complex; `fresh` is a draw from that steady state.
    """
    return fresh if noise is None else kept * noise + torch.sqrt(1 - kept.abs() ** 2) * fresh


def hashed(key: Int[Tensor, "*key"]) -> Int[Tensor, "*key"]:
    """64 random bits for each key. Torch's own generators give only a stream."""
    for shift, multiplier in _SPLITMIX:
        key = (key ^ (key >> shift) & (2 ** (64 - shift) - 1)) * multiplier
    return key


def normal_pair(bits: Int[Tensor, " key"]) -> Float[Tensor, "key 2"]:
    """Two independent standard normal numbers from what `hashed` gives."""
    halves = torch.stack([bits, bits >> 32], dim=1) & (2**32 - 1)
    return torch.special.ndtri((halves.double() + 0.5) / 2**32)
