"""A run goes once through time in legs, and no grouping changes a member."""

import threading
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from driftnet import open_fields, simulate
from driftnet.cluster import parallel_map
from driftnet.forecast import engine, field_windows, grouping
from driftnet.io.fields import chunks, containers
from driftnet.io.memo import remembered, remembering

START = pd.Timestamp("2020-01-01")


def ocean(days=5, speed=0.3, spacing=0.25, half=(10, 5)):
    """An island at 2°E, and a wind. The water flows away from the meridian."""
    lon, lat = (np.arange(-side, side + 1e-6, spacing) for side in half)
    coords = {"time": pd.date_range(START, periods=days + 1), "lat": lat, "lon": lon}
    day, y, x = np.meshgrid(np.arange(days + 1), lat, lon, indexing="ij")
    sea = np.where((abs(x - 2) < 0.3) & (abs(y) < 0.3), np.nan, 1).astype("f4")
    values = {
        "ssc_u": sea * speed * np.tanh(3 * x),
        "ssc_v": sea * 0.1 * np.sin(x + day),
        "wind_u": 5 + 0 * x,
        "wind_v": np.cos(y),
    }
    return xr.Dataset({name: (list(coords), each.astype("f4")) for name, each in values.items()}, coords)


def metres(a, b):
    return 111e3 * np.hypot(a.lon.values - b.lon.values, a.lat.values - b.lat.values).max()


KINDS = {
    "error model": {},
    "random walk": {"diffusivity": 50.0},
    "leeway class": {"object": "PIW-1"},
    "uncertain start": {"start_radius_km": 5.0, "start_window": "3h", "windage": (0.0, 0.03)},
}


@pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)
def test_members_do_not_depend_on_other_starts_groups_or_legs(options, monkeypatch):
    run = {"duration": "2d", "members": 20, "seed": 3, "coast": "grid", **options}
    alone = simulate(ocean(), 1.3, 0.1, START + pd.Timedelta("1d"), **run)
    assert 0 < (alone.status == 1).sum() < 20 or "diffusivity" in options
    monkeypatch.setattr(grouping, "GROUP_PARTICLES", 25)
    monkeypatch.setattr(field_windows, "MAX_LOAD_INTERVAL_S", 18 * 3600)
    times = START + pd.to_timedelta(["30h", "1d", "6h"])
    among = simulate(ocean(), [-3, 1.3, 1.2], [2, 0.1, 0], times, **run).isel(trajectory=slice(20, 40))
    assert metres(alone, among) < 5
    assert (alone.status.values == among.status.values).all()


def test_equal_starts_and_other_seeds_get_other_members():
    def run(seed):
        return simulate(ocean(), [-3, -3], 0, START, "6h", members=5, seed=seed, coast="grid").lon[:, -1]

    assert len(np.unique([run(0), run(1)])) == 20


def test_a_random_walk_is_one_path_whatever_step_the_fields_need():
    calm = 1e-6 + 0 * ocean(spacing=0.02, half=(0.5, 0.5))
    fast = calm.copy(deep=True)
    fast.ssc_u[:, 28:] = 3.0
    slow, quick = (simulate(each, 0, 0, START, "6h", members=50, diffusivity=10, coast="grid") for each in (calm, fast))
    assert quick.attrs["step_s"] < slow.attrs["step_s"] / 3
    assert metres(slow, quick) < 0.1


@pytest.mark.slow
def test_particles_that_part_are_regrouped(monkeypatch):
    legs, drift_leg = [], engine.drift_leg
    monkeypatch.setattr(engine, "drift_leg", lambda *task, **more: legs.append(task[2]) or drift_leg(*task, **more))
    monkeypatch.setitem(field_windows.DEFAULT_LOAD_VALUES, "linear", 100_000)
    fields = ocean(days=40, speed=1.0, half=(40, 5))
    both = simulate(fields, [-0.1, 0.1], 3, START, "40d", coast="grid")
    assert len(legs[0].particles.lon) == 2 and len(legs[-1].particles.lon) == 1
    assert metres(both.isel(trajectory=[1]), simulate(fields, 0.1, 3, START, "40d", coast="grid")) < 20


@pytest.mark.slow
def test_each_chunk_of_a_compressed_file_is_unpacked_once(tmp_path, monkeypatch):
    fields = ocean(days=40)[["ssc_u", "ssc_v"]]
    packing = {"zlib": True, "chunksizes": (1, *fields.ssc_u.shape[1:])}
    fields.to_netcdf(tmp_path / "ocean.nc", encoding=dict.fromkeys(fields, packing))
    opened, reads, stored = open_fields(tmp_path / "ocean.nc"), Counter(), containers.NetCDF.stored

    def counted(file, name, key=()):
        reads.update((name, frame) for frame in range(41)[key[0]])
        return stored(file, name, key)

    monkeypatch.setattr(containers.NetCDF, "stored", counted)
    monkeypatch.setattr(grouping, "GROUP_PARTICLES", 4)
    run = np.linspace(-1, 1, 10), 3, pd.date_range(START, periods=10), "25d"
    result = simulate(opened, *run, coast="grid")
    assert set(reads.values()) == {1}
    assert metres(result, simulate(fields, *run, coast="grid")) == 0


@settings(max_examples=40)
@given(st.data())
def test_reading_in_chunks_gives_what_was_asked_for(data):
    values = np.arange(5 * 7 * 9).reshape(5, 7, 9)
    shape = tuple(data.draw(st.integers(1, size)) for size in values.shape)
    key = tuple(data.draw(st.integers(-size, size - 1) | st.slices(size)) for size in values.shape)
    with remembering(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "MIN_TILE_VALUES", data.draw(st.integers(1, 60)))
        found = chunks.read_in_chunks(
            values.__getitem__, key, values.shape, shape, values.dtype, "values", lambda: None
        )
    np.testing.assert_array_equal(found, values[key], strict=True)


@given(st.lists(st.floats(-179, 179), min_size=1, max_size=5))
def test_the_seam_of_a_global_grid_keeps_clear_of_the_particles(lon):
    class Global:
        centre = None

    seam = grouping.middle_longitude(Global(), np.array(lon)) + 180
    assert np.abs((np.array(lon) - seam + 180) % 360 - 180).min() > 30


def test_threads_that_wait_for_a_file_do_not_unpack_a_chunk_again():
    lock, both, made = threading.Lock(), threading.Barrier(2), []

    def wait():
        both.wait(10)
        lock.acquire()

    def read(_):
        value = remembered("chunk", lambda: made.append(1) or len(made), 1, wait)
        lock.release()
        return value

    with remembering():
        assert list(parallel_map(read, range(2), threads=2)) == [1, 1]
