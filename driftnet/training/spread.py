"""Fitting a model's error model by the energy score on training tracks, and calibrating it on validation ones."""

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
from driftnet.evaluation.ensembles import MOST_LEADS, energy_score_km
from driftnet.evaluation.horizons import Horizon
from driftnet.evaluation.trials import AlongTrack, FreeRunning
from driftnet.forecast.regions import FEWEST_MEMBERS
from driftnet.models.base import VelocityModel
from driftnet.models.error_model import ErrorModel, Part, Perturbed
from driftnet.models.points import PointModel
from driftnet.progress import note, progress
from driftnet.training.roll_out import roll_out

TRAINING_MEMBERS = 4
TRAINING_TRACKS = 256
# The sizes and memories are logarithms that may have far to go; the network of the local flow has not.
LEARNING_RATES = {"parts": 0.1, "local": 0.02}
FIRST_MEMORY_HOURS = (48, 6)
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
    some = replace(some, tracks=some.tracks[:, : (some.tracks.shape[1] - 2) // MOST_LEADS + 2])
    errors = torch.from_numpy(np.stack([some.observed[:, -1], some.members(model, 1)[:, 0, -1]], axis=1))
    size = _root_mean_square(velocities(errors, some.lead_hours[-1] * 3600).numpy())
    speed = _root_mean_square(velocities(torch.from_numpy(some.tracks), train.interval).numpy())
    torch.manual_seed(seed)
    spread = _first_guess(model.remember_every or train.interval, model.features, size, speed)

    def energy() -> Tensor:
        batch = windows.__getitems__(rng.integers(len(windows), size=1 if model.shares_encoding else 8).tolist())
        flow = Perturbed(model.flow(batch.fields), spread)
        members = roll_out(flow, batch.repeated(TRAINING_MEMBERS), batch.interval, "midpoint", generator)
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
    spread = _first_guess(known.step, 0, _root_mean_square(predicted - known.target), _root_mean_square(known.target))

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


def _root_mean_square(values: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(values**2))), 1e-4)


def _first_guess(interval: float, features: int, error: float, speed: float) -> ErrorModel:
    """An error of `error` m/s a component at the usual `speed`, shared among all the terms."""
    size, share = 0.55 * error, 0.25 * error / speed
    slow, fast = (Part(size, hours * 3600.0, share, share) for hours in FIRST_MEMORY_HOURS)
    return ErrorModel(interval, features, slow=slow, fast=fast)


def _per_day(scores: Tensor, seconds: Tensor) -> Tensor:
    """Errors grow with time, and undivided the last lead would drown the first ones, which show the memory."""
    return scores * 86400 / seconds


def _fitted(spread: ErrorModel, energy: Callable[[], Tensor], steps: int) -> ErrorModel:
    groups = [{"params": spread.logarithms, "lr": LEARNING_RATES["parts"]}]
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


def _report(spread: ErrorModel) -> None:
    gain = float(spread.gain.mean())
    parts = (f"{100 * gain * part.size:.2g} cm/s with a memory of {part.memory / 3600:.0f} h" for part in spread.parts)
    note(f"Error model, in still water: {' and '.join(parts)}; a tail of {spread.tail:g}")
