import numpy as np
import pandas as pd
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnet import InputError, open_tracks
from driftnet.data.resample import cut_segments, resample

START = pd.Timestamp("2024-01-01")
HOUR = pd.Timedelta("1h")
SPHERE = pyproj.Geod(a=6371e3, f=0)


def track(hours, name="a", **columns):
    """A drifter that moves east along the equator by 0.01° an hour."""
    hours = np.array(hours, float)
    time = START + pd.to_timedelta(hours, unit="h")
    return pd.DataFrame({"id": name, "time": time, "lon": hours / 100, "lat": 0.0} | columns)


def hours_of(times):
    return ((np.asarray(times) - START.to_numpy()) / HOUR).tolist()


def test_across_the_date_line():
    hourly = resample(open_tracks(track([0, 2], lon=[179.9, -179.9])), HOUR, 6 * HOUR)
    assert abs(hourly.lon[1]) == pytest.approx(180)
    assert hourly.lon.between(-180, 180, inclusive="left").all()
    assert SPHERE.line_length(hourly.lon, hourly.lat) == pytest.approx(22240, abs=5)


def test_nothing_is_interpolated_in_a_gap():
    hourly = resample(open_tracks(track([0, 1, 2, 50, 51])), HOUR, 6 * HOUR)
    assert hours_of(hourly.time) == [0, 1, 2, 50, 51]
    assert hourly.piece.tolist() == [0, 0, 0, 1, 1]


def test_times_are_whole_multiples_from_midnight():
    tracks = pd.concat([track([20, 4.5, 13]), track([1, 2], "b"), track([6], "c")])
    regular = resample(tracks, 6 * HOUR, 8.5 * HOUR)
    assert list(regular) == ["id", "piece", "time", "lon", "lat"]
    assert regular.id.tolist() == ["a", "a", "a", "c"]
    assert hours_of(regular.time) == [6, 12, 18, 6]
    assert regular.lon.tolist() == pytest.approx([0.06, 0.12, 0.18, 0.06])


def test_a_track_splits_at_the_loss_of_its_drogue():
    tracks = open_tracks(track([0, 2, 4, 6], drogue_lost_date=START + 3 * HOUR))
    split = resample(tracks, HOUR, 6 * HOUR, split_at_drogue=True)
    assert hours_of(split.time) == [0, 1, 2, 4, 5, 6]
    assert split.piece.tolist() == [0, 0, 0, 1, 1, 1]
    assert resample(tracks, HOUR, 6 * HOUR).drogue.tolist() == ["attached"] * 3 + ["lost"] * 4


def test_members_are_not_joined():
    tracks = open_tracks(track([0, 0, 2, 2], member=[0, 1, 0, 1], lon=[0, 0, 0.2, -0.2]))
    hourly = resample(tracks, HOUR, 6 * HOUR)
    assert hourly.member.tolist() == [0, 0, 0, 1, 1, 1]
    assert hourly.lon.tolist() == pytest.approx([0, 0.1, 0.2, 0, -0.1, -0.2])


@given(st.floats(-180, 179), st.floats(-89.9, 89.9), st.floats(0, 360), st.floats(0, 2e6))
def test_positions_follow_the_great_circle_at_an_even_pace(lon, lat, bearing, metres):
    lons, lats, _ = SPHERE.fwd([lon] * 5, [lat] * 5, [bearing] * 5, np.linspace(0, metres, 5))
    hourly = resample(track([0, 4], lon=lons[::4], lat=lats[::4]), HOUR, 4 * HOUR)
    assert np.max(SPHERE.inv(hourly.lon, hourly.lat, lons, lats)[2]) < 1e-3


def test_segments_start_at_noon_and_abut():
    segments = cut_segments(track(range(0, 20 * 24, 3), drogue="attached"))
    assert dict(segments.sizes) == {"trajectory": 2, "obs": 37}
    assert hours_of(segments.start) == [12, 12 + 9 * 24]
    assert segments.id.values.tolist() == ["a", "a"]
    np.testing.assert_allclose(segments.lon[1], (228 + 6 * np.arange(37)) / 100)


def test_attached_means_drogued_throughout():
    hours = np.arange(12, 12 + 18 * 24 + 1, 6)
    drogue = np.where(hours < hours[-1], "attached", "lost")
    tracks = pd.concat([track(hours, drogue=drogue), track(hours, "b", drogue="unknown")])
    assert cut_segments(tracks).id.values.tolist() == ["a"]
    assert cut_segments(tracks, drogue="any").id.values.tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("hours", [[], [12], range(0, 500, 6)], ids=["no fix", "one fix", "no drogue column"])
def test_no_segments_is_an_empty_dataset(hours):
    segments = cut_segments(track(hours))
    assert dict(segments.sizes) == {"trajectory": 0, "obs": 37}
    assert (segments.lon.dtype, segments.start.dtype) == (np.float64, np.dtype("datetime64[ns]"))


@given(
    st.lists(st.lists(st.sampled_from([0.5, 3, 7, 7, 7, 12, 13]), min_size=1, max_size=40), min_size=1, max_size=3),
    st.sampled_from([(24, 6), (10, 5), (36, 12), (48, 24)]),
    st.integers(0, 23),
)
def test_as_many_segments_as_a_walk_along_each_track_finds(intervals, shape, start_hour):
    duration, every = shape
    expected = []
    for name, hours in enumerate(map(np.cumsum, intervals)):
        free = 0
        for start in range(start_hour, int(hours[-1]) - duration + 1, 24):
            spanned = np.diff(hours)[(hours[1:] > start) & (hours[:-1] < start + duration)]
            if start >= max(free, hours[0]) and spanned.max() <= 12:
                expected.append((str(name), start))
                free = start + duration
    tracks = pd.concat(track(np.cumsum(steps), str(name)) for name, steps in enumerate(intervals))
    segments = cut_segments(tracks, duration * HOUR, every * HOUR, start_hour, "any", 12 * HOUR)
    assert list(zip(segments.id.values, hours_of(segments.start), strict=True)) == expected
    starts = np.array([start for _, start in expected]).reshape(-1, 1)
    np.testing.assert_allclose(segments.lon, (starts + np.arange(0, duration + 1, every)) / 100)


@pytest.mark.parametrize(
    "options",
    [{"every": 6}, {"every": "5h"}, {"duration": "-1D"}, {"max_gap": "long"}, {"start_hour": 24}, {"drogue": "on"}],
    ids=str,
)
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        cut_segments(track([0, 1]), **options)


def test_real_drifters_give_segments_through_their_own_fixes(samples):
    tracks = open_tracks(samples / "mediterranean-2005/drifters.nc")
    segments = cut_segments(tracks, drogue="any")
    ends = pd.MultiIndex.from_arrays([segments.id.values, segments.start.values + np.timedelta64(9, "D")])
    assert segments.sizes["trajectory"] > 500
    np.testing.assert_array_equal(segments.lon[:, -1], tracks.set_index(["id", "time"]).lon[ends])
