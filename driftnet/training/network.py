"""Training a network on the segments of a benchmark."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer, seed_everything
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from driftnet.data.benchmark import Benchmark
from driftnet.data.datamodule import DriftData
from driftnet.data.split import Parts
from driftnet.dynamics.sphere import velocities
from driftnet.models.driftnet import DriftNet
from driftnet.progress import note, progress
from driftnet.training.module import DriftModule, Fit

NORMALISATION_WINDOWS = 32


def new_network(train: Benchmark, inputs: Sequence[str], settings: Mapping[str, Any], seed: int) -> DriftNet:
    seed_everything(seed, verbose=False)
    predictors = [train.predictor(quantity) for quantity in inputs]
    return DriftNet(predictors, train.sources["ssc"].lattice.spacing, remember_every=train.interval, **settings)


def normalise(model: DriftNet, data: DriftData) -> None:
    """Scales come from the training part alone: its tracks, and windows spread evenly over it."""
    windows = data.train
    chosen = np.unique(np.linspace(0, len(windows) - 1, NORMALISATION_WINDOWS).astype(int))
    speed = velocities(torch.from_numpy(windows.tracks), windows.part.interval).norm(dim=-1).mean()
    model.normalise((windows.__getitems__([index]).fields for index in chosen), max(float(speed), 1e-3))


def train_network(
    model: DriftNet,
    parts: Parts[Benchmark],
    fit: Fit,
    trainer: Mapping[str, Any],
    logger: Logger,
    folder: Path,
) -> None:
    """Leave `model` with the weights that did best on the validation part."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    data = DriftData(parts, model.predictors, model.halo, fit.batch_size, fit.workers)
    normalise(model, data)
    module = DriftModule(model, fit, float(model.speed))
    best = ModelCheckpoint(folder / "checkpoints", "best", monitor="validation/loss", enable_version_counter=False)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", ".*LeafSpec")  # Between Lightning and torch; nothing a user can mend.
        Trainer(**{**quiet, **trainer}, logger=logger, callbacks=[best, Report()]).fit(module, datamodule=data)
    if best.best_model_path:
        module.load_state_dict(torch.load(best.best_model_path, "cpu", weights_only=True)["state_dict"])
    model.cpu().eval()


class Report(Callback):
    """Progress within each epoch, and a line of validation scores after it."""

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.began, batches = monotonic(), int(trainer.num_training_batches)
        self.epoch = f"Epoch {trainer.current_epoch + 1}/{trainer.max_epochs}"
        self.ticks = progress(range(batches), self.epoch, batches)

    def on_train_batch_start(self, *_: Any) -> None:
        next(self.ticks, None)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.ticks.close()
        scores = trainer.callback_metrics
        if "validation/loss" in scores:
            note(
                f"{self.epoch}: validation loss {scores['validation/loss']:.3f}, "
                f"separation {scores['validation/separation_km']:.1f} km ({monotonic() - self.began:.0f} s)"
            )
