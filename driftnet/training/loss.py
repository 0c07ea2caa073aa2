"""The loss of tracks."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from driftnet.data.windows import Batch
from driftnet.dynamics.flow import Flow
from driftnet.dynamics.sphere import METRES_PER_DEGREE, distance_km, path_km, velocities
from driftnet.models.base import VelocityModel
from driftnet.training.module import Scores
from driftnet.training.roll_out import roll_out

# The index of a track that hardly moves would swamp a batch, so this share of a typical path is added to each.
LEAST_PATH = 0.05
# Over days, a roll-out's gradient is mostly chaos. The error of velocity along the true track steadies it.
ALONG_TRACK_WEIGHT = 2.0


def along_track_error(flow: Flow, batch: Batch) -> Float[Tensor, ""]:
    """The mean error (m/s) of the flow's velocity at the middle of each true leg that moves."""
    places, memory, predicted = batch.tracks.permute(2, 0, 3, 1).contiguous(), None, []
    with torch.autocast(places.device.type, enabled=False):
        for leg, (start, end) in enumerate(pairwise(places)):
            memory = flow.remember(leg * batch.interval, start, memory)
            predicted.append(flow.velocity((leg + 0.5) * batch.interval, (start + end) / 2, memory).values)
    truth = velocities(batch.tracks, batch.interval)
    errors = (torch.stack(predicted).permute(1, 3, 0, 2) - truth)[batch.observed[:, :, 1:] & truth.any(dim=3)]
    return errors.norm(dim=1).sum() / max(len(errors), 1)


@dataclass(frozen=True)
class TrackObjective:
    """The loss of each track that is rolled out from its start."""

    step: float
    scheme: str
    speed: float
    """Typical of the training tracks (m/s)."""
    published: bool = False

    def __call__(self, model: VelocityModel, batch: Batch) -> Scores:
        real = batch.observed[:, :, 0]
        truth, observed = batch.tracks[real], batch.observed[real]
        flow = model.flow(batch.fields)
        predicted = roll_out(flow, batch, self.step, self.scheme, model.remember_every)
        separation = distance_km(predicted[real], truth) * observed
        loss = self.loss(separation, path_km(truth) * observed, observed, self.speed * batch.interval / 1e3)
        if model.training and not self.published:
            loss = loss + ALONG_TRACK_WEIGHT * along_track_error(flow, batch) / self.speed
        return {"loss": loss, "separation_km": separation[observed[:, -1], -1].detach()}

    def loss(
        self,
        separation: Float[Tensor, "track obs"],
        path: Float[Tensor, "track obs"],
        observed: Bool[Tensor, "track obs"],
        typical_step_km: float,
    ) -> Float[Tensor, " track"]:
        """Mean separation, over that of a model at rest on a typical track, plus the Liu index.

        The published loss is 0.8 x the mean squared separation in degrees + 0.2 x the Liu index.
        """
        records = observed[:, 1:].sum(dim=1)
        typical = typical_step_km * records * (records + 1) / 2
        liu = separation.sum(dim=1) / (path.sum(dim=1) + LEAST_PATH * typical)
        if self.published:
            return 0.8 * (separation * 1e3 / METRES_PER_DEGREE).square().sum(dim=1) / records + 0.2 * liu
        # A track that joined under way counts by its length.
        return (separation.sum(dim=1) / typical + liu) * records / records.float().mean()
