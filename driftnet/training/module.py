"""The LightningModule: a roll-out, its loss and an optimiser."""

from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from driftnet.data.windows import Batch
from driftnet.dynamics.coast import Coast
from driftnet.dynamics.flow import Scene
from driftnet.dynamics.integrator import integrate
from driftnet.dynamics.schedule import Schedule
from driftnet.dynamics.sphere import Tracks, distance_km
from driftnet.errors import InputError
from driftnet.models.base import VelocityModel
from driftnet.training.loss import track_loss


@dataclass(frozen=True)
class Fit:
    learning_rate: float
    weight_decay: float
    batch_size: int
    """Windows, each with all its tracks."""
    workers: int
    step: float
    """Seconds."""
    scheme: str


def roll_out(model: VelocityModel, batch: Batch, step: float, scheme: str) -> Tracks:
    grid = next(iter(batch.fields.values())).grid
    scene = Scene(model.flow(batch.fields), Coast(batch.land, grid))
    duration = batch.interval * (batch.tracks.shape[2] - 1)
    schedule = Schedule(duration, step, batch.interval, model.remember_every)
    return integrate(lambda *_: scene, batch.tracks[:, :, 0].mT.contiguous(), schedule, scheme=scheme).positions


class DriftModule(LightningModule):
    def __init__(self, model: VelocityModel, fit: Fit, speed: float) -> None:
        """`speed` (m/s) is typical of the training tracks, and scales the loss."""
        super().__init__()
        self.model, self.fit, self.speed = model, fit, speed

    def training_step(self, batch: Batch, batch_index: int) -> Tensor:
        loss, _ = self._loss(batch)
        if not loss.isfinite():
            raise InputError(
                f"The loss is not finite at step {self.global_step}. Lower fit.learning_rate, "
                "or look for fill values in the fields with `driftnet inspect`."
            )
        self.log("train/loss", loss, batch_size=len(batch.tracks))
        return loss

    def validation_step(self, batch: Batch, batch_index: int) -> None:
        loss, predicted = self._loss(batch)
        separation = distance_km(predicted[:, :, -1], batch.tracks[:, :, -1])[batch.observed[:, :, -1]]
        scores = {"validation/loss": loss.float(), "validation/separation_km": separation.mean().float()}
        self.log_dict(scores, batch_size=len(separation), sync_dist=True)

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.AdamW(self.parameters(), self.fit.learning_rate, weight_decay=self.fit.weight_decay)
        steps = max(int(self.trainer.estimated_stepping_batches), 3)
        cycle = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, self.fit.learning_rate, steps, pct_start=max(0.05, 2 / steps), cycle_momentum=False
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": cycle, "interval": "step"}}

    def _loss(self, batch: Batch) -> tuple[Tensor, Tracks]:
        predicted = roll_out(self.model, batch, self.fit.step, self.fit.scheme)
        return track_loss(predicted, batch.tracks, batch.observed, self.speed * batch.interval / 1e3), predicted
