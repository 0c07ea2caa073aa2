"""Times written as numbers: a count of some unit since some date."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from driftnet.errors import InputError
from driftnet.io.tracks.dates import EARLIEST, LATEST, from_parts
from driftnet.io.tracks.table import Times

_REAL_CALENDARS = ("standard", "gregorian", "proleptic_gregorian")
_SECOND = 10**9
# Unix times from 2001 to 2036, which counts from 1950 or 2000 do not reach in the same years.
_UNMISTAKABLE = (1e9, 2.1e9)
_PLAUSIBLE = (1e8, 5e9)
_UNIX_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}


def has_origin(units: str) -> bool:
    return re.fullmatch(r"\w+ since .+", units, re.IGNORECASE) is not None


def decode(counts: np.ndarray, units: str, calendar: str | None, source: str) -> Times:
    """Times from CF `units`. A model's calendar keeps its printed date; fill values become NaT.

    Fractions of days, hours and minutes are rounded to the second, those of seconds to the microsecond.
    """
    usable = np.abs(counts.astype(float)) < 9e18
    time = np.full(len(counts), np.datetime64("NaT", "ns"))
    if not usable.any():
        return time
    calendar = (calendar or "standard").lower()
    if calendar not in _REAL_CALENDARS:
        distinct, codes = np.unique(counts[usable], return_inverse=True)
        time[usable] = pd.DatetimeIndex(printed_dates(_by_xarray(distinct, units, calendar, source))).round("s")[codes]
        return time

    # Only one count goes through the calendar; the rest are offsets from it, which is much quicker.
    sample = np.sort(counts[usable][:: max(1, int(usable.sum()) // 1000)])
    base = int(sample[len(sample) // 2])
    pair = _by_xarray(np.array([base, base + 1]), units, calendar, source)
    origin, following = (pair if pair.dtype.kind == "M" else printed_dates(pair)).astype("datetime64[ns]")
    if np.isnat(origin):
        return time
    unit = int((following - origin).astype(np.int64))
    offset = (counts.astype(np.int64 if counts.dtype.kind in "iu" else np.float64) - base)[usable]
    reach = (np.array([EARLIEST, LATEST]) - origin.astype("datetime64[D]")) / np.timedelta64(1, "s")
    lowest, highest = np.clip(reach * _SECOND, -9e18, 9e18) / unit
    within = (offset > lowest) & (offset < highest)
    usable[usable], offset = within, offset[within]
    if offset.dtype.kind == "f":
        grain = _SECOND if unit > _SECOND else 1000
        offset, unit = np.round(offset * (unit / grain)).astype(np.int64), grain
    time[usable] = origin + (offset * unit).view("timedelta64[ns]")
    return time


def printed_dates(dates: Iterable[Any]) -> Times:
    """cftime dates as they print, whatever their calendar."""
    fields = [
        (d.year, d.month, d.day, d.hour * 3600 + d.minute * 60 + d.second + d.microsecond / 1e6)
        if hasattr(d, "calendar")
        else (np.nan,) * 4
        for d in dates
    ]
    year, month, day, seconds = np.array(fields, float).reshape(-1, 4).T
    return from_parts(np.where(year < 100, np.nan, year), month, day, seconds)


def decode_bare(counts: np.ndarray, said_to_be_unix: bool, source: str) -> Times | None:
    """Times from numbers without units, if they can only be dates like 202403011200 or Unix times."""
    given = counts[counts > 0]
    if not given.size:
        return None
    typical = float(np.median(given))
    digits = len(str(int(min(typical, 1e19))))
    if digits in (8, 10, 12, 14) and not said_to_be_unix and not np.any(given % 1):
        day, clock = np.divmod(counts * 10.0 ** (14 - digits), 1e6)
        minute, second = clock // 100 % 100, clock % 100
        seconds = np.where((minute < 60) & (second < 60), clock // 1e4 * 3600 + minute * 60 + second, np.nan)
        time = from_parts(day // 1e4, day // 100 % 100, day % 100, seconds)
        if 1950 <= typical // 10 ** (digits - 4) < 2100 and np.mean(~np.isnat(time[counts > 0])) > 0.9:
            return time
    low, high = _PLAUSIBLE if said_to_be_unix else _UNMISTAKABLE
    for unit, per_second in _UNIX_UNITS.items():
        if low <= typical / per_second < high:
            # A receiver that has no fix yet reports a time near zero.
            plausible = np.where(counts / per_second >= _PLAUSIBLE[0], counts, np.nan)
            return decode(plausible, f"{unit} since 1970-01-01", None, source)
    return None


def _by_xarray(counts: np.ndarray, units: str, calendar: str, source: str) -> np.ndarray:
    unit, origin = re.split(" since ", units, maxsplit=1, flags=re.IGNORECASE)
    variable = xr.Variable("n", counts, {"units": f"{unit.lower()} since {origin}", "calendar": calendar})
    try:
        return xr.coders.CFDatetimeCoder().decode(variable).to_numpy()
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{source}: {counts[0]} {units} is no date in the {calendar} calendar. "
            "Give the units with time_units='hours since 2020-01-01' or the like."
        ) from error
