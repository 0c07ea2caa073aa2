"""Running an experiment command under Hydra."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from driftnet.errors import InputError

Config = dict[str, Any]

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def launch(command: str, overrides: list[str]) -> None:
    """Call `driftnet.cli.<command>.run` with the resolved config, as plain values, and the job's folder."""

    def job(config: DictConfig) -> None:
        plain = cast(Config, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
        import_module(f"driftnet.cli.{command}").run(plain, Path(HydraConfig.get().runtime.output_dir))

    # Hydra then hands errors on, instead of printing a traceback for each.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    sys.argv[1:] = overrides
    try:
        hydra.main(str(CONF), command, version_base="1.3")(job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(str(error).partition("\nConfig search path")[0].strip()) from error
