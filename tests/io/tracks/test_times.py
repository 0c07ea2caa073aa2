import cftime
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnet import InputError, open_tracks

WHEN = pd.Timestamp("2024-03-14 18:05")


def times_of(values, name="time", **options):
    frame = pd.DataFrame({"id": range(len(values)), name: values, "lon": 0, "lat": 0})
    return open_tracks(frame, **options).time.tolist()


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-14T18:05:00.000Z", "2024-03-14 23:35+05:30", "2024-03-14T13:05:00-0500", "2024/3/14 18:05"),
        *("2024-03-14 18:05:00 UTC", "2024-03-14 20:05 GMT+2", "2024.03.14 18:05", "20240314T180500Z"),
        *("14/03/2024 18:05", "3/14/2024 6:05:00 PM", "3/14/24 18:05", "14.03.2024 18.05.00", "14-03-2024 18h05"),
        *("14-Mar-2024 18:05:00", "14 March 2024, 18:05", "March 14th, 2024 at 6:05 p.m.", "14MAR2024:18:05:00"),
        *("Thu, 14 Mar 2024 18:05:00 GMT", "Thu Mar 14 18:05:00 2024", "18:05 14/03/2024", "14-Mar-24 18:05"),
        *("202403141805", "20240314180500", "1710439500", "1710439500000", "2024-03-14t18:05:00z"),
    ],
)
def test_spellings_of_one_time(text):
    assert times_of([text]) == [WHEN]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time", "14/03/2024,18:05"),
        ("date,time (UTC),time (local)", "2024-03-14,6:05 pm,20:05"),
        ("Date,Heure", "2024-03-14,18:05:00"),
        ("date,hour,minute", "20240314,18,5"),
        ("Year,Month,Day,Hour,Min", "2024,3,14,18,5"),
        ("year,month,day,time", "2024,3,14,18:05"),
        ("date,timestamp", "2024-03-14,2024-03-14 18:05"),
        ("Local Time,UTC Time", "2024-03-14 08:05,2024-03-14 18:05"),
        ("Time (UTC+2)", "2024-03-14 20:05"),
        ("time,tz", "2024-03-14 13:05,-05:00"),
        ("time (minutes since 2024-03-14 18:00)", "5"),
    ],
)
def test_times_spread_over_columns_or_explained_in_the_header(write, header, row):
    tracks = open_tracks(write(f"lon,lat,{header}\n1,2,{row}\n"))
    assert tracks.time.tolist() == open_tracks(tracks).time.tolist() == [WHEN]


def test_a_lead_time_is_not_the_hour_of_the_day(write):
    tracks = open_tracks(write("time,hours,lon,lat\n2024-01-01,0,1,2\n2024-01-02,24,1,2\n"))
    assert tracks.time.dt.day.tolist() == open_tracks(tracks).time.dt.day.tolist() == [1, 2]


def test_day_and_month_that_could_be_swapped_are_never_guessed(write):
    path = write("Title\ntime,lon,lat\n\n02/02/2024,1,2\n03/02/2024,1,2\n")
    with pytest.raises(InputError, match=r"tracks\.csv, line 5: '03/02/2024'.*dayfirst=True"):
        open_tracks(path)
    assert open_tracks(path, dayfirst=True).time[1] == pd.Timestamp("2024-02-03")
    assert open_tracks(path, dayfirst=False).time[1] == pd.Timestamp("2024-03-02")


def test_only_real_doubt_gets_a_message():
    assert times_of(["01/02/2024", "13/02/2024"])[0] == pd.Timestamp("2024-02-01")
    assert times_of(["01/02/2024", "01/13/2024"])[0] == pd.Timestamp("2024-01-02")
    assert times_of(["02/02/2024"]) == [pd.Timestamp("2024-02-02")]
    assert times_of(["01/02/2024"], "Date (dd/mm/yyyy)") == [pd.Timestamp("2024-02-01")]
    assert times_of(["12.03.24", "13.03.24"])[0] == pd.Timestamp("2024-03-12")


@pytest.mark.parametrize(
    ("values", "message", "remedy"),
    [
        (["24/03/14 18:05", "24/03/15 18:05"], "which field is the year", {"time_format": "%y/%m/%d %H:%M"}),
        (["2024-03-14 19:05 CET"], "timezone=", {"timezone": "Europe/Paris"}),
        ([45365.75347222], "days since 1899-12-30", {"time_units": "days since 1899-12-30"}),
        ([763754700], "no origin", {"time_units": "seconds since 2000-01-01"}),
        (pd.to_timedelta(["5min"]), "no origin", {"time_units": "hours since 2024-03-14 18:00"}),
        (["2024 074 1805"], "time_format=", {"time_format": "%Y %j %H%M"}),
    ],
)
def test_each_message_names_the_option_that_settles_it(values, message, remedy):
    with pytest.raises(InputError, match=message):
        times_of(values)
    assert times_of(values, **remedy)[0] == WHEN


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["13/02/2024", "02/13/2024"], {}, "one way"),
        (["02/13/2024"], {"dayfirst": True}, "cannot have its day first"),
        (["2024-10-27 02:30"], {"timezone": "Europe/Paris"}, "skips or repeats"),
        (["2024-10-27 02:30"], {"timezone": "Atlantis"}, "not known"),
        (["18:05"], {}, "hold a date"),
        ([5], {"time_units": "hours"}, "lacks a unit or a date"),
        ([5], {"time_units": "hours since launch"}, "no date"),
    ],
)
def test_contradictions_are_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        times_of(values, **options)


def test_local_times_need_their_zone():
    with pytest.raises(InputError, match=r"not UTC.*timezone="):
        times_of(["2024-03-14 14:05"], "Time (EDT)")
    assert times_of(["2024-03-14 14:05", "2024-03-14T18:05Z"], timezone="America/New_York") == [WHEN] * 2
    assert times_of([WHEN.tz_localize("UTC").tz_convert("Asia/Tokyo")]) == [WHEN]


def test_other_calendars_keep_their_printed_date():
    assert times_of([cftime.DatetimeJulian(2024, 3, 14, 18, 5)]) == [WHEN]


def test_an_index_of_times_is_the_time():
    frame = pd.DataFrame({"lon": [1], "lat": [2]}, index=pd.DatetimeIndex([WHEN]).as_unit("s"))
    tracks = open_tracks(frame)
    assert tracks.time.dtype == np.dtype("datetime64[ns]")
    assert tracks.iloc[0].tolist() == ["0", WHEN, 1, 2]


@given(
    st.datetimes(pd.Timestamp("1980-01-01"), pd.Timestamp("2060-01-01")),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%d.%m.%y %H:%M:%S", "%d %b %Y %I:%M:%S %p", "%Y%m%d%H%M%S"]),
)
def test_any_time_survives_being_written_out(time, pattern):
    assert times_of([time.strftime(pattern)], dayfirst=True) == [time.replace(microsecond=0)]


@given(st.lists(st.integers(0, 3 * 10**9), min_size=1, max_size=8))
def test_fractions_of_days_round_to_the_second(seconds):
    expected = [pd.Timestamp("1950-01-01") + pd.Timedelta(seconds=s) for s in seconds]
    assert times_of(np.round(np.array(seconds) / 86400, 6), time_units="days since 1950-01-01") == expected
