"""Durations and positions as people type them."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnet import InputError, open_fields
from driftnet.io.durations import as_duration
from driftnet.io.positions import format_position, read_position
from tests.oceans import fields

HOURS = {"48h": 48, "1,5h": 1.5, "1.5 d": 36, "-9d": -216, "\N{MINUS SIGN}2 Days": -48, "-1d 6h": -30, "2d, 6h": 54}
HOURS |= {
    "1h30min": 1.5,
    "90m": 1.5,
    "48 hrs": 48,
    "1W": 168,
    "12:30:00": 12.5,
    "PT1.5H": 1.5,
    "P1,5D": 36,
    "PT90M": 1.5,
}
HOURS |= {"-P2D": -48, "P1DT12H": 36, "0h": 0, ".5h": 0.5, " +3H ": 3}


@pytest.mark.parametrize("text", HOURS)
def test_a_duration_is_read_as_meant(text):
    assert as_duration(text, "duration") / np.timedelta64(1, "h") == HOURS[text]


@pytest.mark.parametrize(
    "text",
    [
        "2-3d",
        "P1M",
        "P1Y",
        "1M",
        "1 month",
        "1 1h",
        "1,500h",
        "1.5.2h",
        "1h30",
        "48",
        "",
        "P",
        "h",
        "1e400d",
        "2d-6h",
        48,
        None,
    ],
)
def test_a_duration_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match="duration="):
        as_duration(text, "duration")


@given(st.integers(-(10**8), 10**8))
def test_what_python_and_pandas_print_is_read_back(seconds):
    length = pd.Timedelta(seconds=seconds)
    spellings = [
        str(length),
        length.to_pytimedelta(),
        *([length.isoformat(), str(datetime.timedelta(0, seconds))] * (seconds > 0)),
    ]
    assert all(as_duration(each, "duration") == length for each in spellings)


def test_the_window_of_a_mean_is_read_the_same_way():
    assert open_fields(fields(ssc_u=1), stamp=("middle", "0,5d")).mean_window_s == 43200


@pytest.mark.parametrize(
    "text",
    [
        "-9.92,42.85",
        "42°51.0'N 9°55.2'W",
        "9°55'12\"W, 42°51'00\"N",
        "N42 51.0 W009 55.2",
        "42 51,0 n; 9 55,2 w",
        "42-51.0N 009-55.2W",
        "42.85N,9.92W",
        "42.85N, -9.92",
        "-9 55.2, 42 51",
        "42º51\N{PRIME}N/9º55.2\N{RIGHT SINGLE QUOTATION MARK}W",
    ],
)
def test_a_position_is_read_as_meant(text):
    assert read_position(text, "--start") == pytest.approx((-9.92, 42.85))


@pytest.mark.parametrize(
    "text",
    [
        "9,92,42,85",
        "9.92 42.85",
        "42 61 N 9 55 E",
        "42N 9N",
        "4251.0N 00955.2E",
        "0030.0N 0100.0E",
        "42.5 30 N 9 E",
        "9-10,42",
        "nan,1",
    ],
)
def test_a_position_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match="LON,LAT"):
        read_position(text, "--start")


@given(st.floats(-179.99, 179.99), st.floats(-90, 90))
def test_what_we_print_is_read_back(lon, lat):
    assert read_position(format_position(lon, lat), "--start") == pytest.approx((lon, lat), abs=1e-4)
