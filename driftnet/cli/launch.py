"""Running an experiment command under Hydra."""

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.utils import get_args_parser
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from driftnet.errors import InputError
from driftnet.imports import importing

Config = dict[str, Any]

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def launch(command: str, arguments: list[str]) -> None:
    """Call `check` of `driftnet.cli.<command>` on every job's config, and only then `run` on each."""

    def module() -> ModuleType:
        with importing():
            return import_module(f"driftnet.cli.{command}")

    refusals: list[InputError] = []

    def job(config: DictConfig) -> None:
        try:
            module().run(_plain(config), Path(HydraConfig.get().runtime.output_dir))
        except InputError as error:
            # Hydra repeats the overrides of a job that fails, which helps only in a sweep.
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            refusals.append(error)

    # Hydra then hands errors on, instead of printing a traceback for each.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    sys.argv[1:] = arguments
    flags = get_args_parser().parse_intermixed_args(arguments)
    try:
        if not (flags.help or flags.hydra_help or flags.cfg or flags.info or flags.shell_completion):
            for config in job_configs(command, flags.overrides, flags.multirun, flags.config_dir):
                module().check(config)
        hydra.main(str(CONF), command, version_base="1.3")(job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(str(error).partition("\nConfig search path")[0].strip()) from error
    if refusals:
        raise refusals[0]


def job_configs(
    command: str, overrides: list[str], multirun: bool = False, more: str | None = None
) -> Iterator[Config]:
    """The config of each job that the overrides ask for, each current in `HydraConfig` in its turn."""
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        if more is not None:
            loader.get_search_path().append("command-line", f"file://{Path(more).absolute()}")
            loader.repository.initialize_sources(loader.get_search_path())  # type: ignore[attr-defined]
        whole = loader.load_configuration(command, overrides, RunMode.MULTIRUN)
        jobs = [overrides]
        if multirun or whole.hydra.mode == RunMode.MULTIRUN:
            swept = [f"{key}={values}" for key, values in (whole.hydra.sweeper.get("params") or {}).items()]
            (jobs,) = BasicSweeper.split_arguments(
                OverridesParser.create(loader).parse_overrides(swept + overrides), None
            )
        for each in jobs:
            config = loader.load_configuration(command, each, RunMode.RUN)
            HydraConfig.instance().set_config(config)
            with open_dict(config):
                config = config.copy()
                del config["hydra"]
            yield _plain(config)


def _plain(config: DictConfig) -> Config:
    return cast(Config, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
