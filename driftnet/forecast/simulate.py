"""`driftnet.simulate`: checked arguments in, a CF trajectory Dataset out."""

import math
from collections.abc import Sequence
from copy import copy
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from driftnet import __version__
from driftnet.data.times import SECOND, as_duration, as_interval, as_times
from driftnet.dynamics.coast import Status
from driftnet.dynamics.schemes import SCHEMES
from driftnet.dynamics.sphere import wrap
from driftnet.errors import InputError
from driftnet.forecast.engine import Outcome, Run, drift
from driftnet.forecast.forcing import Forcing, physical_model, sources_of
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
    drifter_type: str | None = None,
    scheme: str = "rk4",
    device: str = "cpu",
) -> xr.Dataset:
    """Drift particles through `fields`: one opened Dataset, a list of them, or `{product: Dataset}`.

    `lon`, `lat` (degrees) and `time` (UTC) are scalars or one per particle. A negative `duration` runs
    backward. `model=None` is current + `windage` x wind. `step=None` picks a step from the grid, the speeds
    and the fields' clock. Each start gets `members` adjacent tracks, which a `diffusivity` (m²/s) spreads.

    Returns `lon`, `lat` and `time` on (trajectory, obs), and `id`, `member`, `status` and `stop_time` on
    trajectory. Raises `InputError` if the fields do not cover the run in time.
    """
    run = Run(
        as_duration(duration, "duration") / SECOND,
        as_interval(output_step, "output_step") / SECOND,
        None if step is None else as_interval(step, "step") / SECOND,
        scheme,
        diffusivity or 0.0,
        seed,
        device,
    )
    starts = _starts(lon, lat, time, ids)
    _check(run, model, windage, members, len(starts))
    if drifter_type is not None:
        model = for_type(model, drifter_type)
    sources = sources_of(fields)
    forcing = Forcing.of(physical_model(sources, windage) if model is None else model.to(device).eval(), sources)
    if not forcing.domain.holds(wrap(starts.lon, forcing.centre or 0), starts.lat).any():
        raise InputError(
            f"No start lies within the fields, which share {forcing.domain}; the first is at "
            f"{starts.lon[0]:g}°E, {starts.lat[0]:g}°N. Check the order and the signs of lon and lat."
        )
    particles = starts.loc[starts.index.repeat(members)].assign(member=np.tile(np.arange(members), len(starts)))
    outcome = drift(forcing, particles.lon.to_numpy(), particles.lat.to_numpy(), particles.time.to_numpy(), run)
    return _with_inputs_used(_trajectories(particles, outcome, run), outcome, forcing.model).assign_attrs(
        model=forcing.model.describe(),
        fields="; ".join(source.label for source in forcing.sources.values()),
    )


def for_type(model: VelocityModel | None, drifter_type: str) -> PointModel:
    """A copy of the model that gives the drift of one type of drifter."""
    if not isinstance(model, PointModel) or drifter_type not in model.types:
        known = ", ".join(getattr(model, "types", ())) or "none: train one with model.by_type=true"
        raise InputError(f"The model knows no drifter type {drifter_type!r}. It knows {known}.")
    typed = copy(model)
    typed.drifter_type = drifter_type
    return typed


def _with_inputs_used(result: xr.Dataset, outcome: Outcome, model: VelocityModel) -> xr.Dataset:
    if outcome.inputs_used is None:
        return result
    masks = 2 ** np.arange(len(model.predictors), dtype=np.int16)
    names = [name.replace(" ", "_") for name in model.predictors]
    running = outcome.inputs_used[outcome.inputs_used != 0]
    always, ever = np.bitwise_and.reduce(running), np.bitwise_or.reduce(running)
    missing = [name for name, mask in zip(names, masks, strict=True) if not always & mask]
    if missing:
        note(f"{', '.join(missing)} missing for some or all of the run: the other products' own weights stood in.")
    flags = {"flag_masks": masks, "flag_meanings": " ".join(names), "long_name": "predictors at hand"}
    return result.assign(predictors_used=(("trajectory", "obs"), outcome.inputs_used, flags)).assign_attrs(
        predictors=" ".join(name for name, mask in zip(names, masks, strict=True) if ever & mask),
        predictors_missing=" ".join(missing),
    )


def _starts(lon: ArrayLike, lat: ArrayLike, time: Any, ids: Sequence[Any] | None) -> pd.DataFrame:
    times = as_times(time, "time")
    try:
        lon, lat, times = np.broadcast_arrays(np.asarray(lon, float), np.asarray(lat, float), times)
    except (ValueError, TypeError) as error:
        raise InputError(f"lon, lat and time must each be one value, or one per particle: {error}") from error
    if lon.ndim != 1 or not lon.size:
        raise InputError(f"The starts have shape {lon.shape}. Give one flat list with at least one start.")
    for bad in np.flatnonzero(~((np.abs(lon) <= 360) & (np.abs(lat) <= 90)))[:1]:
        raise InputError(f"Start {bad} (lon {lon[bad]}, lat {lat[bad]}) is no place. Give degrees, lon first.")
    names = pd.Series(np.arange(len(lon)) if ids is None else np.atleast_1d(np.asarray(ids))).astype(str)
    if len(names) != len(lon) or (ids is not None and not names.is_unique):
        raise InputError(f"ids has {names.nunique()} different names for {len(lon)} starts. Give one each.")
    return pd.DataFrame({"id": names, "lon": lon, "lat": lat, "time": times})


def _check(run: Run, model: Any, windage: Any, members: Any, starts: int) -> None:
    if model is not None and not isinstance(model, VelocityModel):
        raise InputError(f"model={model!r:.80} is no model. Pass what driftnet.load_model returns.")
    if not (isinstance(windage, Real) and abs(float(windage)) <= 1):
        raise InputError(f"windage={windage!r} must be a share of the wind: 0.03 for 3%.")
    if model is not None and windage:
        raise InputError("A model has learned its own response to wind. Give model or windage, not both.")
    if not (isinstance(members, Integral) and int(members) >= 1):
        raise InputError(f"members={members!r} must be a whole number, 1 or more.")
    if not 0 <= run.diffusivity < math.inf:
        raise InputError(f"diffusivity={run.diffusivity!r} must be 0 or more, in m²/s.")
    if run.scheme not in SCHEMES:
        raise InputError(f"scheme={run.scheme!r} is unknown. Choose from {', '.join(SCHEMES)}.")
    records = starts * int(members) * (abs(run.duration) / run.output_step + 1)
    if records > MOST_RECORDS:
        raise InputError(
            f"The result would hold {records:,.0f} positions ({24 * records / 1e9:,.0f} GB); the limit is "
            f"{MOST_RECORDS:,}. Use a longer output_step, or run the starts in parts."
        )
    if abs(run.duration) / min(run.step or math.inf, run.output_step) > MOST_STEPS:
        raise InputError(f"The run would take over {MOST_STEPS:,} steps. Use a longer step and output_step.")


def _trajectories(particles: pd.DataFrame, outcome: Outcome, run: Run) -> xr.Dataset:
    def after(seconds: np.ndarray) -> np.ndarray:
        return (seconds * 1e9).round().astype("timedelta64[ns]")

    release, records = particles.time.to_numpy(), ("trajectory", "obs")
    flags = {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    # Readers sort by time, so the direction must be told apart from the order.
    backward = {"backward": ("trajectory", np.ones(len(release), bool))} if run.duration < 0 else {}
    return xr.Dataset(
        {
            **backward,
            "lon": (records, outcome.lon, {"standard_name": "longitude", "units": "degrees_east"}),
            "lat": (records, outcome.lat, {"standard_name": "latitude", "units": "degrees_north"}),
            "time": (records, release[:, None] + after(run.schedule.records()), {"standard_name": "time"}),
            "id": ("trajectory", particles.id.to_numpy(object), {"long_name": "name of the start"}),
            "member": ("trajectory", particles.member.to_numpy(), {"long_name": "ensemble member"}),
            "status": ("trajectory", outcome.status, flags),
            "stop_time": (
                "trajectory",
                release + after(outcome.stopped_after),
                {"long_name": "time of the stop"},
            ),
        },
        coords={"trajectory": ("trajectory", np.arange(len(release)), {"cf_role": "trajectory_id"})},
        attrs={
            "Conventions": "CF-1.11",
            "featureType": "trajectory",
            "source": f"driftnet {__version__}",
            "scheme": run.scheme,
            "step_s": min([*outcome.steps, run.output_step]),
        },
    )
