"""Fitting a model's spread by the energy score on training tracks, and calibrating it on validation ones."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from driftnet.data.benchmark import Benchmark
from driftnet.data.samples import Samples, joined
from driftnet.data.split import Parts
from driftnet.data.windows import Windows
from driftnet.dynamics.sphere import velocities
from driftnet.errors import InputError
from driftnet.evaluation.along_track import predict_along
from driftnet.evaluation.calibration import MOST_TRACKS, calibrate
from driftnet.evaluation.ensembles import energy_score_km
from driftnet.evaluation.horizons import Horizon
from driftnet.evaluation.trials import AlongTrack, FreeRunning
from driftnet.forecast.regions import FEWEST_MEMBERS
from driftnet.models.base import VelocityModel
from driftnet.models.points import PointModel
from driftnet.models.spread import Perturbed, Spread
from driftnet.progress import note, progress
from driftnet.training.roll_out import roll_out

TRAINING_MEMBERS = 4
TRAINING_TRACKS = 256
# The size and memory are logarithms that may have far to go; the network of the local flow has not.
LEARNING_RATES = {"size and memory": 0.1, "local": 0.02}
FEWEST_CALIBRATION_TRACKS = 50


@dataclass(frozen=True)
class Spreading:
    steps: int = 60
    """Of the fit. With 0 the model gets no spread."""
    members: int = 100
    """Of each test track's ensemble."""

    def __post_init__(self) -> None:
        if self.steps < 0 or self.members < FEWEST_MEMBERS:
            raise InputError(f"spread.steps must be 0 or more, and spread.members at least {FEWEST_MEMBERS}.")


def spread_on_segments(model: VelocityModel, parts: Parts[Benchmark], how: Spreading, seed: int) -> None:
    generator, rng, train = torch.Generator().manual_seed(seed), np.random.default_rng(seed), parts.train
    windows = Windows(model, train)
    validation = FreeRunning.of(parts.validation, MOST_TRACKS)
    some = FreeRunning.of(train, TRAINING_TRACKS)
    some = replace(some, tracks=some.tracks[:, : some.records[0] + 1])
    errors = torch.from_numpy(np.stack([some.observed[:, -1], some.members(model, 1)[:, 0, -1]], axis=1))
    size = float(velocities(errors, some.lead_hours[-1] * 3600).square().mean().sqrt())
    torch.manual_seed(seed)
    spread = Spread(model.remember_every or train.interval, model.features, max(size, 1e-4))

    def energy() -> Tensor:
        batch = windows.__getitems__(rng.integers(len(windows), size=1 if model.shares_encoding else 8).tolist())
        flow = Perturbed(model.flow(batch.fields), spread, generator)
        members = roll_out(flow, batch.repeated(TRAINING_MEMBERS), batch.interval, "midpoint", spread.interval)
        scores = energy_score_km(members.unflatten(1, (-1, TRAINING_MEMBERS))[batch.real], batch.tracks[batch.real])
        return _per_day(scores[:, 1:], batch.interval * torch.arange(1, scores.shape[1])).mean()

    model.requires_grad_(False)
    model.spread = _fitted(spread, energy, how.steps)
    model.requires_grad_(True)
    calibrate(model, validation)
    _report(spread)


def spread_on_samples(
    model: PointModel, unseen: PointModel, parts: Parts[Samples], days: float, how: Spreading, seed: int
) -> None:
    """`unseen` is the same model fitted without the validation part, so that its errors there are honest."""
    generator, rng = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    known = joined(parts.train, parts.validation)
    windows = Horizon.of(replace(known, sources={}), days, 0)
    if not len(windows.rows):
        note(f"No training track has an unbroken {days:g} days, so the model gets no spread.")
        return
    trial, predicted = AlongTrack(known, windows.rows), predict_along(model, known)
    spread = Spread(known.step, size=max(float(np.sqrt(np.mean((predicted - known.target) ** 2))), 1e-4))

    def energy() -> Tensor:
        some = rng.integers(len(trial.rows), size=TRAINING_TRACKS)
        members = trial.perturbed(
            torch.from_numpy(predicted[trial.rows[some]]), some, spread, TRAINING_MEMBERS, generator
        )
        return _per_day(
            energy_score_km(members, torch.from_numpy(trial.observed[some])), 3600 * torch.tensor(trial.lead_hours)
        ).mean()

    model.spread = _fitted(spread, energy, how.steps)
    calibrated, horizon = deepcopy(unseen), Horizon.of(parts.validation, days, MOST_TRACKS)
    if len(horizon.rows) < FEWEST_CALIBRATION_TRACKS:
        note(f"The validation part has only {len(horizon.rows)} tracks, so calibration takes training ones too.")
        horizon = Horizon.of(known, days, MOST_TRACKS)
    calibrated.spread = spread
    calibrate(calibrated, horizon.trial(MOST_TRACKS))
    _report(spread)


def _per_day(scores: Tensor, seconds: Tensor) -> Tensor:
    """Errors grow with time, and undivided the last lead would drown the first ones, which show the memory."""
    return scores * 86400 / seconds


def _fitted(spread: Spread, energy: Callable[[], Tensor], steps: int) -> Spread:
    groups = [{"params": [spread.log_size, spread.log_memory], "lr": LEARNING_RATES["size and memory"]}]
    if spread.local is not None:
        groups.append({"params": list(spread.local.parameters()), "lr": LEARNING_RATES["local"]})
    optimiser = torch.optim.Adam(groups)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in progress(range(steps), "Fitting the spread", steps):
        optimiser.zero_grad()
        energy().log().backward()
        torch.nn.utils.clip_grad_norm_(spread.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return spread


def _report(spread: Spread) -> None:
    hours = math.exp(spread.log_memory.item()) / 3600
    note(f"Spread: {100 * spread.size:.2g} cm/s with a memory of {hours:.0f} h, and a tail of {spread.tail:g}")
