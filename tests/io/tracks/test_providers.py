"""The layouts of the Copernicus in-situ service, the Global Drifter Program and Sofar, made in code."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

from driftnet import InputError, open_tracks
from driftnet.io.tracks import holds_tracks

NAN = np.nan
TIMES = pd.date_range("2020-06-01", periods=5, freq="h").as_unit("ns")
LONS = [-30.0, -30.01, -30.02, -30.03, -30.04]
UNIX = {"units": "seconds since 1970-01-01T00:00:00Z"}


def copernicus_platform(depth, ewct, own_dims=False, **others):
    levels = ("TIME", "DEPTH")
    days = (TIMES - pd.Timestamp("1950-01-01")) / pd.Timedelta("1D")
    return xr.Dataset(
        {
            "TIME": ("TIME", days.to_numpy().round(6), {"units": "days since 1950-01-01T00:00:00Z"}),
            "LONGITUDE": ("LONGITUDE" if own_dims else "TIME", LONS),
            "LATITUDE": ("LATITUDE" if own_dims else "TIME", [40.0] * 5),
            "POSITION_QC": ("POSITION" if own_dims else "TIME", np.int8([1, 1, 1, 1, 4])),
            "DEPH": (levels[-np.ndim(depth) :], depth),
            "EWCT": (levels, ewct),
            "EWCT_QC": (levels, np.where(np.isnan(ewct), 9, [[4], [1], [1], [1], [1]]).astype("int8")),
            "TEMP": (levels, [[18.0, NAN]] * 5),
            **{name: (levels, values) for name, values in others.items()},
        },
        attrs={"platform_code": "4401234"},
    )


@pytest.mark.parametrize("own_dims", [False, True])
@pytest.mark.parametrize(
    ("depth", "ewct"),
    [([[0, 15.0]] * 2 + [[0, 0.5]] * 3, [[NAN, 0.2]] * 5), ([0.5, 15.0], [[NAN, 0.2]] * 2 + [[0.2, NAN]] * 3)],
    ids=["the level moves", "the value moves"],
)
def test_copernicus_shows_drogue_loss_by_depth(tmp_path, depth, ewct, own_dims):
    path = tmp_path / "GL_TS_DC_4401234.nc"
    copernicus_platform(depth, ewct, own_dims).to_netcdf(path)
    tracks = open_tracks(path)
    assert holds_tracks(path)
    assert (tracks.id[0], tracks.time.tolist(), tracks.lon.tolist()) == ("4401234", list(TIMES[:4]), LONS[:4])
    assert tracks.drogue.tolist() == ["attached", "attached", "lost", "lost"]
    assert tracks.EWCT.fillna(-1).tolist() == [-1, 0.2, 0.2, 0.2]
    assert tracks.TEMP.tolist() == [18] * 4
    assert tracks.attrs["dropped"]["flagged"] == 1


def test_copernicus_current_test_outranks_the_nominal_depth():
    test = [[NAN, value] for value in (313, 111, 11, 11, 11)]
    tracks = open_tracks(copernicus_platform([0.0, 15.0], [[NAN, 0.2]] * 5, CURRENT_TEST=test))
    assert tracks.drogue.tolist() == ["attached", "unknown", "lost", "lost"]


def long_table(times):
    rows = [
        (variable, platform, "DC", time, lon, 40.0, depth, NAN, 1, value, flag, "AOML")
        for variable, value in (("EWCT", 0.2), ("NSCT", -0.1), ("TEMP", 18.0))
        for platform in ("0044", "0045")
        for time, lon, deep, flag in zip(times, LONS, [15, 15, 15, 0.5, 0.5], [1, 1, 1, 1, 4], strict=True)
        for depth in [0.5 if variable == "TEMP" else deep]
        if variable == "TEMP" or lon != LONS[1]
    ]
    header = "variable platform_id platform_type time longitude latitude depth pressure"
    return pd.DataFrame(rows, columns=f"{header} is_depth_from_producer value value_qc institution".split())


@pytest.mark.parametrize("times", [TIMES.strftime("%Y-%m-%dT%H:%M:%SZ"), TIMES.asi8 // 10**9])
def test_copernicus_long_csv_gives_a_row_a_fix(write, times):
    tracks = open_tracks(write(long_table(times).to_csv(index=False)))
    assert tracks.id.tolist() == ["0044"] * 5 + ["0045"] * 5
    assert tracks.time.tolist() == list(TIMES) * 2
    assert tracks.drogue.tolist() == (["attached"] * 3 + ["lost"] * 2) * 2
    assert tracks.NSCT.fillna(9).tolist() == [-0.1, 9, -0.1, -0.1, 9] * 2
    assert not any(tracks.attrs["dropped"].values())


def test_depth_says_nothing_of_the_drogue_in_the_real_time_product(write):
    path = write(long_table(TIMES).to_csv(index=False), "cmems_obs-ins_glo_phy-cur_nrt_drifter_irr.csv")
    assert "attached" not in set(open_tracks(path).drogue)


@pytest.fixture
def gdp_ragged():
    seconds = TIMES.asi8 / 1e9
    return xr.Dataset(
        {
            "id": ("traj", [300234060000003, 300234060000001, 300234060000002]),
            "rowsize": ("traj", [2, 2, 3], {"sample_dimension": "obs"}),
            "WMO": ("traj", [0, 0, 0]),
            "deploy_lon": ("traj", [1.0] * 3, {"units": "degrees_east"}),
            "drogue_lost_date": ("traj", [NAN, 0, seconds[1]], UNIX),
            "typebuoy": ("traj", np.array([b"SVP", b"SVPB", b"SVP"])),
            "time": ("obs", seconds[[0, 1, 0, 1, 0, 1, 2]], UNIX),
            "lon": ("obs", [3.0, 3.0, 1.0, 1.0, 2.0, 2.0, 2.0]),
            "lat": ("obs", [0.0] * 7),
            "ve": ("obs", np.float32([0.5, -1e34, 0.5, -999999, 0.5, 0.5, 0.5])),
            "drogue_status": ("obs", [True, True, False, False, True, False, False]),
        }
    )


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
@pytest.mark.parametrize("form", ["memory", "decoded", "nc", "zarr"])
def test_gdp_ragged(gdp_ragged, tmp_path, form):
    source = {"memory": gdp_ragged, "decoded": xr.decode_cf(gdp_ragged)}.get(form, tmp_path / f"gdp.{form}")
    if form == "nc":
        gdp_ragged.to_netcdf(source)
    if form == "zarr":
        gdp_ragged.to_zarr(source, consolidated=False)
    tracks = open_tracks(source)
    assert tracks.id.tolist() == [f"30023406000000{n}" for n in (1, 1, 2, 2, 2, 3, 3)]
    assert tracks.lon.tolist() == [1, 1, 2, 2, 2, 3, 3]
    assert tracks.drogue.tolist() == ["unknown"] * 2 + ["attached", "lost", "lost"] + ["attached"] * 2
    assert tracks.typebuoy.tolist() == ["SVPB"] * 2 + ["SVP"] * 5
    assert tracks.ve.isna().sum() == 2
    assert_frame_equal(open_tracks(source, keep=[]), tracks.iloc[:, :5])


def test_counts_that_do_not_add_up_are_refused(gdp_ragged):
    with pytest.raises(InputError, match="'rowsize' counts 7 fixes, but there are 6"):
        open_tracks(gdp_ragged.isel(obs=slice(6)))
    with pytest.raises(InputError, match="nothing ties the ids"):
        open_tracks(gdp_ragged.drop_vars("rowsize"))


def test_erddap_forms_agree(write, tmp_path):
    names = ["ID", "time", "latitude", "longitude", "lon360", "sst", "drogue_lost_date"]
    units = ["", "UTC", "degrees_north", "degrees_east", "degrees_east", "degree_C", "UTC"]
    stamps = TIMES.strftime("%Y-%m-%dT%H:%M:%SZ")
    rows = [["0123", t, 40.5, lon, lon + 360, 18.5, stamps[3]] for t, lon in zip(stamps, LONS, strict=True)]
    table = pd.DataFrame(rows, columns=names)
    body = table.to_csv(index=False, header=False)
    with_units = [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]
    dataset = xr.Dataset({name: ("row", table[name].tolist()) for name in names})
    dataset["time"] = ("row", TIMES.asi8 / 1e9, UNIX)
    dataset["drogue_lost_date"] = ("row", [TIMES[3].timestamp()] * 5, UNIX)
    dataset.to_netcdf(tmp_path / "a.nc", format="NETCDF3_CLASSIC")

    expected = open_tracks(write(f"{','.join(names)}\n{','.join(units)}\n{body}"))
    assert expected.drogue.tolist() == ["attached"] * 3 + ["lost"] * 2
    assert (expected.id[0], expected.lon.tolist(), expected.attrs["units"]["sst"]) == ("0123", LONS, "degree_C")
    reply = {"table": {"columnNames": names, "columnUnits": units, "rows": rows}}
    for path in (
        write(f"{','.join(with_units)}\n{body}", "a.csvp"),
        write(json.dumps(reply), "a.json"),
        tmp_path / "a.nc",
    ):
        assert_frame_equal(open_tracks(path), expected)


def test_gdp_text_files(write):
    line = "{:8d}    2 {:6.3f} 2000    10.000   350.000    25.000   {:7.3f}    10.000    20.000" + "  0.1E-04" * 3
    rows = [line.format(n, day, ve) for n in (11, 12, 13, 14) for day, ve in ((28.75, 999.999), (29, -50))]
    entry = "{} 0 129 SVP 2000/01/01 00:00 1.0 350.0 2000/09/01 00:00 2.0 351.0 {} 00:00 3\n"
    losses = {11: "2000/02/29", 12: "0000/00/00", 13: "1979/01/01"}
    path = write("\n".join(rows) + "\n", "buoydata_1_5000.dat")
    assert "drogue" not in open_tracks(path)

    directory = write("".join(entry.format(*item) for item in losses.items()), "dirfl_1_5000.dat")
    for source in (path, path.parent, [directory, path]):
        tracks = open_tracks(source)
        assert tracks.drogue.tolist() == ["attached", "lost"] + ["attached"] * 2 + ["unknown"] * 4
    assert tracks.time[:2].tolist() == [pd.Timestamp("2000-02-28 18:00"), pd.Timestamp("2000-02-29")]
    assert tracks.loc[1, ["id", "lon", "lat", "ve"]].tolist() == ["11", -10, 10, -0.5]
    assert np.isnan(tracks.ve[0])
    with pytest.raises(InputError, match="Open the buoydata file"):
        open_tracks(directory)
    with pytest.raises(InputError, match=r"row 8.*cut short"):
        open_tracks(write("\n".join(rows)[:-40], "cut.dat"))


def test_spotter_api_pages(write):
    def record(hour, lon, **values):
        return {"timestamp": f"2020-06-01T{hour}:00.000Z", "latitude": 40, "longitude": lon, **values}

    first = {
        "spotterId": "SPOT-0123",
        "waves": [record("01:00", 1.0, peakPeriod=8.0)],
        "track": [record("00:30", 0.99), record("01:00", 1.0)],
        "wind": [record("01:00", 1.0, speed=7.0)],
        "frequencyData": [record("00:00", 1.0, frequency=[0.1, 0.2])],
    }
    second = {"spotterId": "SPOT-0123", "waves": [record("01:00", 1.0), record("02:00", 1.02)], "track": []}
    tracks = open_tracks([write(json.dumps({"data": d}), f"{n}.json") for n, d in enumerate([first, second])])
    assert tracks.lon.tolist() == [0.99, 1.0, 1.02]
    assert tracks.loc[1, ["id", "peakPeriod", "wind_speed"]].tolist() == ["SPOT-0123", 8, 7]
    assert tracks.attrs["dropped"]["repeated"] == 1
    with pytest.raises(InputError, match=r"cut\.json, line 1.*not whole JSON"):
        open_tracks(write(json.dumps({"data": first})[:-30], "cut.json"))
    with pytest.raises(InputError, match="no list of records"):
        open_tracks(write('{"message": "Authentication failed"}', "denied.json"))


def test_spotter_dashboard(write):
    text = (
        "Power (W) ,Epoch Time ,Latitude (deg) ,Longitude (deg) ,Wind Speed (m/s)\n"
        "    -0.3  ,1590973200 ,      36.73937 ,-121.88502      ,    4.8\n"
        "    -0.2  ,1590969600 ,      36.73913 ,-121.88568      ,    -\n"
    )
    tracks = open_tracks(write(text, "SPOT-0164_2020-06-01_download.csv"))
    assert tracks.iloc[1].tolist() == ["SPOT-0164", TIMES[1], -121.88502, 36.73937, -0.3, 4.8]


def test_spotter_sd_card_is_one_track(write, caplog):
    header = "GPS_Epoch_Time(s),lat(deg),lat(min*1e5),long(deg),long(min*1e5)\n"
    write(header + "1590969600,0,-3000000,-122,-4705816\n1590969660,0,-30", "SPOT-0164/0001_LOC.CSV")
    write(header + "0,0,0,0,0\n1590973200.5,0,-3000000,-122,-4705816\n", "SPOT-0164/0002_LOC.CSV")
    write("", "SPOT-0164/0003_LOC.CSV")
    card = write("millis,GPS_Epoch_Time(s),outx(mm)\n1,1590969600,3\n", "SPOT-0164/0001_FLT.CSV").parent
    tracks = open_tracks(card)
    assert tracks.id.tolist() == ["SPOT-0164"] * 2
    assert tracks.time.tolist() == [TIMES[0], TIMES[1] + pd.Timedelta("500ms")]
    assert tracks.loc[0, ["lon", "lat"]].tolist() == pytest.approx([-122.784303, -0.5], abs=1e-6)
    assert tracks.attrs["dropped"]["invalid"] == 2
    assert "0001_FLT.CSV" in caplog.text


def test_spotter_parsed_locations(write):
    text = "# year,month,day,hour,min,sec,msec, latitude (decimal degrees),longitude (decimal degrees)\n"
    tracks = open_tracks(write(text + "2020,6,1,1,2,3,400,  37.5, -122.75\n", "north/location.csv"))
    assert tracks.iloc[0].tolist() == ["north", pd.Timestamp("2020-06-01 01:02:03.4"), -122.75, 37.5]
