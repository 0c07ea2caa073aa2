"""A run's outcome as a CF trajectory Dataset."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from driftnet import __version__
from driftnet.dynamics.coast import Status
from driftnet.forecast.engine import Outcome, Run
from driftnet.forecast.forcing import Forcing

RECORDS = ("trajectory", "obs")
EPOCH = np.datetime64("1970-01-01")
TIME_UNITS = f"seconds since {EPOCH}"


def as_trajectories(particles: pd.DataFrame, outcome: Outcome, run: Run, forcing: Forcing) -> xr.Dataset:
    def after(seconds: np.ndarray) -> np.ndarray:
        return (seconds * 1e6).round().astype("timedelta64[us]")

    release = particles.time.to_numpy()
    flags = {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    stop_time = release + after(outcome.stopped_after.round())
    result = xr.Dataset(
        {
            "lon": _variable(outcome.lon, standard_name="longitude", units="degrees_east"),
            "lat": _variable(outcome.lat, standard_name="latitude", units="degrees_north"),
            "time": _variable(release[:, None] + after(run.schedule.records()), standard_name="time"),
            "id": _variable(particles.id.to_numpy(object), long_name="name of the start"),
            "member": _variable(particles.member.to_numpy(), long_name="ensemble member"),
            "status": _variable(outcome.status, **flags),
            "stop_time": _variable(stop_time, long_name="time of the stop"),
        },
        coords={"trajectory": ("trajectory", pd.Index(np.arange(len(release))), {"cf_role": "trajectory_id"})},
        attrs={
            "Conventions": "CF-1.11",
            "featureType": "trajectory",
            "source": f"driftnet {__version__}",
            "model": forcing.model.describe(),
            "fields": forcing.describe(),
            "scheme": run.scheme,
            "step_s": min(float(outcome.step.min()), run.output_step),
            "spread": "learned" if run.spread else f"diffusivity {run.diffusivity:g} m2/s",
            "seed": run.seed,
        },
    )
    for name in ("time", "stop_time"):
        result[name].encoding = {"units": TIME_UNITS, "dtype": "float64"}
    if run.duration < 0:
        # Readers sort by time, so the direction must be told apart from the order.
        result["backward"] = _variable(np.ones(len(release), bool))
    return _with_predictors(result, outcome.inputs_used, forcing) if forcing.model.adapts else result


def _variable(values: np.ndarray, **attrs: Any) -> xr.Variable:
    return xr.Variable(RECORDS[: values.ndim], values, attrs, fastpath=True)


def _with_predictors(result: xr.Dataset, used: np.ndarray, forcing: Forcing) -> xr.Dataset:
    names = [name.replace(" ", "_") for name in forcing.model.predictors]
    masks = 2 ** np.arange(len(names), dtype=np.int16)
    always, ever = np.bitwise_and.reduce(used[used != 0]), np.bitwise_or.reduce(used[used != 0])
    flags = {"flag_masks": masks, "flag_meanings": " ".join(names), "long_name": "predictors at hand"}
    return result.assign(predictors_used=_variable(used, **flags)).assign_attrs(
        predictors=" ".join(name for name, mask in zip(names, masks, strict=True) if ever & mask),
        predictors_missing=" ".join(name for name, mask in zip(names, masks, strict=True) if not always & mask),
    )
