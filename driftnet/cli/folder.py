"""A run's folder: its config, and taking up a run that was killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from driftnet.cli.launch import Config
from driftnet.errors import InputError
from driftnet.evaluation.results import CONFIG, METRICS, RESUME
from driftnet.io.atomic import written_whole
from driftnet.progress import note


def is_first_process(config: Config) -> bool:
    """False for the further tasks of a job that SLURM or torchrun started on several devices."""
    several = config["trainer"].get("strategy") == "ddp"
    return not several or os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0"


@contextmanager
def running_in(folder: Path, config: Config) -> Iterator[None]:
    """Hold the folder for this run. Results of another config are never overwritten, nor its training resumed."""
    with ExitStack() as stack:
        if is_first_process(config):
            try:
                stack.enter_context(_lock(folder))
            except Timeout:
                raise InputError(f"Another run is at work in {folder}. Give hydra.run.dir a new folder.") from None
            if any((folder / name).exists() for name in (METRICS, RESUME)) and not _made_by(folder, config):
                raise InputError(f"{folder} holds a run with other settings. Give hydra.run.dir a new folder.")
            with written_whole(folder / CONFIG) as draft:
                OmegaConf.save(config, draft)
            if config["trainer"].get("strategy") != "ddp":
                _adopt_killed_run(folder, config)
        yield
        if is_first_process(config):
            shutil.rmtree(folder / RESUME, ignore_errors=True)


def identity(config: Config) -> Config:
    """What tables know a run by."""
    sections = {key: config[key] for key in ("model", "fit")} | {"epochs": config["trainer"].get("max_epochs")}
    return {
        "experiment": config["name"],
        "model": config["model"]["name"],
        "region": config["region"]["name"],
        "split": config["split"]["name"],
        "seed": config["seed"],
        "settings": {key: str(value) for key, value in pd.json_normalize(sections).iloc[0].items()},
    }


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock", timeout=0)


def _made_by(folder: Path, config: Config) -> bool:
    return (folder / CONFIG).exists() and OmegaConf.to_container(OmegaConf.load(folder / CONFIG)) == config


def _adopt_killed_run(folder: Path, config: Config) -> None:
    """The same command gets a new time-stamped folder, so it looks beside that for what it left unfinished."""
    stamped = folder.parent if folder.name.isdigit() else folder
    earlier = stamped.parent.glob(f"????-??-??_*/{folder.relative_to(stamped) / RESUME}")
    for state in [] if (folder / RESUME).exists() else sorted(earlier, reverse=True):
        if not (state.parent / METRICS).exists() and _made_by(state.parent, config):
            try:
                with _lock(state.parent):
                    state.rename(folder / RESUME)
            except Timeout:
                continue
            note(f"Taking up the unfinished run in {state.parent}")
            return
