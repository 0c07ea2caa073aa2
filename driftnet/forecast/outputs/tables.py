"""Every position of a forecast: as a CF trajectory file, or a CSV with a row for each."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from driftnet.dynamics.coast import Status
from driftnet.forecast.outputs.content import Forecast
from driftnet.io.text import as_text

ROWS_AT_ONCE = 500_000


def write_netcdf(forecast: Forecast, path: Path) -> None:
    _with_lazy_times(forecast.result).to_netcdf(path)


def write_zarr(forecast: Forecast, path: Path) -> None:
    _with_lazy_times(forecast.result).to_zarr(path, consolidated=False)


def _with_lazy_times(result: xr.Dataset) -> xr.Dataset:
    """Encoded all at once, the times would take more memory than the whole result."""
    time = result.time.variable
    if time.size <= ROWS_AT_ONCE:
        return result
    starts = time[:, 0].chunk(_tracks_at_once(result))
    return result.assign(time=time.copy(data=(starts + (time[0] - time[0, 0])).data))


def _tracks_at_once(result: xr.Dataset) -> int:
    return max(ROWS_AT_ONCE // result.sizes["obs"], 1)


def write_csv(forecast: Forecast, path: Path) -> None:
    """`status` is that at each time. The first row's last columns say what made the file."""
    result, records = forecast.result, forecast.result.sizes["obs"]
    names, count = np.array([status.name.lower() for status in Status]), _tracks_at_once(result)
    with path.open("w", encoding="utf-8", newline="") as file:
        for first in range(0, result.sizes["trajectory"], count):
            part = result.isel(trajectory=slice(first, first + count))
            stopped = abs(part.time - part.time[:, 0]) >= abs(part.stop_time - part.time[:, 0])
            table = pd.DataFrame(
                {
                    "id": np.repeat([as_text(name) for name in part.id.to_numpy()], records),
                    "member": part.member.to_numpy().repeat(records),
                    "time": np.datetime_as_string(part.time.to_numpy().ravel(), "s", "UTC"),
                    "lon": part.lon.to_numpy().ravel().round(6),
                    "lat": part.lat.to_numpy().ravel().round(6),
                    "status": names[(stopped * part.status).to_numpy().ravel()],
                }
            )
            if "backward" in part:
                table["backward"] = True
            record = pd.DataFrame([forecast.record]).map(as_text)
            table.join(record.head(0 if first else 1)).to_csv(file, header=first == 0, index=False, lineterminator="\n")
