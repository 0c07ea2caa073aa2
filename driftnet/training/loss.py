"""The roll-out of a batch of windows, and the loss of its tracks."""

from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from driftnet.data.windows import Batch
from driftnet.dynamics.coast import Coast
from driftnet.dynamics.flow import Scene
from driftnet.dynamics.integrator import integrate
from driftnet.dynamics.schedule import Schedule
from driftnet.dynamics.sphere import METRES_PER_DEGREE, Tracks, distance_km, path_km
from driftnet.models.base import VelocityModel
from driftnet.training.module import Scores

# The index of a track that hardly moves would swamp a batch, so this share of a typical path is added to each.
LEAST_PATH = 0.05


def roll_out(model: VelocityModel, batch: Batch, step: float, scheme: str) -> Tracks:
    grid = next(iter(batch.fields.values())).grid
    scene = Scene(model.flow(batch.fields), Coast(batch.land, grid))
    schedule = Schedule(batch.interval * (batch.tracks.shape[2] - 1), step, batch.interval, model.remember_every)
    # Mixed precision ends with the encoder: half precision would lose a slow particle's whole step.
    with torch.autocast(batch.tracks.device.type, enabled=False):
        return integrate(lambda *_: scene, batch.tracks[:, :, 0].mT.contiguous(), schedule, scheme=scheme).positions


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
        separation = distance_km(roll_out(model, batch, self.step, self.scheme)[real], truth) * observed
        loss = self.loss(separation, path_km(truth) * observed, observed, self.speed * batch.interval / 1e3)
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
