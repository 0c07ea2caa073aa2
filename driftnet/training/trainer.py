"""Running Lightning: on one process or many, and on from where a killed run stopped."""

import logging
import math
import warnings
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, cast

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from torch import nn
from torch.multiprocessing import ProcessRaisedException
from torch.utils.data import Dataset

from driftnet.data.datamodule import DriftData
from driftnet.errors import InputError
from driftnet.evaluation.results import RESUME
from driftnet.progress import note, progress
from driftnet.training.module import DriftModule, Fit, Objective

# `max_epochs: auto` aims at so many steps, within so many epochs.
AUTO_STEPS = 400
AUTO_EPOCHS = (4, 20)


@dataclass(frozen=True)
class Training:
    fit: Fit
    trainer: Mapping[str, Any]
    """Arguments of Lightning's Trainer."""
    loggers: list[Logger]
    folder: Path
    seed: int

    @property
    def processes(self) -> int:
        trainer = new_trainer(self.trainer, max_epochs=1, logger=False)
        return trainer.num_devices * trainer.num_nodes

    def epochs(self, train: Dataset) -> int:
        if self.trainer["max_epochs"] != "auto":
            return int(self.trainer["max_epochs"])
        steps = len(cast(Sized, train)) / (self.fit.batch_size * self.processes)
        return min(max(math.ceil(AUTO_STEPS / steps), AUTO_EPOCHS[0]), AUTO_EPOCHS[1])

    def run(self, model: nn.Module, objective: Objective, train: Dataset, validation: Dataset) -> None:
        """Leave `model` with the weights that did best on validation."""
        last = self.folder / RESUME / "last.ckpt"
        if last.exists():
            note(f"Resuming from {last}")
        data = DriftData(train, validation, self.fit.batch_size, self.fit.workers, self.seed)
        module = DriftModule(model, objective, self.fit)
        callbacks = [Resumable(last), Report()]
        trainer = new_trainer(self.trainer, max_epochs=self.epochs(train), logger=self.loggers, callbacks=callbacks)
        try:
            trainer.fit(module, datamodule=data, ckpt_path=last if last.exists() else None, weights_only=True)
        except ProcessRaisedException as error:
            _, ours, message = str(error).rpartition(f"{InputError.__name__}: ")
            raise (InputError(message.strip()) if ours else error) from None
        # Spawned processes leave their best weights only there.
        best = torch.load(last, "cpu", weights_only=True)["best"] if last.exists() else module.best
        model.cpu().eval().load_state_dict(best["weights"])


def check_trainer(settings: Mapping[str, Any], here: bool) -> None:
    """Devices are looked for only if the job is to run `here`."""
    epochs = settings.get("max_epochs")
    if epochs != "auto" and (not isinstance(epochs, int) or epochs < 0):
        raise InputError(f"trainer.max_epochs={epochs} must be auto or a whole number, 0 or more.")
    try:
        _quieten()
        anywhere = {} if here else {"accelerator": "cpu", "devices": 1}
        Trainer(**{**settings, **anywhere, "max_epochs": 1, "logger": False})
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The trainer cannot start: {str(error).rstrip('.')}. trainer=cpu runs anywhere.") from error


def new_trainer(settings: Mapping[str, Any], **parts: Any) -> Trainer:
    _quieten()
    settings = dict(settings)
    several = settings.get("strategy") == "ddp" or settings.get("devices", 1) != 1 or settings.get("num_nodes", 1) > 1
    # submitit requeues the job itself, and Lightning must leave it the signal.
    cluster: Any = LightningEnvironment()
    if several and TorchElasticEnvironment.detect():
        cluster = TorchElasticEnvironment()
    elif several and SLURMEnvironment.detect():
        cluster = SLURMEnvironment(auto_requeue=False)
    if several and settings.get("strategy", "ddp") == "ddp":
        # Spawning hands each process its job. Lightning's default would run a whole sweep's command line anew.
        start: Any = "popen" if cluster.creates_processes_externally else "spawn"
        settings["strategy"] = DDPStrategy(start_method=start, broadcast_buffers=False)
    own = {
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "enable_checkpointing": False,
        "num_sanity_val_steps": 0,
        "use_distributed_sampler": False,
    }
    return Trainer(**{**own, **settings, **parts}, plugins=[cluster])


def _quieten() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.simplefilter("ignore", PossibleUserWarning)
    # Between Lightning and torch, or about a resumed run's own logs: nothing that a user could mend.
    warnings.filterwarnings("ignore", ".*(LeafSpec|precision=|Experiment logs directory|Grad strides)")


class Resumable(Callback):
    """Saves all that training needs to go on, whole, after every epoch."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        draft = self.path.with_suffix(".partial")
        try:
            trainer.save_checkpoint(draft, weights_only=False)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        if trainer.is_global_zero:
            draft.replace(self.path)
        trainer.strategy.barrier()


class Report(Callback):
    """Progress within each epoch, and a line after it: validation scores, and the share of its steps spent waiting."""

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        _quieten()

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.began, batches = monotonic(), int(trainer.num_training_batches) * trainer.is_global_zero
        self.epoch = f"Epoch {trainer.current_epoch + 1}/{trainer.max_epochs}"
        self.ticks = progress(range(batches), self.epoch, batches)
        self.stepped, self.waited = self.began, 0.0

    def on_train_batch_start(self, *_: Any) -> None:
        self.waited += monotonic() - self.stepped
        next(self.ticks, None)

    def on_train_batch_end(self, *_: Any) -> None:
        self.stepped = monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.ticks.close()
        logged = {key.removeprefix("validation/"): value for key, value in trainer.callback_metrics.items()}
        scores = ", ".join(f"{key} {logged[key]:.4g}" for key in ("loss", "separation_km") if key in logged)
        waiting = f"{self.waited / max(self.stepped - self.began, 1e-9):.0%} of training went on loading"
        if trainer.is_global_zero:
            note(f"{self.epoch}: validation {scores} ({monotonic() - self.began:.0f} s; {waiting})")
