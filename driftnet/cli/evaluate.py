"""`driftnet evaluate`."""

from pathlib import Path

from driftnet.cli import samples, segments
from driftnet.cli.folder import identity, running_in
from driftnet.cli.launch import Config
from driftnet.cli.prepare import check_data
from driftnet.cli.settings import build
from driftnet.data.samples import joined
from driftnet.data.split import Split
from driftnet.errors import InputError
from driftnet.evaluation.comparison import compare, find_runs
from driftnet.evaluation.fusion import Skill, evaluate_fusion
from driftnet.evaluation.report import write_report
from driftnet.evaluation.table import print_comparison, print_results
from driftnet.evaluation.testing import evaluate_model
from driftnet.models.base import VelocityModel, quantity_of
from driftnet.models.points import PointModel
from driftnet.progress import note
from driftnet.training.checkpoint import load_model
from driftnet.training.spread import Spreading


def check(config: Config) -> None:
    if (config["runs"] is None) == (config["checkpoint"] is None):
        raise InputError("Give either runs=FOLDER, to gather finished runs, or checkpoint=FILE, to score a model.")
    if config["checkpoint"] is None:
        find_runs(_places(config))
    else:
        build(Split, config["split"], "split")
        check_data(_for_model(config, load_model(str(config["checkpoint"]))), None)


def run(config: Config, folder: Path) -> None:
    if config["checkpoint"] is not None:
        _score_checkpoint(config, folder)
    else:
        comparison = compare(*find_runs(_places(config)))
        print_comparison(comparison)
        write_report(comparison, folder)
    note(f"Tables and figures are in {folder}")


def _places(config: Config) -> list[str]:
    return [str(place) for place in (config["runs"] if isinstance(config["runs"], list) else [config["runs"]])]


def _for_model(config: Config, model: VelocityModel) -> Config:
    """The experiment gives the data, and the checkpoint the inputs."""
    quantities = [quantity_of(predictor) for predictor in model.predictors]
    if config["benchmark"] == "fusion" and not isinstance(model, PointModel):
        raise InputError(f"A {model.name} model needs whole fields. Score it with a b1 or b2 experiment.")
    if config["benchmark"] != "fusion" and len(set(quantities)) < len(quantities):
        raise InputError(f"The model fuses {', '.join(model.predictors)}. Score it with a fusion experiment.")
    return config | {"inputs": config["inputs"] | {"quantities": quantities, "predictors": model.predictors}}


def _score_checkpoint(config: Config, folder: Path) -> None:
    model, split = load_model(str(config["checkpoint"])), build(Split, config["split"], "split")
    config = _for_model(config, model)
    trained = {key: model.provenance[key] for key in ("model", "seed", "settings") if key in model.provenance}
    run = identity(config) | trained | {"experiment": f"trained on {model.provenance.get('data', 'other data')}"}
    if region := model.provenance.get("region"):
        run["experiment"] = f"{model.provenance['experiment']} {run['experiment']}, {region}"
    members = build(Spreading, config["spread"], "spread").members
    with running_in(folder, config):
        if isinstance(model, PointModel) and config["benchmark"] == "fusion":
            skill, points = build(Skill, config["skill"], "skill"), samples.load_samples(config)[0]
            train, validation, test = samples.split_samples(points, split)
            skill.require_segments(test, by_drifter=config["split"]["name"] == "drifter")
            results = evaluate_fusion(model, joined(train, validation), test, skill, members, run, folder)
        else:
            parts = segments.load_parts(config, split)
            if not parts.test.count:
                raise InputError(f"split={split.name} leaves no segment to test on. split=none scores them all.")
            results = evaluate_model(model, parts, members, run, folder)
    print_results(results, folder)
