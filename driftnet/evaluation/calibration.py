"""Setting the size of ensembles so that their regions hold the truth as often as they say."""

import numpy as np

from driftnet.evaluation.ensembles import truth_levels
from driftnet.evaluation.trials import Trial
from driftnet.forecast.regions import LEVELS
from driftnet.models.base import VelocityModel

MEMBERS = 60
MOST_TRACKS = 1000
TAILS = (0.0, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0)
SCALE_RANGE = 8.0
BISECTIONS = 8
# Stretching an ensemble about its own track only approximates a larger random velocity, so it is run again.
ROUNDS = 2
FIRST_DIFFUSIVITY = 1000.0


def calibrate(model: VelocityModel, trial: Trial) -> None:
    """Set the spread's `scale` and `tail` from the last lead time."""
    spread, observed = model.spread, trial.observed[:, -1]
    assert spread is not None
    spread.tail.zero_()
    plain = trial.members(model, 1)[:, :, -1]
    apart = trial.members(model, MEMBERS)[:, :, -1] - plain
    own = np.random.default_rng(0).standard_normal((*apart.shape[:2], 1))
    fits = {tail: _stretch(plain, apart * np.exp(tail * own), observed, None) for tail in TAILS}
    tail = min(fits, key=lambda each: fits[each][1])
    spread.tail.fill_(tail)
    spread.scale.mul_(fits[tail][0])
    for _ in range(ROUNDS - 1):
        spread.scale.mul_(_stretch(plain, trial.members(model, MEMBERS)[:, :, -1] - plain, observed, None)[0])


def tuned_diffusivity(model: VelocityModel, trial: Trial, level: float = 0.9) -> float:
    """That of the random walk whose `level` region holds that share of the truth at the last lead time."""
    plain, diffusivity = trial.members(model, 1)[:, :, -1], FIRST_DIFFUSIVITY
    for _ in range(ROUNDS + 1):
        apart = trial.members(model, MEMBERS, diffusivity)[:, :, -1] - plain
        diffusivity *= _stretch(plain, apart, trial.observed[:, -1], level)[0] ** 2
    return diffusivity


def _stretch(plain: np.ndarray, apart: np.ndarray, observed: np.ndarray, level: float | None) -> tuple[float, float]:
    """The factor on members' departures that gives the stated coverage, and the squared misses that remain.

    Misses count in standard errors of a share, so one point matters more at 90% than at 50%.
    """
    levels = np.array(LEVELS if level is None else [level])
    low, high = 1 / SCALE_RANGE, SCALE_RANGE
    for _ in range(BISECTIONS):
        factor = np.sqrt(low * high)
        held = (truth_levels(plain + factor * apart, observed)[:, None] <= levels).mean(axis=0)
        misses = (held - levels) / np.sqrt(levels * (1 - levels))
        low, high = (low, factor) if misses.sum() > 0 else (factor, high)
    return float(np.sqrt(low * high)), float((misses**2).sum())
