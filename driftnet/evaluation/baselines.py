"""The tracks of a model and of every baseline that its inputs allow, on the same segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize_scalar

from driftnet.data.benchmark import Benchmark
from driftnet.data.points import vectors_at
from driftnet.data.times import SECOND
from driftnet.dynamics.sphere import velocities, wrap
from driftnet.evaluation.metrics import separations_km
from driftnet.forecast.engine import Run, drift
from driftnet.forecast.forcing import Forcing
from driftnet.models.base import VelocityModel
from driftnet.models.linear import Linear

LEEWAY = 0.03
# A handful of coefficients needs no more training segments than this.
MOST_FITTING_SEGMENTS = 3000


class Predicted(NamedTuple):
    positions: np.ndarray
    """(track, obs, 2), in the convention of `Benchmark.positions`."""
    status: np.ndarray


def predict(model: VelocityModel, part: Benchmark) -> Predicted:
    """Free-running tracks from the segments' starts, by the same engine as `simulate`."""
    start = part.positions()[:, 0]
    forcing = Forcing.of(model, list(part.sources.values()))
    outcome = drift(forcing, start[:, 0], start[:, 1], part.starts, Run(part.duration, part.interval))
    lon = start[:, :1] + wrap(outcome.lon - start[:, :1])
    return Predicted(np.stack([lon, outcome.lat], axis=-1), outcome.status)


def baselines(train: Benchmark, test: Benchmark, inputs: Sequence[str]) -> dict[str, Predicted]:
    """Those with coefficients are fitted on `train`, and left out if it is empty."""
    start, plain = test.positions()[:, :1], advection(test)
    tracks = {
        "stationary": Predicted(np.broadcast_to(start, plain.positions.shape), np.zeros_like(plain.status)),
        "advection": plain,
    }
    models: dict[str, VelocityModel] = {}
    if "ssh" in inputs:
        models["geostrophic"] = Linear(["ssh"])
    if "wind" in inputs:
        models["leeway"] = Linear(["ssc", "wind"], [1.0, LEEWAY])
    if train.count:
        train = train.subset(np.unique(np.linspace(0, train.count - 1, MOST_FITTING_SEGMENTS).astype(int)))
        tracks["shrunk"] = plain._replace(positions=start + shrinkage(train) * (plain.positions - start))
        models |= _fitted(train, inputs)
    return tracks | {name: predict(model, test) for name, model in models.items()}


def advection(part: Benchmark) -> Predicted:
    """Plain advection by the input currents: L2, where the benchmark has it."""
    if "advection_lon" in part.segments:
        return Predicted(part.positions("advection_"), part.segments.advection_status.to_numpy())
    return predict(Linear(["ssc"]), part)


def shrinkage(train: Benchmark) -> float:
    """The factor on advection's displacement that gives the least final separation."""
    truth, plain = train.positions(), advection(train).positions
    start, move = plain[:, 0], plain[:, -1] - plain[:, 0]
    return minimize_scalar(lambda k: separations_km(truth[:, -1], start + k * move).mean(), bounds=(0, 2)).x


def _fitted(train: Benchmark, inputs: Sequence[str]) -> dict[str, VelocityModel]:
    """Least squares of the tracks' velocities on the fields at the middle of each leg."""
    quantities = [quantity for quantity in inputs if quantity != "sst"]
    if not quantities:
        return {}
    tracks = train.positions()
    lon, lat = ((tracks[:, 1:] + tracks[:, :-1]) / 2).reshape(-1, 2).T
    time = train.starts[:, None] + ((np.arange(tracks.shape[1] - 1) + 0.5) * train.interval).astype(int) * SECOND
    target = velocities(torch.from_numpy(tracks), train.interval).numpy().reshape(-1, 2) @ [1, 1j]
    columns = {q: vectors_at(train.sources[q], lon, lat, time.ravel()) @ [1, 1j] for q in quantities}
    design = np.column_stack(list(columns.values()))
    rows = np.isfinite(design).all(axis=1) & (target != 0)
    models: dict[str, VelocityModel] = {
        "linear_complex": Linear(quantities, np.linalg.lstsq(design[rows], target[rows])[0].tolist())
    }
    if {"ssc", "wind"} <= set(quantities):
        wind, slip = columns["wind"][rows], (target - columns["ssc"])[rows]
        models["leeway_fitted"] = Linear(["ssc", "wind"], [1.0, (np.vdot(wind, slip) / np.vdot(wind, wind)).real])
    return models
