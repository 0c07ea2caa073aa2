"""Tracks as data centres and spill models write them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from driftnet import InputError, open_tracks

HOURS = pd.date_range("2021-06-01", periods=4, freq="6h")


def test_a_description_that_names_the_columns_is_no_header(tmp_path):
    (tmp_path / "buoy.tab").write_text(
        "/* DATA DESCRIPTION:\nEvent(s):\tB-2 * LATITUDE: 60.1 * LONGITUDE: 3.5 * DATE/TIME: 2021-06-01T00:00:00\n*/\n"
        "Date/Time\tLatitude\tLongitude\n2021-06-01T00:00\t60.10\t3.50\n2021-06-01T06:00\t60.12\t3.55\n"
    )
    assert open_tracks(tmp_path).lon.tolist() == [3.5, 3.55]


@pytest.mark.parametrize("columns", [{}, {"Hour": HOURS.hour, "Min": 0}])
def test_a_year_with_a_day_of_the_year(columns):
    table = pd.DataFrame({"Year": 2021, "DOY": 152 + np.arange(4) / 4, "Lat": 82.0, "Lon": 140.0, **columns})
    assert open_tracks(table).time.tolist() == HOURS.tolist()
    with pytest.raises(InputError, match="before day 1"):
        open_tracks(table.assign(DOY=table.DOY - 152))


def test_gnome_lists_the_particles_of_each_time(tmp_path):
    ids = np.array([0, 1, 0, 1, 2, 0, 2])
    particles = {"id": ids, "longitude": -94 + np.arange(7) / 100, "latitude": 28 + ids / 10}
    variables = {"particle_count": ("time", [2, 3, 0, 2])} | {name: ("data", each) for name, each in particles.items()}
    xr.Dataset(variables, {"time": HOURS}).to_netcdf(tmp_path / "gnome.nc")
    times = open_tracks(tmp_path / "gnome.nc").groupby("id").time.agg(list)
    assert times.to_dict() == {"0": list(HOURS[[0, 1, 3]]), "1": list(HOURS[:2]), "2": list(HOURS[[1, 3]])}
