"""ERDDAP, the Spotter archive and PO.DAAC, against a local server."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from driftnet import InputError
from driftnet.io.fetch import Request, plan
from tests.io.fetch import services
from tests.io.fetch.catalogue import product, visible
from tests.io.fetch.server import Reply

ERDDAP = services.erddap(services.gdp_table())
JANUARY = Request((-80, -62, 24, 39), "2010-01-01", "2010-01-31")
ATLANTIC = Request((-80, 0, 20, 62), "2021-03-01", "2021-05-31")
ONE_DAY = Request((-10, 10, 30, 40), "2020-01-02", "2020-01-02", margin=0)


def test_a_month_without_drifters_is_complete_and_has_no_file(server, get):
    server.answer = ERDDAP
    request = replace(JANUARY, end="2010-04-30")
    files = get(product("gdp", server), request)
    assert [path.name[:7] for path in files] == ["2010-01", "2010-02", "2010-04"]
    assert get(product("gdp", server), request) == files and len(server.calls) == 4
    assert get(product("gdp", server), replace(request, box=(0, 10, 0, 10))) == []


def test_erddap_boxes_across_180_lose_and_repeat_no_fix(server, get):
    server.answer = ERDDAP
    table = pd.read_parquet(*get(product("gdp", server), replace(JANUARY, box=(170, 190, 24, 39))))
    assert sorted(table["time"]) == list(pd.date_range("2010-01-01", "2010-01-11", freq="6h"))


BEYOND_THE_END = b"produced no matching results. (time>=2010-01-01 is outside of the variable's actual_range)"


def edited(old, new):
    return lambda call: Reply(ERDDAP(call).body.replace(old, new))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda call: ERDDAP(replace(call, path="/gone")), "unknown datasetID"),
        (lambda call: Reply(ERDDAP(call).body + b"Error {\n code=500;\n}\n"), "part of the way"),
        (lambda call: Reply(b"<html>\n<p>Sign in to this network</p>\n</html>\n"), "has no ID"),
        (lambda call: Reply(b""), "cut short"),
        (edited(b"drogue_lost_date", b"other"), "has no drogue_lost_date"),
        (edited(b"2010-01-25", b"2011-01-25"), "not asked for"),
        (edited(b"2010-01-25T", b"then"), "does not hold dates"),
        (lambda call: Reply(BEYOND_THE_END, 404), "actual_range"),
        (edited(b",30.0\n", b",60.0\n"), "positions outside"),
        (edited(b",30.0\n", b",north\n"), "not numbers"),
    ],
)
def test_a_wrong_erddap_reply_is_never_taken_for_an_empty_month(server, get, root, answer, cause):
    server.answer = answer
    with pytest.raises(InputError, match=cause):
        get(product("gdp", server), JANUARY)
    assert visible(root) == []


def test_the_spotter_archive_is_fetched_once_and_cut_for_each_box(server, get, root):
    server.answer = lambda call: Reply(services.netcdf(services.spotter_archive()))
    spotter, pacific = product("spotter", server), replace(ATLANTIC, box=(100, -100, -60, 0))
    march, april = map(pd.read_parquet, get(spotter, ATLANTIC))
    assert march["id"].value_counts().to_dict() == {"SPOT-0164": 31}
    assert april["id"].value_counts().to_dict() == {"SPOT-0164": 48, "SPOT-010349": 31}
    assert plan([spotter], pacific, root).transfer_bytes(spotter) == 0
    assert set(pd.read_parquet(get(spotter, pacific)[0])["id"]) == {"SPOT-0200"}
    assert [call.path for call in server.calls] == ["/spotter_data_bulk.nc"]


@pytest.mark.parametrize("announce_length", [True, False])
def test_half_a_spotter_archive_is_not_kept(server, get, root, announce_length):
    reply = Reply(services.netcdf(services.spotter_archive()), half=True, announce_length=announce_length)
    server.answer = lambda call: reply
    with pytest.raises(InputError, match=r"spotter_data_bulk\.nc"):
        get(product("spotter", server), ATLANTIC)
    assert visible(root) == [] and len(server.calls) == 3
    reply.half = False
    assert len(get(product("spotter", server), ATLANTIC)) == 2


def test_a_spotter_archive_whose_rows_do_not_add_up_is_not_kept(server, get, root):
    server.answer = lambda call: Reply(services.netcdf(services.spotter_archive().isel(index=slice(5, None))))
    with pytest.raises(InputError, match="does not add up"):
        get(product("spotter", server), ATLANTIC)
    assert visible(root) == []


@pytest.fixture
def oscar(server, monkeypatch):
    server.answer = services.podaac
    monkeypatch.setenv("EARTHDATA_TOKEN", services.SECRET)
    return product("oscar", server, resolution=4.0)


def test_oscar_keeps_its_printed_dates_and_only_the_box(oscar, get):
    grid = xr.load_dataset(*get(oscar, ONE_DAY))
    assert list(grid.indexes["time"]) == list(pd.date_range("2020-01-01 12:00", periods=3))
    assert grid["u"].dims == ("time", "latitude", "longitude")
    np.testing.assert_allclose(grid["u"][:, 0, 0], [0.01, 0.02, 0.03])
    np.testing.assert_array_equal(grid["longitude"], np.arange(-12, 13, 4))
    np.testing.assert_allclose(grid["v"][0, 0] * 100, grid["longitude"] % 360)


def test_earthdata_takes_a_netrc_login_too(oscar, get, monkeypatch, tmp_path):
    monkeypatch.delenv("EARTHDATA_TOKEN")
    (tmp_path / "home" / ".netrc").write_text(f"machine 127.0.0.1 login ada password {services.SECRET}\n")
    assert len(get(oscar, ONE_DAY)) == 1


def test_an_expired_token_stops_before_any_download(oscar, get, root, monkeypatch):
    monkeypatch.setenv("EARTHDATA_TOKEN", "last-year")
    with pytest.raises(InputError, match="rejected the login") as error:
        get(oscar, ONE_DAY)
    assert "last-year" not in str(error.value) and not root.exists()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=404), "missing on 2020-01-03"),
        (Reply(b"<html>Log in</html>"), "not NetCDF"),
        (Reply(services.oscar_day(pd.Timestamp("2020-01-02"))), "does not hold that one day"),
    ],
)
def test_one_bad_oscar_day_fails_its_month(oscar, server, get, root, reply, cause):
    server.answer = lambda call: reply if "20200103" in call.path else services.podaac(call)
    with pytest.raises(InputError, match=cause):
        get(oscar, ONE_DAY)
    assert visible(root) == []
