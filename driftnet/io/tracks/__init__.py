"""Drifter and particle tracks, from the files that providers and spreadsheets write."""

from typing import Any

import pandas as pd
import xarray as xr

__all__ = ["open_tracks"]


def open_tracks(source: Any) -> pd.DataFrame:
    """Fixes sorted by `id` and `time`."""
    if isinstance(source, xr.Dataset):
        table = source.to_dataframe().reset_index(drop=True)
    elif isinstance(source, pd.DataFrame):
        table = source
    elif str(source).endswith(".parquet"):
        table = pd.read_parquet(source)
    else:
        table = pd.read_csv(source, dtype={"id": str})
    time = pd.to_datetime(table["time"], utc=True, format="ISO8601").dt.tz_localize(None).dt.as_unit("ns")
    lon = table["lon"].astype(float)
    lon = lon.where((lon >= -180) & (lon < 180), (lon + 180) % 360 - 180)
    table = table.assign(id=table["id"].astype(str), time=time, lon=lon, lat=table["lat"].astype(float))
    first = ["id", "time", "lon", "lat"]
    keys = [name for name in ("id", "member", "time") if name in table]
    valid = table.dropna(subset=first)
    kept = valid.drop_duplicates(keys).sort_values(keys, ignore_index=True)
    kept = kept[first + [name for name in kept if name not in first]]
    invalid, repeated = len(table) - len(valid), len(valid) - len(kept)
    kept.attrs["dropped"] = {"flagged": 0, "invalid": invalid, "repeated": repeated, "spikes": 0}
    return kept
