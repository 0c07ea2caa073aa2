"""A run's outcome as a CF trajectory Dataset."""

import numpy as np
import pandas as pd
import xarray as xr

from driftnet import __version__
from driftnet.dynamics.coast import Status
from driftnet.forecast.engine import Outcome, Run
from driftnet.forecast.forcing import Forcing

RECORDS = ("trajectory", "obs")


def as_trajectories(particles: pd.DataFrame, outcome: Outcome, run: Run, forcing: Forcing) -> xr.Dataset:
    def after(seconds: np.ndarray) -> np.ndarray:
        return (seconds * 1e6).round().astype("timedelta64[us]")

    release = particles.time.to_numpy()
    flags = {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    result = xr.Dataset(
        {
            "lon": (RECORDS, outcome.lon, {"standard_name": "longitude", "units": "degrees_east"}),
            "lat": (RECORDS, outcome.lat, {"standard_name": "latitude", "units": "degrees_north"}),
            "time": (RECORDS, release[:, None] + after(run.schedule.records()), {"standard_name": "time"}),
            "id": ("trajectory", particles.id.to_numpy(object), {"long_name": "name of the start"}),
            "member": ("trajectory", particles.member.to_numpy(), {"long_name": "ensemble member"}),
            "status": ("trajectory", outcome.status, flags),
            "stop_time": (
                "trajectory",
                release + after(outcome.stopped_after.round()),
                {"long_name": "time of the stop"},
            ),
        },
        coords={"trajectory": ("trajectory", np.arange(len(release)), {"cf_role": "trajectory_id"})},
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
        result[name].encoding = {"units": "seconds since 1970-01-01", "dtype": "float64"}
    if run.duration < 0:
        # Readers sort by time, so the direction must be told apart from the order.
        result["backward"] = "trajectory", np.ones(len(release), bool)
    return _with_predictors(result, outcome.inputs_used, forcing) if forcing.model.adapts else result


def _with_predictors(result: xr.Dataset, used: np.ndarray, forcing: Forcing) -> xr.Dataset:
    names = [name.replace(" ", "_") for name in forcing.model.predictors]
    masks = 2 ** np.arange(len(names), dtype=np.int16)
    always, ever = np.bitwise_and.reduce(used[used != 0]), np.bitwise_or.reduce(used[used != 0])
    flags = {"flag_masks": masks, "flag_meanings": " ".join(names), "long_name": "predictors at hand"}
    return result.assign(predictors_used=(RECORDS, used, flags)).assign_attrs(
        predictors=" ".join(name for name, mask in zip(names, masks, strict=True) if ever & mask),
        predictors_missing=" ".join(name for name, mask in zip(names, masks, strict=True) if not always & mask),
    )
