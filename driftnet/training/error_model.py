"""Fitting a model's error model on training tracks, and calibrating it on validation ones.

The energy score of plain ensembles sets its size. The likelihood of coming errors, given those so far, sets how they
hang together in place and time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from driftnet.datasets.base import Dataset
from driftnet.errors import InputError
from driftnet.evaluation.calibration import calibrate, calibrate_informed
from driftnet.evaluation.ensembles import energy_score_km
from driftnet.evaluation.informed import Informant
from driftnet.forecast.encodings import keeping_encodings
from driftnet.forecast.regions import MIN_MEMBERS
from driftnet.models.base import VelocityModel
from driftnet.models.error_model import PARTS, ErrorModel, Part
from driftnet.progress import note, progress
from driftnet.training.informed_windows import InformedWindows

# The sizes and memories are logarithms that may have far to go; the network of the local flow has not.
LEARNING_RATES = {"parts": 0.1, "local": 0.02}
# Where the fit begins: each part's size as a share of the error, its memory in hours, and its length in km.
FIRST_PARTS = {"slow": (0.55, 48, 40), "fast": (0.45, 6, 15), "inertial": (0.3, 30, 60), "tidal": (0.15, 40, 40)}
# Lone drifters say nothing of lengths and own shares, so those are drawn to where they began by this much.
PRIOR_WEIGHT = 0.005
INFORMED_WEIGHT = 0.5


@dataclass(frozen=True)
class SpreadConfig:
    steps: int = 60
    """Of the fit. With 0 the model gets no spread."""
    members: int = 100
    """Of each test track's ensemble."""
    own_track: bool = True
    """Whether an informed forecast knows the drifter's own past, as well as its neighbours'."""

    def __post_init__(self) -> None:
        if self.steps < 0 or self.members < MIN_MEMBERS:
            raise InputError(f"spread.steps must be 0 or more, and spread.members at least {MIN_MEMBERS}.")


@keeping_encodings()
def fit_error_model(
    model: VelocityModel,
    unseen: VelocityModel,
    known: Dataset,
    validation: Dataset,
    config: SpreadConfig,
    seed: int,
    informed: bool = True,
) -> None:
    """Set `model.spread`. `unseen` is the model as fitted without the validation part, where its errors are honest.

    Without `informed`, only what plain ensembles need is fitted.
    """
    if (task := known.ensemble_task(model)) is None:
        return
    generator = torch.Generator().manual_seed(seed)
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    spread = first_guess(task.interval, model.features, _root_mean_square(task.errors), _root_mean_square(task.speeds))

    windows = None
    if informed:
        windows = InformedWindows.of(*known.fitting_errors(model), task.interval, config.own_track, rng)
    restraint = restraint_of(spread)

    def loss() -> Tensor:
        """Errors grow with time, and undivided the last lead would drown the first ones, which show the memory."""
        members, observed, lead_seconds = task.draw(spread, rng, generator)
        energy = (energy_score_km(members, observed) * 86400 / lead_seconds).mean().log()
        if windows is None:
            return energy
        return energy + INFORMED_WEIGHT * windows.misfit(spread, rng) + restraint()

    learning = [parameter.requires_grad_(False) for parameter in model.parameters() if parameter.requires_grad]
    _fitted(spread, loss, config.steps)
    for parameter in learning:
        parameter.requires_grad_(True)
    some = validation.for_calibration()
    calibrated, forecaster = some.calibration(model, unseen, known)
    model.spread = calibrated.spread = spread
    calibrate(calibrated, forecaster)
    if windows is not None and known.has_drifters:
        informant = Informant(some.track_errors(model, [known, validation]), config.own_track)
        calibrate_informed(model, some.informed_calibration(known).informed(model, informant))
    _report(spread)


def restraint_of(spread: ErrorModel) -> Callable[[], Tensor]:
    """A cost of moving away from their present values, for the parameters of which the tracks may say little."""
    unsure: list[Tensor] = [spread.log_length, spread.log_own, spread.log_adaptation]
    first = torch.hstack(unsure).detach()
    return lambda: PRIOR_WEIGHT * (torch.hstack(unsure) - first).square().sum()


def _root_mean_square(values: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(values**2))), 1e-4)


def first_guess(interval: float, features: int, error: float, speed: float) -> ErrorModel:
    """An error of `error` m/s a component at the usual `speed`, shared among all the terms."""
    relative = 0.45 * error / speed
    slow, fast, inertial, tidal = (
        Part(share * error, hours * 3600.0, growth=share * relative, along=share * relative, length_km=km)
        for share, hours, km in FIRST_PARTS.values()
    )
    return ErrorModel(interval, features, (), slow, fast, inertial, tidal, fix_error=0.15 * error * interval)


def _fitted(spread: ErrorModel, loss: Callable[[], Tensor], steps: int) -> None:
    groups = [{"params": spread.logarithms, "lr": LEARNING_RATES["parts"]}]
    if spread.local is not None:
        groups.append({"params": list(spread.local.parameters()), "lr": LEARNING_RATES["local"]})
    optimiser = torch.optim.Adam(groups, betas=(0.8, 0.95))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in progress(range(steps), "Fitting the spread", steps):
        optimiser.zero_grad()
        loss().backward()
        torch.nn.utils.clip_grad_norm_(spread.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def _report(spread: ErrorModel) -> None:
    gain = float(spread.gain.mean())
    parts = (
        f"{name} {100 * gain * part.size:.2g} cm/s over {part.memory / 3600:.0f} h and {part.length_km:.0f} km"
        for name, part in zip(PARTS, spread.parts, strict=True)
    )
    note(f"Error model, in still water: {', '.join(parts)}; a tail of {spread.tail:g}")
