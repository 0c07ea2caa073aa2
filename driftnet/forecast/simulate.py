"""`driftnet.simulate`: checked arguments in, a CF trajectory Dataset out."""

import math
from collections.abc import Sequence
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
    sources = sources_of(fields)
    forcing = Forcing.of(physical_model(sources, windage) if model is None else model.to(device).eval(), sources)
    if not forcing.domain.holds(wrap(starts.lon, forcing.centre or 0), starts.lat).any():
        raise InputError(
            f"No start lies within the fields, which share {forcing.domain}; the first is at "
            f"{starts.lon[0]:g}°E, {starts.lat[0]:g}°N. Check the order and the signs of lon and lat."
        )
    particles = starts.loc[starts.index.repeat(members)].assign(member=np.tile(np.arange(members), len(starts)))
    outcome = drift(forcing, particles.lon.to_numpy(), particles.lat.to_numpy(), particles.time.to_numpy(), run)
    return _trajectories(particles, outcome, run).assign_attrs(
        model=forcing.model.name if model else f"current + {windage:g} x wind",
        fields="; ".join(source.label for source in forcing.sources.values()),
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
