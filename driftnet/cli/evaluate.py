"""`driftnet evaluate`."""

from pathlib import Path

from driftnet.cli.benchmarks import load_benchmark, split_benchmark
from driftnet.cli.launch import Config
from driftnet.cli.train import begin_run, identity
from driftnet.data.split import Split
from driftnet.errors import InputError
from driftnet.evaluation.runs import find_runs, print_runs
from driftnet.evaluation.table import print_results
from driftnet.evaluation.testing import evaluate_model
from driftnet.models.base import quantity_of
from driftnet.progress import note
from driftnet.training.checkpoint import load_model


def run(config: Config, folder: Path) -> None:
    if (config["runs"] is None) == (config["checkpoint"] is None):
        raise InputError("Give either runs=FOLDER, to gather finished runs, or checkpoint=FILE, to score a model.")
    if config["checkpoint"] is not None:
        _score_checkpoint(config, folder)
        return
    runs = config["runs"] if isinstance(config["runs"], list) else [config["runs"]]
    finished, failed = find_runs([str(place) for place in runs])
    print_runs(list(finished.values()))
    for unfinished in failed:
        print(f"Unfinished or failed: {unfinished}")
    if not finished:
        raise InputError("None of these runs has finished.")


def _score_checkpoint(config: Config, folder: Path) -> None:
    model, split = load_model(config["checkpoint"]), Split(**config["split"])
    config["inputs"]["quantities"] = [quantity_of(predictor) for predictor in model.predictors]
    begin_run(config, folder)
    parts = split_benchmark(load_benchmark(config), split)
    if not parts.test.count:
        raise InputError(f"split={split.name} leaves no segment to test on. split=none scores them all.")
    trained = {"experiment": f"{model.provenance.get('experiment', 'a model')} on {config['name']}"}
    print_results(evaluate_model(model, parts, identity(config) | trained, folder))
    note(f"The scores and figures are in {folder}")
