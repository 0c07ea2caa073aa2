"""The one way from a dataset to scores: split, fit, fit the error model, save, evaluate."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from driftnet.data.loads import CPU
from driftnet.data.source import mask_source
from driftnet.data.split import Parts, Split
from driftnet.datasets.base import Dataset
from driftnet.evaluation.calibration import MAX_TRACKS
from driftnet.evaluation.ensembles import HEADLINE, by_lead, reliability
from driftnet.evaluation.figures import separation_by_lead, track_map
from driftnet.evaluation.informed import INFORMED, Informant, scores_by_lead
from driftnet.evaluation.metrics import separations_km
from driftnet.evaluation.results import BY_LEAD, Results, score_tracks, with_energy_scores, write_tracks
from driftnet.evaluation.simple_models import simple_models
from driftnet.forecast.encodings import keeping_encodings
from driftnet.io.atomic import atomic_write
from driftnet.io.fingerprints import fingerprint, fingerprint_arrays
from driftnet.io.maps import save
from driftnet.models.base import VelocityModel, quantity_of
from driftnet.models.checkpoint import save_model
from driftnet.models.first_guess import ScaleBlend, TracerTransport
from driftnet.models.registry import new_model
from driftnet.models.weighted_sum import WeightedSum
from driftnet.progress import note
from driftnet.training.error_model import SpreadConfig, fit_error_model
from driftnet.training.first_guess import fit_simple_rule
from driftnet.training.fitters import fitter_of
from driftnet.training.settings import Training, is_first_process

MAX_SCORED_ENSEMBLES = 3000


@dataclass(frozen=True)
class Run:
    """What `train` and `evaluate` return."""

    model: VelocityModel
    """Ready for `simulate`."""
    results: Results
    folder: Path | None
    """Where its files are, if any were asked for."""

    @property
    def metrics(self) -> dict[str, Any]:
        """As in `metrics.json`: `metrics["test"]` has the scores of `"model"` and of each baseline."""
        return self.results.as_json()

    @property
    def scores(self) -> pd.DataFrame:
        """The test scores, with a row for the model and one for each baseline."""
        return pd.DataFrame(self.results.test).T


def split_for_training(dataset: Dataset, split: Split) -> Parts[Dataset]:
    parts = dataset.split(split)
    counts = ", ".join(f"{part.count:,} for {name}" for name, part in parts._asdict().items())
    note(f"{dataset.row_name.capitalize()}: {counts}")
    return parts


def fit_and_score(
    start: VelocityModel | Mapping[str, Any],
    inputs: Sequence[str],
    parts: Parts[Dataset],
    training: Training,
    spread: SpreadConfig,
    about: Mapping[str, Any],
    folder: Path | None,
) -> Run | None:
    """`start` is a model to go on from, or the settings of a new one. Only the first process of a job has a result."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(training.seed)
        model = deepcopy(start) if isinstance(start, VelocityModel) else new_model(start, parts.train.spec(inputs))
        earlier = model.provenance
        model.begin_training()
        weights = fingerprint_arrays(tensor.cpu().numpy() for tensor in model.state_dict().values())
        identity = fingerprint([parts.train.identity, parts.validation.identity, weights, about])
        unseen = fitter_of(model)(model, parts, replace(training, identity=identity))
        if not is_first_process(training.trainer):
            return None
        model.is_fitted = True
        known = parts.train.known_with(parts.validation)
        device = training.device if known.uses_device else CPU
        if spread.steps:
            placed = model.eval().on(device)
            fit_error_model(
                model=placed,
                unseen=(unseen or model).eval(),
                known=known,
                validation=parts.validation,
                config=spread,
                seed=training.seed,
            )
            model.spread = placed.spread
    model.provenance = dict(about) | known.provenance(model) | ({"continued_from": earlier["data"]} if earlier else {})
    if folder is not None:
        save_model(model, folder / "model.ckpt")
    return score(model.eval(), parts, spread, about, folder, device)


def baselines(parts: Parts[Dataset], predictors: Sequence[str]) -> dict[str, VelocityModel]:
    """Those that a model's inputs allow. Any that needs fitting is left out if there is nothing to fit it on."""
    samples, vectors, names = parts.train.known_with(parts.validation).baseline_data(predictors)
    models: dict[str, VelocityModel] = dict(simple_models(samples, vectors)) if vectors else {}
    if "ssh" in map(quantity_of, predictors):
        models["geostrophic"] = WeightedSum(["ssh"])
    for kind in (ScaleBlend, TracerTransport):
        if kind.name in names and parts.train.count and parts.validation.count:
            models[kind.name] = rule = kind.for_data(parts.train.spec(predictors))
            fit_simple_rule(rule, parts.train.segments(), parts.validation.segments())
    return {name: models[name] for name in names if name in models}


def best_with_spread(
    models: Mapping[str, VelocityModel], parts: Parts[Dataset], spread: SpreadConfig
) -> tuple[str, VelocityModel]:
    """The one that ends nearest to the validation tracks, with an error model that is fitted as any model's is."""
    held_out = parts.validation.for_calibration().forecaster(MAX_TRACKS)
    ends = {name: held_out.members(model, 1)[:, 0, -1] for name, model in models.items()}
    name = min(ends, key=lambda name: separations_km(held_out.observed[:, -1], ends[name]).mean())
    best = models[name]
    fit_error_model(best, best, parts.train, parts.validation, spread, seed=0, informed=False)
    return name, best


@torch.random.fork_rng(devices=[])
@keeping_encodings()
def score(
    model: VelocityModel,
    parts: Parts[Dataset],
    spread: SpreadConfig,
    about: Mapping[str, Any],
    folder: Path | None,
    device: torch.device = CPU,
) -> Run:
    """On the test part, beside the baselines. A `folder` gets tracks, figures and, last of all, `metrics.json`."""
    test, given = parts.test, model
    device = device if test.uses_device else CPU
    model = model.on(device)
    others = {name: each.on(device) for name, each in baselines(parts, model.predictors).items()}
    informant = None
    if test.has_drifters:
        informant = Informant(test.track_errors(model, [parts.train, parts.validation]), spread.own_track)
    tested = test.tested({"model": model, **others}, parts.train.known_with(parts.validation), informant)
    run = {**about, **tested.about, "data": test.data.label, "synthetic": test.data.synthetic}
    ensembles = {} if model.spread is None else {"model": model}
    if (
        ensembles
        and others
        and test.ensemble_baseline
        and spread.steps
        and parts.train.count
        and parts.validation.count
    ):
        note("Fitting the best baseline's spread")
        ensembles.update([best_with_spread(others, parts, spread)])
    if ensembles:
        note("Scoring ensembles")
    scored = {
        name: test.forecaster(MAX_SCORED_ENSEMBLES).scores(each, spread.members) for name, each in ensembles.items()
    }
    if ensembles and informant:
        informed = test.forecaster(MAX_SCORED_ENSEMBLES).informed(model, informant)
        scored[INFORMED] = informed.scores(model, spread.members)
    leads = {name: by_lead(each) for name, each in scored.items()}
    results = score_tracks(tested.tracks, run)
    last = {name: scores[list(HEADLINE)].iloc[-1].to_dict() for name, scores in leads.items()}
    more = (tested.scores, last, scores_by_lead(tested.tracks, leads) if informant else {})
    scores = {
        name: {k: v for each in (results.test, *more) for k, v in each.get(name, {}).items()} for name in results.test
    }
    results = replace(results, test=scores)
    if folder is not None:
        title = f"{about['experiment']}, test tracks\n{results.caption}"
        if leads:
            with atomic_write(folder / BY_LEAD) as draft:
                pd.concat(leads, names=["simulator"]).to_csv(draft)
            save(reliability(leads, title), folder / "reliability.png")
        paired = test.ensemble_baseline and scored
        write_tracks(with_energy_scores(tested.tracks, scored) if paired else tested.tracks, results, folder)
        tested.write(folder, f"{about['experiment']}\n{results.caption}")
        save(track_map(tested.tracks, mask_source(test.sources.values()), title), folder / "tracks.png")
        save(separation_by_lead(tested.tracks, title), folder / "separation.png")
        results.write(folder)
    return Run(given, results, folder)


def describe_run(
    name: str, model: Mapping[str, Any], fit: Mapping[str, Any], epochs: Any, **more: Any
) -> dict[str, Any]:
    """What tables know a run by. `more` is its `region`, `split` and `seed`."""
    settings = pd.json_normalize({"model": dict(model), "fit": dict(fit), "epochs": epochs}).iloc[0]
    return {"experiment": name, "model": model["name"], **more, "settings": {k: str(v) for k, v in settings.items()}}


def describe_scoring(model: VelocityModel, about: Mapping[str, Any]) -> dict[str, Any]:
    """The same for a model that was trained elsewhere."""
    trained = model.provenance
    name = f"trained on {trained.get('data', 'other data')}"
    if region := trained.get("region"):
        name = f"{trained['experiment']} {name}, {region}"
    return {
        **about,
        **{key: trained[key] for key in ("model", "seed", "settings") if key in trained},
        "experiment": name,
    }
