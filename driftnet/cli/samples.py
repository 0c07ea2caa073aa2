"""From a config to the samples of a fusion experiment."""

from dataclasses import replace

import pandas as pd

from driftnet.cli.downloads import downloaded_files, products_needed
from driftnet.cli.launch import Config
from driftnet.cli.settings import build, data_root, given_files, regime_of
from driftnet.data.align import Extent
from driftnet.data.company import companies
from driftnet.data.files import Files
from driftnet.data.fusion import choose, from_fields, from_table, sources_in
from driftnet.data.samples import Samples
from driftnet.data.split import Parts, Split
from driftnet.errors import InputError
from driftnet.synthetic.standin import FUSION_PRODUCTS, StandIn, stand_in_files


def check(config: Config) -> None:
    """Find what mistakes can be found from metadata alone."""
    if config["data"]["name"] == "table":
        assert given_files(config, "path", "a table of drifters with the products along their tracks").identity
    elif config["data"]["name"] == "twin":
        regime_of(config)
        products_needed(config, list(FUSION_PRODUCTS))
    else:
        files = _files(config)
        assert files.pop("drifters").identity
        choose(sources_in(files), _wanted(config), "data.products")


def load_samples(config: Config) -> tuple[Samples, list[str]]:
    """The samples, and the model's predictors. The samples also hold the baseline's, which come first."""
    data, extent = config["data"], Extent(config["region"]["box"], config["data"]["period"])
    if data["name"] == "table":
        samples = from_table(given_files(config, "path", ""), data["quantities"], _wanted(config), extent)
    else:
        files = _files(config)
        drifters, synthetic = files.pop("drifters"), data["name"] == "twin"
        label = "twin ocean's stand-in for fusion" if synthetic else drifters.name
        samples = from_fields(data_root(config), drifters, files, _wanted(config), extent, label, synthetic)
    return samples, list(choose(dict.fromkeys(samples.predictors), config["inputs"]["predictors"], samples.label))


def split_samples(samples: Samples, split: Split) -> Parts[Samples]:
    drifters, times = samples.table.drifter.to_numpy(object), samples.starts
    if split.name == "random":
        raise InputError("Samples an hour apart are near copies, so split=random tests nothing. Use time or drifter.")
    if split.name == "drifter" and split.apart_km:
        parts = split.parts_apart(drifters, companies(drifters, times, samples.positions, split.apart_km))
    else:
        parts = split.parts(times, times, drifters)
    return Parts(*map(samples.subset, parts))


def before_test(parts: Parts[Samples]) -> Samples:
    """A closed-form fit has nothing to choose on a validation part, and takes that too."""
    table = pd.concat([parts.train.table, parts.validation.table])
    return replace(parts.train, table=table.sort_values(["id", "time"], ignore_index=True))


def _wanted(config: Config) -> list[str]:
    inputs = config["inputs"]
    if inputs["predictors"] is not None:
        return [*inputs["baseline"], *inputs["predictors"]]
    return [*inputs["baseline"], "*"]


def _files(config: Config) -> dict[str, Files]:
    data = config["data"]
    if data["name"] == "download":
        return downloaded_files(config)
    if data["name"] == "twin":
        roles = {name: name for name in products_needed(config, list(FUSION_PRODUCTS))} | {"drifters": "spotter"}
        how = build(StandIn, data["stand_in"], "data.stand_in")
        return stand_in_files(regime_of(config), how, roles, data_root(config), None)
    if not data["products"]:
        raise InputError(
            f"{config['name']} needs data.drifters=PATH and +data.products.NAME=PATH for each product. "
            "Or give data=table data.path=FILE, or try it on synthetic data with data=twin."
        )
    products = {name: Files.of(files, product=name, depth=data["depth"]) for name, files in data["products"].items()}
    return products | {"drifters": given_files(config, "drifters", "the drifters' tracks")}
