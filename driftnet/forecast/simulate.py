"""`driftnet.simulate`: checking a request, and running it."""

import math
import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import ArrayLike

from driftnet.cluster import connected
from driftnet.data.times import SECOND, as_duration, as_interval
from driftnet.dynamics.schemes import SCHEMES
from driftnet.dynamics.sphere import wrap
from driftnet.errors import InputError
from driftnet.forecast.engine import STEPS_S, Run, drift
from driftnet.forecast.familiarity import MOST_POINTS, unfamiliar
from driftnet.forecast.forcing import Forcing, physical_model, sources_of
from driftnet.forecast.kernels import KernelCache
from driftnet.forecast.starts import checked_starts, scattered
from driftnet.forecast.trajectories import as_trajectories
from driftnet.models.base import VelocityModel
from driftnet.models.points import PointModel
from driftnet.progress import note

MOST_RECORDS = 500_000_000
MOST_STEPS = 5_000_000


def simulate(
    fields: Any,
    lon: ArrayLike,
    lat: ArrayLike,
    time: Any,
    duration: Any,
    model: VelocityModel | None = None,
    windage: float = 0.0,
    step: Any = None,
    output_step: Any = "1h",
    ids: Sequence[Any] | None = None,
    members: int = 1,
    diffusivity: float | None = None,
    seed: int = 0,
    *,
    stokes: float = 0.0,
    start_radius_km: float = 0.0,
    start_window: Any = None,
    drifter_type: str | None = None,
    scheme: str = "rk4",
    device: str = "cpu",
    cluster: str | None = None,
    compile: bool | None = None,
) -> xr.Dataset:
    """Drift particles through `fields`: one opened Dataset, a list of them, or `{product: Dataset}`.

    `lon`, `lat` (degrees) and `time` (UTC) are scalars or one per particle. A negative `duration` runs
    backward. `model=None` is current + `windage` x wind + `stokes` x Stokes drift. `step=None` picks a step from
    the grid, the speeds and the fields' clock.

    Each start gets `members` adjacent tracks. They spread by `diffusivity` (m²/s) or, if that is None, by the
    model's learned random velocity; by a normal error of `start_radius_km` along each axis; and by setting off at
    any time within `start_window` of `time`.

    `cluster` is the address of a Dask scheduler, whose workers then share the particles. `compile=True` builds machine
    code for this kind of run, once on a machine; by default that is used if it is there, and built if it pays at once.

    Returns `lon`, `lat` and `time` on (trajectory, obs), and `id`, `member`, `status` and `stop_time` on
    trajectory. Raises `InputError` if the fields do not cover the run in time.
    """
    starts = checked_starts(lon, lat, time, ids)
    _check_model(model, windage, stokes)
    _check_numbers(members, seed, diffusivity=diffusivity or 0.0, start_radius_km=start_radius_km)
    run = Run(
        as_duration(duration, "duration") / SECOND,
        as_interval(output_step, "output_step") / SECOND,
        None if step is None else as_interval(step, "step") / SECOND,
        scheme,
        diffusivity or 0.0,
        members > 1 and diffusivity is None and model is not None and model.spread is not None,
        0.0 if start_window is None else as_interval(start_window, "start_window") / SECOND,
        int(seed),
        device,
    )
    _check_size(run, len(starts) * members)
    steps = abs(run.duration) / min(run.step or STEPS_S[0], run.output_step)
    run = replace(run, kernels=KernelCache.choose(compile, len(starts) * members, starts.time.nunique(), steps))
    forcing = forcing_for(fields, model if drifter_type is None else for_type(model, drifter_type), windage, stokes)
    forcing.model.to(device).eval()
    if not forcing.domain.holds(wrap(starts.lon, forcing.centre or 0), starts.lat).any():
        raise InputError(
            f"No start lies within the fields, which share {forcing.domain}; the first is at "
            f"{starts.lon[0]:g}°E, {starts.lat[0]:g}°N. Check the order and the signs of lon and lat."
        )
    particles = starts.loc[starts.index.repeat(members)].assign(member=np.tile(np.arange(members), len(starts)))
    if start_radius_km:
        particles = scattered(particles, start_radius_km, forcing, run.seed)
    with connected(cluster):
        outcome = drift(forcing, particles.lon.to_numpy(), particles.lat.to_numpy(), particles.time.to_numpy(), run)
    result = as_trajectories(particles, outcome, run, forcing)

    warnings = list(_warnings(result, forcing, run))
    if members > 1 and not (run.spread or run.diffusivity or run.start_window or start_radius_km):
        warnings.append("The members are all alike: give a diffusivity, or a model that has a learned spread.")
    for warning in warnings:
        note(warning)
    return result.assign_attrs(warnings=" ".join(warnings)) if warnings else result


def forcing_for(fields: Any, model: VelocityModel | None, windage: float = 0.0, stokes: float = 0.0) -> Forcing:
    sources = sources_of(fields)
    return Forcing.of(physical_model(sources, windage, stokes) if model is None else model, sources)


def for_type(model: VelocityModel | None, drifter_type: str) -> PointModel:
    """A copy of the model that gives the drift of one type of drifter."""
    if not isinstance(model, PointModel) or drifter_type not in model.types:
        known = ", ".join(getattr(model, "types", ())) or "none: train one with model.by_type=true"
        raise InputError(f"The model knows no drifter type {drifter_type!r}. It knows {known}.")
    typed = copy(model)
    typed.drifter_type = drifter_type
    return typed


def _warnings(result: xr.Dataset, forcing: Forcing, run: Run) -> Iterator[str]:
    if missing := result.attrs.get("predictors_missing"):
        yield f"Missing for some or all of the run: {missing}. The best weights of the other products stood in."
    some = slice(None, None, result.lon.size // MOST_POINTS + 1)
    lon, lat, time = (result[name].values.ravel()[some] for name in ("lon", "lat", "time"))
    yield from unfamiliar(forcing, lon, lat, time, run.duration)


def _check_model(model: Any, windage: Any, stokes: Any) -> None:
    if model is not None and not isinstance(model, VelocityModel):
        raise InputError(f"model={model!r:.80} is no model. Pass what driftnet.load_model returns.")
    if not (isinstance(windage, Real) and abs(float(windage)) <= 1):
        raise InputError(f"windage={windage!r} must be a share of the wind: 0.03 for 3%.")
    if not (isinstance(stokes, Real) and 0 <= float(stokes) <= 3):
        raise InputError(f"stokes={stokes!r} must be a share of the Stokes drift: 1 for all of it.")
    if model is not None and (windage or stokes):
        raise InputError("A model has learned its own response to wind and waves. Leave out windage and stokes.")


def _check_numbers(members: Any, seed: Any, **sizes: Any) -> None:
    for name, value, least in [("members", members, 1), ("seed", seed, 0)]:
        if not (isinstance(value, Integral) and least <= int(value) < 2**63):
            raise InputError(f"{name}={value!r} must be a whole number, {least} or more.")
    for name, value in sizes.items():
        if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
            raise InputError(f"{name}={value!r} must be a number, 0 or more.")


def _check_size(run: Run, particles: int) -> None:
    if run.scheme not in SCHEMES:
        raise InputError(f"scheme={run.scheme!r} is unknown. Choose from {', '.join(SCHEMES)}.")
    if run.device != "cpu" and not (re.fullmatch(r"cuda(:\d+)?", run.device) and torch.cuda.is_available()):
        raise InputError(f"device={run.device!r} is not at hand. Use 'cpu', or 'cuda' on a machine with a GPU.")
    if run.start_window > abs(run.duration):
        raise InputError("start_window is longer than the duration, so some members would never set off.")
    records = particles * (abs(run.duration) / run.output_step + 1)
    if records > MOST_RECORDS:
        raise InputError(
            f"The result would hold {records:,.0f} positions ({24 * records / 1e9:,.0f} GB); the limit is "
            f"{MOST_RECORDS:,}. Use a longer output_step, or run the starts in parts."
        )
    if abs(run.duration) / min(run.step or math.inf, run.output_step) > MOST_STEPS:
        raise InputError(f"The run would take over {MOST_STEPS:,} steps. Use a longer step and output_step.")
