"""What an experiment downloads, and where it then lies."""

import shlex
from pathlib import Path

from hydra.core.hydra_config import HydraConfig

from driftnet.cli.launch import Config
from driftnet.cli.settings import data_root
from driftnet.data.files import Files
from driftnet.errors import InputError
from driftnet.io.fetch import Product, Request, downloaded

# The overrides that bear on what is downloaded.
FETCH_KEYS = ("experiment", "benchmark", "region", "inputs", "data", "product", "paths")


def wanted(config: Config) -> tuple[dict[str, Product], Request, Path]:
    """The experiment's products by role, the request for them, and the downloads folder."""
    data = config["data"]
    if data["name"] != "download":
        raise InputError(
            f"{config['name']} with data={data['name']} downloads nothing: `driftnet train` makes its data."
        )
    if config["region"]["box"] is None or data["period"] is None or len(data["period"]) != 2:
        raise InputError("A download needs region.box=[west,east,south,north] and data.period=[first day,last day].")
    if config["benchmark"] == "fusion":
        roles = [*products_needed(config, [role for role in data["products"] if role != "drifters"]), "drifters"]
    else:
        roles = list(dict.fromkeys(["ssc", *config["inputs"]["quantities"], "drifters"]))
    if lacking := [role for role in roles if role not in data["products"]]:
        raise InputError(f"No product gives {lacking[0]}. Name one: +product@data.products.{lacking[0]}=NAME.")
    products = {role: Product(**data["products"][role]) for role in roles}
    start, end = map(str, data["period"])
    request = Request(tuple(config["region"]["box"]), start, end, data["depth"] or 0.0, data["margin"])
    return products, request, data_root(config) / "downloads"


def products_needed(config: Config, held: list[str]) -> list[str]:
    """The products of a fusion experiment's predictors and of its baseline."""
    names = [*config["inputs"]["baseline"], *(config["inputs"]["predictors"] or held)]
    needed = list(dict.fromkeys(name.partition(".")[0] for name in names))
    for unknown in (name for name in needed if name not in held):
        raise InputError(f"No product is named {unknown}. Choose inputs.predictors from {', '.join(held)}.")
    return needed


def downloaded_files(config: Config) -> dict[str, Files]:
    products, request, root = wanted(config)
    paths = {role: downloaded(product, request, root) for role, product in products.items()}
    if missing := [products[role].name for role, files in paths.items() if files is None]:
        overrides = [o for o in HydraConfig.get().overrides.task if o.lstrip("+~").startswith(FETCH_KEYS)]
        raise InputError(
            f"{config['name']} needs {', '.join(missing)}, not yet downloaded to {root}. Run\n\n"
            f"    {shlex.join(['driftnet', 'fetch', *overrides])}\n\n"
            "and add dry_run=true to see the size first. To try the experiment on synthetic data, add data=twin."
        )
    if not paths["drifters"]:
        raise InputError(f"{products['drifters'].name} has no drifter in this region and period. Widen either.")
    return {
        role: Files(
            paths[role] or [],
            product=role if config["benchmark"] == "fusion" else product.name,
            depth=product.depth_for(request) if product.gridded else None,
        )
        for role, product in products.items()
    }
