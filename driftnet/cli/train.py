"""`driftnet train`. Lightning takes seconds to import, so it comes in only for a model that needs it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from driftnet.cli import samples, segments
from driftnet.cli.folder import identity, is_first_process, running_in
from driftnet.cli.launch import Config
from driftnet.cli.prepare import check_data
from driftnet.cli.settings import build, require_keys
from driftnet.cli.tracking import Tracking, check_logger, tracked
from driftnet.data.benchmark import Benchmark
from driftnet.data.lattice import Box
from driftnet.data.samples import Samples, along_segments, joined
from driftnet.data.split import Parts, Split, require_dates
from driftnet.data.times import spell
from driftnet.dynamics.sphere import mean_longitude, wrap
from driftnet.errors import InputError
from driftnet.evaluation.fusion import Skill, evaluate_fusion
from driftnet.evaluation.results import Results
from driftnet.evaluation.table import print_results
from driftnet.evaluation.testing import evaluate_model
from driftnet.forecast.familiarity import strengths
from driftnet.models.base import VelocityModel, quantity_of
from driftnet.models.points import PointModel
from driftnet.progress import note
from driftnet.training.checkpoint import NETWORKS, save_model
from driftnet.training.fusion import Fusion, fit_closed_form, require_samples, train_mlp
from driftnet.training.spread import Spreading, spread_on_samples, spread_on_segments

if TYPE_CHECKING:
    from driftnet.training.trainer import Training


def check(config: Config) -> None:
    model, split = config["model"], build(Split, config["split"], "split")
    if not isinstance(config["seed"], int) or config["seed"] < 0:
        raise InputError(f"seed={config['seed']} must be a whole number, 0 or more.")
    check_data(config, split)
    check_logger(config)
    if model["name"] in NETWORKS and config["benchmark"] != "fusion":
        sizes = {key: value for key, value in model.items() if key != "name"}
        require_keys(NETWORKS[model["name"]], sizes, "model")
        for key in (key for key, size in sizes.items() if not isinstance(size, int) or size < 1):
            raise InputError(f"model.{key}={sizes[key]} must be a whole number, 1 or more.")
    else:
        build(Fusion, model, "model")
        if config["benchmark"] != "fusion" and "sst" in config["inputs"]["quantities"]:
            raise InputError(f"model={model['name']} weighs vectors, and SST is none. Use model=driftnet.")
    build(Skill, config["skill"], "skill")
    build(Spreading, config["spread"], "spread")
    if config["fit"]:
        from pytorch_lightning import Trainer

        from driftnet.training.module import Fit
        from driftnet.training.trainer import check_trainer

        build(Fit, config["fit"], "fit")
        require_keys(Trainer, config["trainer"], "trainer")
        check_trainer(config["trainer"], here=not config["queued"])


def run(config: Config, folder: Path) -> None:
    with running_in(folder, config), tracked(config, folder) as tracking:
        results = (_on_samples if config["benchmark"] == "fusion" else _on_segments)(config, tracking)
        if results is not None:
            tracking.log(results)
            print_results(results, folder)
            note(f"The model, scores and figures are in {folder}")


def _on_segments(config: Config, tracking: Tracking) -> Results | None:
    split, inputs = build(Split, config["split"], "split"), config["inputs"]["quantities"]
    spreading = build(Spreading, config["spread"], "spread")
    parts = segments.load_parts(config, split)
    require_dates(Parts(*(part.starts for part in parts)), split)
    note("Segments: " + ", ".join(f"{part.count:,} for {name}" for name, part in parts._asdict().items()))
    model: VelocityModel
    if config["model"]["name"] in NETWORKS:
        from driftnet.training.network import new_network, train_network

        model = new_network(parts.train, inputs, config["model"], config["seed"])
        train_network(model, parts, _training(config, tracking))
    else:
        predictors = [parts.train.predictor(quantity) for quantity in inputs]
        model = _fit(config, tracking, Parts(*(along_segments(part, predictors) for part in parts)), predictors)
    if not is_first_process(config):
        return None
    if spreading.steps:
        spread_on_segments(model, parts, spreading, config["seed"])
    tracks, sources = parts.train.positions(), {p: parts.train.sources[quantity_of(p)] for p in model.predictors}
    seen = {
        "duration_s": parts.train.duration,
        "strengths": strengths(sources, tracks[:, 0, 0], tracks[:, 0, 1], parts.train.starts),
    }
    _keep(model, identity(config) | seen, parts.train, tracks.reshape(-1, 2), tracking.folder)
    return evaluate_model(model, parts, spreading.members, identity(config), tracking.folder)


def _on_samples(config: Config, tracking: Tracking) -> Results | None:
    everything, predictors = samples.load_samples(config)
    parts = samples.split_samples(everything, build(Split, config["split"], "split"))
    skill = build(Skill, config["skill"], "skill")
    note(
        f"Samples of {', '.join(predictors)}: " + ", ".join(f"{p.count:,} for {n}" for n, p in parts._asdict().items())
    )
    skill.require_segments(parts.test, by_drifter=config["split"]["name"] == "drifter")
    model, fitted_on = _fit(config, tracking, parts, predictors), joined(parts.train, parts.validation)
    if not is_first_process(config):
        return None
    spreading, how = build(Spreading, config["spread"], "spread"), build(Fusion, config["model"], "model")
    if spreading.steps:
        unseen = model if how.name == "mlp" else fit_closed_form(how, parts.train, predictors)
        spread_on_samples(model, unseen, parts, skill.days[0], spreading, config["seed"])
    speeds = {p: float(np.sqrt(2 * np.mean(fitted_on.inputs([p]) ** 2))) for p in model.predictors}
    _keep(model, identity(config) | {"strengths": speeds}, fitted_on, fitted_on.positions, tracking.folder)
    return evaluate_fusion(model, fitted_on, parts.test, skill, spreading.members, identity(config), tracking.folder)


def _fit(config: Config, tracking: Tracking, parts: Parts[Samples], predictors: Sequence[str]) -> PointModel:
    how = build(Fusion, config["model"], "model")
    require_samples(parts)
    if how.name == "mlp":
        return train_mlp(how, parts, predictors, _training(config, tracking))
    # A closed-form fit has nothing to choose on the validation part, and learns from that too.
    return fit_closed_form(how, joined(parts.train, parts.validation), predictors)


def _training(config: Config, tracking: Tracking) -> "Training":
    from driftnet.training.module import Fit
    from driftnet.training.trainer import Training

    fit = build(Fit, config["fit"], "fit")
    return Training(fit, config["trainer"], tracking.loggers(), tracking.folder, config["seed"])


def _keep(model: VelocityModel, about: Config, seen: Benchmark | Samples, places: np.ndarray, folder: Path) -> None:
    lon, lat = places.T
    model.provenance = about | {
        "data": seen.label,
        "synthetic": seen.synthetic,
        "depth_m": max(
            (source.depth_m or 0.0 for source in seen.sources.values() if source.quantity == "ssc"), default=0.0
        ),
        "period": [spell(seen.starts.min()), spell(seen.starts.max())],
        "box": list(Box.around(wrap(lon, mean_longitude(lon)), lat)),
    }
    save_model(model, folder / "model.ckpt")
