"""From a config to the data of an experiment."""

from pathlib import Path

import numpy as np

from driftnet.cli.downloads import downloaded_files
from driftnet.cli.launch import Config
from driftnet.data.align import Extent
from driftnet.data.b2 import Cutting, b2
from driftnet.data.benchmark import Benchmark
from driftnet.data.files import Files
from driftnet.data.split import Parts, Split
from driftnet.errors import InputError
from driftnet.progress import note
from driftnet.synthetic.b1 import Releases, b1
from driftnet.synthetic.degrade import Degradation
from driftnet.synthetic.regime import Regime
from driftnet.synthetic.standin import PRODUCTS, StandIn, stand_in_files
from driftnet.synthetic.twin import twin_files


def load_benchmark(config: Config) -> Benchmark:
    """Prepare what is missing, except downloads."""
    builders = {"b1": _b1, "b2": _b2}
    if config["benchmark"] not in builders:
        raise InputError(f"benchmark={config['benchmark']} is unknown. Choose from {', '.join(builders)}.")
    return builders[config["benchmark"]](config, Path(config["paths"]["data"]).expanduser())


def split_benchmark(benchmark: Benchmark, split: Split) -> Parts[Benchmark]:
    """Segments in a gap of any field are dropped after the cuts are set, so other inputs share those cuts."""
    covered = benchmark.covered()
    if not covered.all():
        note(f"{np.sum(~covered):,} of {benchmark.count:,} segments fall in gaps of the fields, and are left out")
    parts = split.parts(benchmark.starts, benchmark.ends, benchmark.segments.id.to_numpy())
    return Parts(*(benchmark.subset(rows[covered[rows]]) for rows in parts))


def regime_of(config: Config) -> Regime:
    region = config["region"]
    if region["twin"] is None:
        raise InputError(f"region={region['name']} has no twin ocean. Use region=ne_pacific or region=gulf_stream.")
    return Regime(**region["twin"])


def _given(config: Config, key: str, what: str) -> Files:
    data = config["data"]
    if data[key] is None:
        raise InputError(f"{config['name']} with data=files needs data.{key}=PATH: {what}.")
    return Files.of(data[key], depth=data["depth"])


def _b1(config: Config, root: Path) -> Benchmark:
    data, inputs = config["data"], config["inputs"]["quantities"]
    extent = Extent(config["region"]["box"], data["period"])
    timing = {key: data[key] for key in ("duration", "interval", "step", "seed")}
    releases = Releases.of(data["particles"], data["release_every"], margin=config["region"]["start_margin"], **timing)
    if lacking := set(inputs) - {"ssc", "ssh", "sst"}:
        raise InputError(f"B1 has no {', '.join(lacking)}: its inputs are ssc, ssh and sst. Use a b2 experiment.")
    if data["name"] == "twin":
        return b1(root, *twin_files(regime_of(config), root), inputs, extent, releases, "twin ocean")
    if data["name"] != "files":
        raise InputError(f"B1 runs on data=twin or data=files, not data={data['name']}.")
    e1 = _given(config, "e1", "the fields that stand for the truth")
    e2 = Degradation(**data["degradation"]) if data["e2"] is None else _given(config, "e2", "")
    label = f"Parcels tracks in {e1.name}, seen through {e2.name if isinstance(e2, Files) else 'a degradation'}"
    return b1(root, e1, e2, inputs, extent, releases, label)


def _b2(config: Config, root: Path) -> Benchmark:
    data = config["data"]
    extent = Extent(config["region"]["box"], data["period"], data["margin"])
    quantities = list(dict.fromkeys(["ssc", *config["inputs"]["quantities"]]))
    if unknown := set(quantities) - set(PRODUCTS):
        raise InputError(f"B2 has no {', '.join(unknown)}: its inputs are ssc, ssh, sst, wind and ekman.")
    cutting = Cutting(data["duration"], data["interval"], data["drogue"], data["max_gap"])
    if data["name"] == "twin":
        files = stand_in_files(
            regime_of(config), StandIn(**data["stand_in"]), [*quantities, "drifters"], root, data["depth"]
        )
        label = "twin ocean's stand-in products and drifters"
    elif data["name"] == "download":
        files = downloaded_files(config)
        label = f"{files['drifters'].name} in {files['ssc'].name}"
    else:
        files = {
            q: _given(config, q, f"the files that hold {q}") for q in ["drifters", *config["inputs"]["quantities"]]
        }
        if "ssc" not in files:
            # Without currents of their own, the grid, the coast and plain advection come from SSH.
            files["ssc"] = files["ssh"] if data["ssc"] is None and "ssh" in files else _given(config, "ssc", "currents")
        label = f"{files['drifters'].name} in {files['ssc'].name}"
    products = {quantity: files[quantity] for quantity in quantities}
    return b2(root, products, files["drifters"], extent, cutting, label, synthetic=data["name"] == "twin")
