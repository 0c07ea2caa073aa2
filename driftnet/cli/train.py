"""`driftnet train`."""

from pathlib import Path

from omegaconf import OmegaConf

from driftnet.cli.benchmarks import load_benchmark, split_benchmark
from driftnet.cli.launch import Config
from driftnet.data.split import Parts, Split, require_dates
from driftnet.data.times import SECOND, as_interval, spell
from driftnet.errors import InputError
from driftnet.evaluation.results import METRICS
from driftnet.evaluation.runs import CONFIG
from driftnet.evaluation.table import print_results
from driftnet.evaluation.testing import evaluate_model
from driftnet.progress import note


def run(config: Config, folder: Path) -> None:
    split = Split(**config["split"])
    begin_run(config, folder)
    parts = split_benchmark(load_benchmark(config), split)
    require_dates(Parts(*(part.starts for part in parts)), split)
    note("Segments: " + ", ".join(f"{part.count:,} for {name}" for name, part in parts._asdict().items()))

    # Lightning takes seconds to import, which a mistake in the command should not wait for.
    from hydra.utils import instantiate

    from driftnet.training.checkpoint import save_model
    from driftnet.training.module import Fit
    from driftnet.training.network import new_network, train_network

    fit = Fit(**config["fit"] | {"step": as_interval(config["fit"]["step"], "fit.step") / SECOND})
    settings = {key: value for key, value in config["model"].items() if key != "name"}
    model = new_network(parts.train, config["inputs"]["quantities"], settings, config["seed"])
    logger = instantiate(config["logger"], save_dir=str(folder), _convert_="all")
    train_network(model, parts, fit, config["trainer"], logger, folder)
    model.provenance = identity(config) | {
        "data": parts.train.label,
        "synthetic": parts.train.synthetic,
        "period": [spell(parts.train.starts.min()), spell(parts.train.ends.max())],
        "box": list(map(float, parts.train.sources["ssc"].lattice.box)),
    }
    save_model(model, folder / "model.ckpt")
    print_results(evaluate_model(model, parts, identity(config), folder))
    note(f"The model, scores and figures are in {folder}")


def identity(config: Config) -> Config:
    names = {"region": config["region"]["name"], "split": config["split"]["name"]}
    return {"experiment": config["name"], **names, "seed": config["seed"]}


def begin_run(config: Config, folder: Path) -> None:
    """Keep the resolved config, unless the folder holds another run's results."""
    if (folder / METRICS).exists() and OmegaConf.to_container(OmegaConf.load(folder / CONFIG)) != config:
        raise InputError(f"{folder} holds the results of another run. Give hydra.run.dir a new folder.")
    OmegaConf.save(config, folder / CONFIG)
