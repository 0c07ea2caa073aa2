import numpy as np
import pandas as pd
import pytest

from driftnet import InputError
from driftnet.data.align import Extent, aligned_to, currents
from driftnet.data.benchmark import frames_present
from driftnet.data.files import Files
from driftnet.data.store import cached_store, open_group
from tests.oceans import fields

NOONS = pd.date_range("2020-01-01 12:00", periods=12)


def saved(data, path):
    data.to_netcdf(path)
    return Files(path)


def test_products_come_onto_the_currents_grid_and_days(tmp_path):
    ocean = fields(np.arange(170, 191), np.arange(10.0), NOONS, ssc_u=1.0).where(lambda o: o.lon != 185)
    hours, lon = pd.date_range("2020-01-01 00:30", periods=24 * 12, freq="h"), np.arange(-180, 180, 2.5)
    tide = 5 * np.sin(np.arange(len(hours)) * np.pi / 6) + np.arange(len(hours)) // 24
    wind = fields(lon, [12, 6, 0, -6], hours, wind_u=tide[:, None, None], wind_v=lon % 360 / 100)
    base = currents(tmp_path, saved(ocean, tmp_path / "ssc.nc"), Extent([175, -172, 2, 7], None, margin=1))
    result = aligned_to(base, tmp_path, saved(wind, tmp_path / "wind.nc"), "wind").open()
    assert result.lon.values.tolist() == list(range(174, 190)) and result.lat.values.tolist() == list(range(1, 9))
    np.testing.assert_allclose(result.wind_u[:, 0, 0], np.arange(12), atol=1e-5)
    np.testing.assert_allclose(result.wind_v[0, 0], result.lon / 100, rtol=1e-6)
    assert base.open().ssc_u.isnull().any(["time", "lat"]).values.tolist() == (result.lon == 185).values.tolist()


def test_missing_days_stay_missing(tmp_path):
    base = currents(tmp_path, saved(fields(time=NOONS.delete(5), ssc_u=1.0), tmp_path / "ssc.nc"), Extent()).open()
    assert base.ssc_u[5].isnull().all() and base.present.sum() == 11
    starts = NOONS.to_numpy()
    assert np.flatnonzero(frames_present(base, starts, starts + np.timedelta64(3, "D"))).tolist() == [0, 1, 6, 7, 8]


def test_a_store_is_reused_until_anything_that_made_it_changes(tmp_path):
    path = tmp_path / "ssc.nc"
    first = currents(tmp_path, saved(fields(ssc_u=1.0), path), Extent())
    assert currents(tmp_path, Files(path), Extent()) == first
    assert currents(tmp_path, Files(path), Extent([0, 2, 0, 2])) != first
    assert (currents(tmp_path, saved(fields(ssc_u=2.0), path), Extent()).open().ssc_u == 2).all()


def test_a_box_or_period_beside_the_files_is_named(tmp_path):
    files = saved(fields(ssc_u=1.0), tmp_path / "ssc.nc")
    with pytest.raises(InputError, match="outside the region"):
        currents(tmp_path, files, Extent([40, 50, 0, 2]))
    with pytest.raises(InputError, match="0 frames"):
        currents(tmp_path, files, Extent(None, ["1999-01-01", "1999-02-01"]))
    assert not list(tmp_path.glob("prepared/*.zarr"))


def test_a_store_of_a_later_format_is_refused(tmp_path):
    import zarr

    store = cached_store(tmp_path, "x", {}, lambda path: zarr.open_group(path).attrs.update(driftnet_format=2))
    with pytest.raises(InputError, match="Upgrade"):
        open_group(store, "fields")
