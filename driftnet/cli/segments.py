"""From a config to the segments of benchmark B1 or B2."""

import numpy as np

from driftnet.cli.downloads import downloaded_files
from driftnet.cli.launch import Config
from driftnet.cli.settings import build, data_root, given_files, regime_of
from driftnet.data.align import Extent
from driftnet.data.b2 import Cutting, b2
from driftnet.data.benchmark import Benchmark
from driftnet.data.files import Files
from driftnet.data.split import Parts, Split, require_dates
from driftnet.data.times import DAY, SECOND
from driftnet.errors import InputError
from driftnet.io.durations import as_interval
from driftnet.progress import note
from driftnet.synthetic.b1 import Releases, b1
from driftnet.synthetic.degrade import Degradation
from driftnet.synthetic.standin import B2_PRODUCTS, StandIn, stand_in_files
from driftnet.synthetic.twin import FIRST_FRAME, twin_files

INPUTS = {"b1": ("ssc", "ssh", "sst"), "b2": tuple(B2_PRODUCTS)}
KINDS = {"b1": ("twin", "files"), "b2": ("twin", "files", "download")}


def check(config: Config, split: Split | None) -> None:
    """Find what mistakes can be found from metadata alone; with `split`, also one that leaves a part too short."""
    benchmark, data, inputs = config["benchmark"], config["data"], config["inputs"]["quantities"]
    if data["name"] not in KINDS[benchmark]:
        raise InputError(f"{config['name']} runs on data={' or '.join(KINDS[benchmark])}, not data={data['name']}.")
    if not inputs or set(inputs) - set(INPUTS[benchmark]):
        raise InputError(f"{config['name']} cannot take inputs {inputs}: it has {', '.join(INPUTS[benchmark])}.")
    every = round(_releases(config).every) * SECOND if benchmark == "b1" else DAY
    extent = _extent(config)
    if data["name"] == "twin":
        stamps = extent.within_period(FIRST_FRAME + DAY * np.arange(regime_of(config).days), "the twin ocean")
    else:
        files = _b1_files(config) if benchmark == "b1" else _b2_files(config)
        for quantity in set(inputs) - {"ssc"}:
            files[quantity].quantity(quantity)
        currents = files["ssc"].quantity("ssc", "geo", "ssh")
        extent.lattice(currents)
        stamps = extent.times(currents)
    if split is not None and (split.name == "time" or benchmark == "b1") and split.name != "drifter":
        duration = as_interval(data["duration"], "data.duration")
        dates = np.arange(stamps[0], stamps[-1] - duration + SECOND, every).repeat(1 if split.name == "time" else 20)
        require_dates(Parts(*(dates[rows] for rows in split.parts(dates, dates + duration, dates))), split)


def load_benchmark(config: Config) -> Benchmark:
    """Prepare what is missing, except downloads."""
    data, inputs, root, extent = config["data"], config["inputs"]["quantities"], data_root(config), _extent(config)
    if config["benchmark"] == "b1":
        if data["name"] == "twin":
            return b1(root, *twin_files(regime_of(config), root), inputs, extent, _releases(config), "twin ocean")
        files = _b1_files(config)
        e1, e2 = (
            files["ssh"],
            files["ssc"] if data["e2"] else build(Degradation, data["degradation"], "data.degradation"),
        )
        label = f"Parcels tracks in {e1.name}, seen through {e2.name if isinstance(e2, Files) else 'a degradation'}"
        return b1(root, e1, e2, inputs, extent, _releases(config), label)

    files = _b2_files(config)
    synthetic = data["name"] == "twin"
    label = "twin ocean's stand-in for B2" if synthetic else f"{files['drifters'].name} in {files['ssc'].name}"
    cutting = build(Cutting, {key: data[key] for key in ("duration", "interval", "drogue", "max_gap")}, "data")
    return b2(root, {q: files[q] for q in ["ssc", *inputs]}, files["drifters"], extent, cutting, label, synthetic)


def load_parts(config: Config, split: Split) -> Parts[Benchmark]:
    """Segments in a gap of any field are dropped after the cuts are set, so other inputs share those cuts."""
    benchmark = load_benchmark(config)
    covered = benchmark.covered()
    if not covered.all():
        note(f"{np.sum(~covered):,} of {benchmark.count:,} segments fall in gaps of the fields, and are left out")
    parts = split.parts(benchmark.starts, benchmark.ends, benchmark.segments.id.to_numpy())
    return Parts(*(benchmark.subset(rows[covered[rows]]) for rows in parts))


def _extent(config: Config) -> Extent:
    margin = config["data"]["margin"] if config["benchmark"] == "b2" else 0.0
    return Extent(config["region"]["box"], config["data"]["period"], margin)


def _releases(config: Config) -> Releases:
    data = config["data"]
    timing = {key: data[key] for key in ("duration", "interval", "step", "seed")}
    return Releases.of(data["particles"], data["release_every"], margin=config["region"]["start_margin"], **timing)


def _b1_files(config: Config) -> dict[str, Files]:
    e1 = given_files(config, "e1", "the fields that stand for the truth")
    return {"ssc": given_files(config, "e2", "") if config["data"]["e2"] else e1, "ssh": e1, "sst": e1}


def _b2_files(config: Config) -> dict[str, Files]:
    data, inputs = config["data"], config["inputs"]["quantities"]
    if data["name"] == "download":
        return downloaded_files(config)
    if data["name"] == "twin":
        products = {quantity: B2_PRODUCTS[quantity] for quantity in ["ssc", *inputs]} | {"drifters": "gdp"}
        how = build(StandIn, data["stand_in"], "data.stand_in")
        return stand_in_files(regime_of(config), how, products, data_root(config), data["depth"])
    files = {key: given_files(config, key, f"the files that hold {key}") for key in ["drifters", *inputs]}
    # Without currents of their own, the grid, the coast and plain advection come from SSH.
    return files | {
        "ssc": files["ssh"] if "ssh" in files and not data["ssc"] else given_files(config, "ssc", "currents")
    }
