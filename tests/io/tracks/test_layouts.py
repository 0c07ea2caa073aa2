"""CF layouts, the output of particle models, and sets of files."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

from driftnet import InputError, open_tracks
from driftnet.io.tracks import holds_tracks


@pytest.fixture
def rectangle(fixes):
    cells = {name: (("trajectory", "obs"), fixes[name].to_numpy().reshape(2, 4)) for name in fixes.columns[1:]}
    return xr.Dataset(cells | {"id": ("trajectory", fixes.id.unique().tolist())})


def test_rectangular_layouts(rectangle, fixes):
    shared_clock = rectangle.assign(time=rectangle.time[0]).swap_dims(obs="time")
    for dataset in (rectangle, rectangle.pad(obs=(1, 2)), shared_clock):
        for turned in (dataset, dataset.transpose(), dataset.chunk()):
            tracks = open_tracks(turned)
            assert_frame_equal(tracks, fixes)
            assert not any(tracks.attrs["dropped"].values())


def test_rows_without_ids_are_numbered(rectangle):
    for dataset in (rectangle.drop_vars("id"), rectangle.drop_vars("id").transpose().assign(platform="SVP")):
        assert open_tracks(dataset).id.tolist() == ["0"] * 4 + ["1"] * 4


def test_one_track_picked_from_many(rectangle, fixes):
    assert_frame_equal(open_tracks(rectangle.isel(trajectory=0)), fixes[:4])


def test_indexed_ragged_layout_known_by_its_attributes(fixes):
    mixed = fixes.sort_values("time")
    dataset = xr.Dataset(
        {
            "callsign": ("n", fixes.id.unique().tolist(), {"cf_role": "trajectory_id"}),
            "parent": ("obs", mixed.index // 4, {"instance_dimension": "n"}),
            "x": ("obs", mixed.lon, {"standard_name": "longitude"}),
            "y": ("obs", mixed.lat, {"units": "degrees_north"}),
            "when": ("obs", mixed.time, {"standard_name": "time"}),
        }
    )
    assert_frame_equal(open_tracks(dataset), fixes)


def test_an_ensemble_keeps_every_member(rectangle):
    stacked = xr.concat([rectangle, rectangle], "trajectory").assign(
        member=("trajectory", [0, 0, 1, 1]),
        status=("trajectory", np.int8([0, 1, 0, 0])),
        stop_time=("trajectory", np.array(["NaT", "2024-03-13", "NaT", "NaT"], "datetime64[ns]")),
    )
    tracks = open_tracks(stacked)
    assert tracks.member.tolist() == [0, 1] * 8
    assert tracks.stop_time.notna().tolist() == (tracks.status == 1).tolist() == [False] * 8 + [True, False] * 4
    cube = rectangle.assign(lon=rectangle.lon.expand_dims(member=2), lat=rectangle.lat.expand_dims(member=2))
    assert_frame_equal(open_tracks(cube), tracks.iloc[:, :5])


def test_a_model_calendar_keeps_its_printed_dates():
    time = ("obs", [58.5, 59.5], {"units": "days since 2000-01-01", "calendar": "noleap"})
    tracks = open_tracks(xr.Dataset({"time": time, "lon": ("obs", [0, 0]), "lat": ("obs", [0, 0])}))
    assert tracks.time.tolist() == [pd.Timestamp("2000-02-28 12:00"), pd.Timestamp("2000-03-01 12:00")]


def test_a_files_own_scale_of_flags(rectangle):
    flags = np.array([[0, 0, 0, 1], [0, 0, 0, 0]])
    rectangle["position_qc"] = (("trajectory", "obs"), flags, {"flag_values": [0, 1], "flag_meanings": "good bad"})
    assert open_tracks(rectangle).position_qc.tolist() == [0] * 7


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("mesh", ["spherical", "flat"])
def test_what_parcels_writes(tmp_path, mesh):
    parcels = pytest.importorskip("parcels")
    start = np.datetime64("2020-01-01", "ns")
    shape, dims = (2, 3, 3), ("time", "lat", "lon")
    axes = {"time": (start + np.array([0, 2], "m8[D]"), "T"), "lat": ([-5.0, 0, 5], "Y"), "lon": ([-5.0, 0, 5], "X")}
    coords = {name: (name, values, {"axis": axis}) for name, (values, axis) in axes.items()}
    grid = xr.Dataset({"U": (dims, np.ones(shape)), "V": (dims, np.zeros(shape))}, coords)
    converted = parcels.convert.copernicusmarine_to_sgrid(fields={"U": grid.U, "V": grid.V})
    fieldset = parcels.FieldSet.from_sgrid_conventions(converted, mesh=mesh)
    particles = parcels.ParticleSet(fieldset, x=[0, 1], y=[0, 0], t=[start] * 2)
    path = tmp_path / "run.parquet"
    step = np.timedelta64(12 if mesh == "spherical" else 1, "h" if mesh == "spherical" else "s")
    output = parcels.ParticleFile(path, outputdt=step)
    particles.execute(
        parcels.kernels.AdvectionRK4, runtime=2 * step, dt=step, output_file=output, verbose_progress=False
    )

    if mesh == "flat":
        with pytest.raises(InputError, match="flat mesh"):
            open_tracks(path)
    else:
        tracks = open_tracks(path)
        assert tracks.id.tolist() == ["0"] * 3 + ["1"] * 3
        assert tracks.time.tolist() == list(pd.date_range(start, periods=3, freq="12h")) * 2
        assert tracks.lon.tolist() == pytest.approx([0, 0.3885, 0.777, 1, 1.3885, 1.777], abs=1e-3)


def grids():
    time = pd.date_range("2020-01-01", periods=3)
    axis, mesh, cube = np.arange(3.0), np.zeros((3, 3)), np.zeros((3, 3, 3))
    square = xr.Dataset({"u": (("time", "lat", "lon"), cube)}, {"time": time, "lat": axis, "lon": axis})
    curved = xr.Dataset({"u": (("time", "y", "x"), cube), "lon": (("y", "x"), mesh), "lat": (("y", "x"), mesh)})
    nodes = xr.Dataset({"u": (("time", "node"), mesh), "lon": ("node", axis), "lat": ("node", axis)})
    return [square, square.isel(time=0), curved, curved.assign(time=time), nodes.assign(time=time)]


@pytest.mark.parametrize("grid", grids())
def test_gridded_fields_are_not_tracks(grid, tmp_path):
    grid.to_netcdf(tmp_path / "grid.nc")
    assert not holds_tracks(tmp_path / "grid.nc")
    with pytest.raises(InputError, match=r"grid\.nc.*open_fields"):
        open_tracks(tmp_path / "grid.nc")


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_64BIT", "parquet"])
@pytest.mark.parametrize("share", [0, 0.1, 0.95])
def test_a_file_cut_short_is_refused(rectangle, fixes, tmp_path, form, share):
    path = tmp_path / ("cut.parquet" if form == "parquet" else "cut.nc")
    fixes.to_parquet(path) if form == "parquet" else rectangle.to_netcdf(path, format=form)
    assert_frame_equal(open_tracks(path), fixes)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=rf"{path.name}.*again"):
        open_tracks(path)


def test_a_folder_of_mixed_files(fixes, write, tmp_path, caplog):
    fixes[:3].assign(drogue="attached").to_parquet(tmp_path / "a.parquet")
    write(fixes[2:].to_csv(index=False), "later/b.csv")
    write("id,time,lon,lat\n", "later/none.csv")
    notes = write("Deployed in March.", "notes.txt")
    tracks = open_tracks(tmp_path)
    assert holds_tracks(tmp_path)
    assert_frame_equal(tracks.iloc[:, :4], fixes)
    assert tracks.drogue.tolist() == ["attached"] * 3 + ["unknown"] * 5
    assert "Found no fixes in 'none.csv', 'notes.txt'." in caplog.messages
    assert len(open_tracks(str(tmp_path / "*" / "*.csv"))) == 6
    with pytest.raises(InputError, match=r"notes\.txt"):
        open_tracks([tmp_path / "a.parquet", notes])
    write("<html>Error 503</html>", "failed.nc")
    with pytest.raises(InputError, match=r"failed\.nc.*error page"):
        open_tracks(tmp_path)


def test_files_of_one_name_in_two_folders_are_two_drifters(write, tmp_path):
    for folder in "ab":
        write("time,lon,lat\n2024-01-01,1,2\n", f"{folder}/gps.csv")
    assert open_tracks(tmp_path).id.tolist() == ["a/gps", "b/gps"]


def test_files_that_differ_in_units_are_pointed_out(write, tmp_path, caplog):
    for units in ("K", "degC"):
        write(f"time,lon,lat,sst ({units})\n2024-01-01,1,2,3\n", f"{units}.csv")
    assert open_tracks(tmp_path).attrs["units"] == {}
    assert "sst (K, degC)" in caplog.text
