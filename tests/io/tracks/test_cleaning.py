import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from driftnet import InputError, open_tracks
from driftnet.io.tracks import describe_tracks

KM = 1 / 111.19493
START = pd.Timestamp("2024-01-01")


def track(km, hours=None, **others):
    """Fixes along the equator."""
    time = START + pd.to_timedelta(np.arange(len(km)) if hours is None else hours, unit="h")
    return pd.DataFrame({"id": "a", "time": time, "lon": np.array(km) * KM, "lat": 0.0, **others})


def kilometres(tracks):
    return (tracks.lon / KM).round(3).tolist()


@pytest.mark.parametrize("spike", range(5))
def test_five_fixes_newest_first_with_a_repeat_and_a_spike(spike, caplog):
    km = [0, 1, 2, 3, 4]
    km[spike] += 100
    fixes = track(km)
    tracks = open_tracks(pd.concat([fixes, fixes.iloc[[3]]]).sort_values("time", ascending=False))
    assert kilometres(tracks) == [k for k in range(5) if k != spike]
    assert tracks.index.equals(pd.RangeIndex(4))
    assert tracks.attrs["dropped"] == {"flagged": 0, "invalid": 0, "repeated": 1, "spikes": 1}
    assert caplog.messages == ["the DataFrame: kept 4 fixes and dropped 1 repeated, 1 spike."]


@pytest.mark.parametrize(
    ("km", "hours"),
    [
        ([0, 1, 900, 900, 4, 5], None),
        ([0, 1, 900, -700, 4, 5], None),
        ([0, 900, 2, 900, 4, 5], None),
        ([0, 1, 900, 900, 4, 900, 900, 7, 8], None),
        ([900, 900, 2, 3, 4, 5], None),
        ([0, 1, 2, 900, 4, 5], [0, 1, 2, 3, 300, 301]),
        ([0, 20, 40, 900, 80, 100], None),
    ],
)
def test_runs_of_spikes_go_and_their_neighbours_stay(km, hours):
    assert kilometres(open_tracks(track(km, hours))) == [k for k in km if abs(k) < 500]


@pytest.mark.parametrize(
    ("km", "hours"),
    [
        pytest.param([0, 10, 20], None, id="fast"),
        pytest.param([0, -10, -20], None, id="fast, westward"),
        pytest.param([0, 100, 0], None, id="too few to judge"),
        pytest.param([0, 10, 10, 10, 10], None, id="stopped"),
        pytest.param([0, 10, 0, 10, 0, 10], None, id="tidal race"),
        pytest.param([0, 30, 60, 90, 91, 92, 93], None, id="on a ship at first"),
        pytest.param([0, 1, 2, 3, 500, 501, 502, 503], None, id="moved, with no telling which half is right"),
        pytest.param([0, 1, 300, 2, 3], [0, 1, 200, 400, 401], id="alone between gaps"),
        pytest.param([0, 0, 0.1, 0, 0], np.arange(5) / 3600, id="position noise a second apart"),
    ],
)
def test_good_fixes_are_not_spikes(km, hours, caplog):
    assert kilometres(open_tracks(track(km, hours))) == km
    assert not caplog.messages


def test_the_speed_limit_is_the_users():
    assert len(open_tracks(track([0, 1, 100, 3, 4]), max_speed=None)) == 5
    assert len(open_tracks(track([0, 1, 10, 3, 4]), max_speed=1)) == 4


def test_of_two_places_at_one_time_the_one_on_the_track_stays():
    assert kilometres(open_tracks(track([0, 9, 1, 2], [0, 1, 1, 2]))) == [0, 1, 2]


@pytest.mark.parametrize("hours", [np.arange(40) // 2, np.arange(40)], ids=["same times", "alternating"])
def test_two_drifters_under_one_id_are_refused(hours):
    fixes = track([0, 300] * 20, hours, bouee=["x", "y"] * 20).drop(columns="id")
    with pytest.raises(InputError, match=r"columns=\{'id'.*conflicts='drop'"):
        open_tracks(fixes)
    assert len(open_tracks(fixes, columns={"id": "bouee"})) == 40
    assert len(open_tracks(fixes, conflicts="drop")) <= 20


def test_an_id_that_only_counts_rows_is_pointed_out(caplog):
    open_tracks(track([0, 1, 2], drifter="x").assign(id=[1, 2, 3]))
    assert "columns={'id': 'drifter'}" in caplog.text


def test_a_column_that_may_be_the_id_is_pointed_out(caplog):
    open_tracks(track([0, 1, 2, 3], bouee=["x", "x", "y", "y"]).drop(columns="id"))
    assert "columns={'id': 'bouee'}" in caplog.text


def test_members_are_tracks_of_their_own():
    tracks = open_tracks(track([0, 0, 1, 50, 2, 0, 2], [0, 0, 1, 1, 2, 2, 2], member=[1, 0, 0, 1, 0, 1, 0]))
    assert tracks.member.tolist() == [0, 1] * 3
    assert kilometres(tracks) == [0, 0, 1, 50, 2, 0]
    assert tracks.attrs["dropped"]["repeated"] == 1


def test_the_callers_frame_is_left_alone():
    fixes = track([2, 1, 0], drogue=[1.0, 2.0, 3.0], sst=[1.0, 2.0, 3.0], sst_qc=[1, 4, 1])
    before = fixes.copy(deep=True)
    opened = open_tracks(fixes)
    opened.loc[0, "lat"] = 5
    assert_frame_equal(fixes, before)
    assert fixes.attrs == {}


def test_no_rows_give_no_rows(fixes):
    assert_frame_equal(open_tracks(fixes.iloc[:0]), fixes.iloc[:0])
    assert dict(describe_tracks(fixes.iloc[:0]))["fixes"] == "0"


@pytest.mark.parametrize(
    "options",
    [{"max_speed": 0}, {"conflicts": "no"}, {"encoding": "morse"}, {"columns": {"x": "lon"}}],
    ids=lambda options: next(iter(options)),
)
def test_bad_options_are_named(fixes, options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        open_tracks(fixes, **options)


def test_description():
    fixes = track([20000, 20010, 20020, 20030, 20030], [0, 1, 2, 50, 50], drogue="attached", sst=1.0)
    lines = dict(describe_tracks(open_tracks(fixes)))
    assert lines["tracks"] == "1 (a)"
    assert lines["period"] == "2024-01-01 00:00 to 2024-01-03 02:00 UTC"
    assert lines["box"].startswith("longitude 179.86 to -179.87 (across 180°)")
    assert lines["typical interval"] == "1 h"
    assert lines["gaps"].startswith("1 ") and lines["gaps"].endswith("2 days")
    assert (lines["drogue"], lines["dropped"], lines["other columns"]) == ("4 fixes attached", "1 repeated", "sst")


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 15), st.sampled_from([0, 3, 80, 20000, -9000]))))
def test_any_fixes_come_out_sorted_counted_and_settled(rows):
    fixes = track([row[2] for row in rows], [row[1] for row in rows]).assign(id=[row[0] for row in rows])
    tracks = open_tracks(fixes, conflicts="drop")
    assert len(tracks) + sum(tracks.attrs["dropped"].values()) == len(rows)
    keys = pd.MultiIndex.from_frame(tracks[["id", "time"]])
    assert keys.is_unique and keys.is_monotonic_increasing
    assert_frame_equal(open_tracks(tracks), tracks)


@given(st.lists(st.floats(-8, 8), min_size=6, max_size=30), st.floats(-20000, 20000), st.data())
def test_a_spike_is_found_anywhere_on_any_track(steps, start, data):
    fixes = track(start + np.cumsum(steps))
    spike = data.draw(st.integers(0, len(steps) - 1))
    fixes.loc[spike, "lat"] = 1.0
    assert open_tracks(fixes).time.tolist() == fixes.time.drop(spike).tolist()


@given(st.floats(-720, 720))
def test_longitudes_wrap_into_one_turn(lon):
    wrapped = open_tracks(track([0]).assign(lon=lon)).lon[0]
    assert -180 <= wrapped < 180
    assert (lon - wrapped) / 360 == pytest.approx(round((lon - wrapped) / 360), abs=1e-12)
