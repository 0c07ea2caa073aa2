"""Times and durations as users give them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from driftnet.errors import InputError

SECOND = np.timedelta64(1, "s")
DAY = np.timedelta64(1, "D")


def as_duration(value: Any, name: str) -> np.timedelta64:
    """Anything that `pandas.Timedelta` takes, except a bare number, which it would read as nanoseconds."""
    problem = f"{name}={value!r} is no duration. Give one with a unit, such as '48h', '9d' or '5min'."
    if re.fullmatch(r"[-+\d.e ]+", str(value)):
        raise InputError(problem)
    try:
        # pandas is retiring the lower-case unit of days, which is how everyone writes them.
        duration = pd.Timedelta(re.sub(r"d\b", "D", value) if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(problem) from error
    if pd.isna(duration):
        raise InputError(problem)
    return duration.as_unit("ns").to_timedelta64()


def as_interval(value: Any, name: str) -> np.timedelta64:
    duration = as_duration(value, name)
    if duration <= 0 * SECOND:
        raise InputError(f"{name}={value!r} must be positive.")
    return duration


def as_times(value: Any, name: str) -> np.ndarray:
    """Zone-naive UTC. Text must be ISO 8601, where day and month cannot be swapped."""
    values = np.atleast_1d(np.asarray(value))
    problem = f"{name}={value!r:.80} is no time. Write it as 2020-01-31 or 2020-01-31T12:00."
    if values.dtype.kind in "biuf" or values.ndim > 1:
        raise InputError(problem)
    try:
        times = pd.to_datetime(values, utc=True, format="ISO8601").tz_localize(None).as_unit("ns")
    except (ValueError, TypeError) as error:
        raise InputError(problem) from error
    if times.hasnans:
        raise InputError(problem)
    return times.to_numpy()


def spell(time: np.datetime64) -> str:
    return np.datetime_as_string(time, unit="m").replace("T", " ")
