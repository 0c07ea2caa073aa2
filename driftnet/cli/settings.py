"""From plain config values to checked objects."""

from collections.abc import Callable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from driftnet.cli.launch import Config
from driftnet.data.files import Files
from driftnet.errors import InputError
from driftnet.synthetic.regime import Regime

T = TypeVar("T")


def require_keys(target: Callable[..., Any], values: Mapping[str, Any], key: str) -> None:
    known = list(signature(target).parameters)
    for unknown in (name for name in values if name not in known):
        raise InputError(f"{key}.{unknown} is no setting. Choose from {', '.join(known)}.")


def build(kind: type[T], values: Mapping[str, Any], key: str) -> T:
    """The dataclass of the config's section `key`."""
    require_keys(kind, values, key)
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause from None
        raise InputError(f"{key}.{first['loc'][0]}={first['input']!r}: {first['msg']}.") from None


def data_root(config: Config) -> Path:
    return Path(str(config["paths"]["data"])).expanduser().absolute()


def regime_of(config: Config) -> Regime:
    region = config["region"]
    if region["twin"] is None:
        raise InputError(f"region={region['name']} has no twin ocean. Use region=ne_pacific or region=gulf_stream.")
    return build(Regime, region["twin"], "region.twin")


def given_files(config: Config, key: str, what: str) -> Files:
    data = config["data"]
    if data[key] is None:
        raise InputError(f"{config['name']} with data={data['name']} needs data.{key}=PATH: {what}.")
    return Files.of(data[key], depth=data["depth"])
