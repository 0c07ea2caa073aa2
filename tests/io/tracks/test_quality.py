"""Quality flags and the state of the drogue."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from driftnet import InputError, open_tracks


def opened(options=None, **others):
    count = len(next(iter(others.values())))
    time = pd.date_range("2024-01-01", periods=count)
    frame = pd.DataFrame({"id": "a", "time": time, "lon": np.arange(count) / 10, "lat": 0, **others})
    tracks = open_tracks(frame, **(options or {}))
    assert_frame_equal(open_tracks(tracks), tracks)
    return tracks


@pytest.mark.parametrize("name", ["POSITION_QC", "time_qc", "lat_qc_flag"])
def test_flagged_fixes_are_dropped(name):
    tracks = opened(**{name: [*range(10), np.nan]})
    assert tracks[name].fillna(-1).tolist() == [1, 2, 5, 7, 8, -1]
    assert tracks.attrs["dropped"]["flagged"] == 5


def test_a_file_that_nobody_checked_is_kept():
    assert opened(position_qc=[0, 0, 4]).position_qc.tolist() == [0, 0]


def test_zeros_among_a_few_ones_could_be_the_good_fixes():
    with pytest.raises(InputError, match="good_flags"):
        opened(position_qc=[0, 0, 1])
    assert len(opened({"good_flags": [0]}, position_qc=[0, 0, 1])) == 2
    assert len(opened({"good_flags": [0, 1]}, position_qc=[0, 0, 1])) == 3


def test_a_flagged_value_is_blanked_and_its_fix_kept():
    assert opened(TEMP=[20.0, 99.0], TEMP_QC=[1, 4]).TEMP.fillna(-1).tolist() == [20, -1]


@pytest.mark.parametrize("zero", ["0", ""], ids=["as exported", "through a spreadsheet"])
def test_coriolis_has_a_digit_for_each_column(write, zero):
    flags = ["11117", "14417", "41117", "11147"]
    rows = [f"21,2018-02-0{day}T00:00:00Z,12.8,118.0,27.5,0,{zero}{qc}" for day, qc in enumerate(flags, 1)]
    header = "PLATFORM,DATE (yyyy-mm-ddThh:mi:ssZ),LATITUDE (degree_north),LONGITUDE (degree_east),TEMP,DEPH,QC"
    tracks = open_tracks(write("\n".join([header, *rows])))
    assert tracks.time.dt.day.tolist() == [1, 4]
    assert tracks.TEMP.isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("loss", "states"),
    [
        (None, ["attached"] * 3),
        ("NaN", ["attached"] * 3),
        (-1e34, ["attached"] * 3),
        ("1970-01-01T00:00:00Z", ["unknown"] * 3),
        (0, ["unknown"] * 3),
        ("2024-01-02T00:00:00Z", ["attached", "lost", "lost"]),
        (pd.Timestamp("2024-01-02 12:00"), ["attached", "attached", "lost"]),
        (1704153600, ["attached", "lost", "lost"]),
    ],
)
def test_the_three_meanings_of_a_loss_date(loss, states):
    assert opened(drogue_lost_date=[loss] * 3).drogue.tolist() == states


def test_an_unreadable_loss_date_is_not_taken_for_none():
    with pytest.raises(InputError, match="'in spring' in column 'drogue_lost_date'"):
        opened(drogue_lost_date=["in spring"] * 3)


@pytest.mark.parametrize("readings", [[14.0, 3.0], [1, 0]])
def test_a_numeric_drogue_column_is_a_sensor(readings):
    tracks = opened(drogue=readings)
    assert "drogue" not in tracks
    assert tracks.drogue_sensor.tolist() == readings


@pytest.mark.parametrize(
    "column", [{"Drogue": ["On", "OFF", ""]}, {"drogue": [True, False, None]}, {"drogue_status": [1, 0, np.nan]}]
)
def test_states_in_words_and_flags(column):
    assert opened(**column).drogue.tolist() == ["attached", "lost", "unknown"]


def test_current_test_digits():
    tracks = opened(CURRENT_TEST=[313, np.nan, 211, 111, 310, 11, np.nan])
    assert tracks.drogue.tolist() == ["attached"] * 3 + ["unknown", "unknown", "lost", "unknown"]
