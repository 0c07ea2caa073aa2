"""The training loss: mean separation and the Liu index."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from driftnet.dynamics.sphere import Tracks, distance_km, path_km

# The index of a track that hardly moves would swamp a batch, so this share of a typical path is added to each.
LEAST_PATH = 0.05


def track_loss(
    predicted: Tracks, truth: Tracks, observed: Bool[Tensor, "*track obs"], typical_step_km: float
) -> Float[Tensor, ""]:
    """Summed separations over summed path lengths: once those of a typical track, and once each track's own.

    Both terms are 0 for a perfect model and near 1 for one at rest. A track counts by its number of records.
    """
    separation = (distance_km(predicted, truth) * observed).sum(-1)
    path = (path_km(truth) * observed).sum(-1)
    typical = typical_step_km * (torch.arange(observed.shape[-1], device=observed.device) * observed).sum(-1)
    records = observed[..., 1:].sum(-1)
    typical = typical.clamp(min=typical_step_km)
    return (records * separation * (1 / typical + 1 / (path + LEAST_PATH * typical))).sum() / records.sum()
