import numpy as np
import pytest

from driftnet.io.tracks.starts import open_starts
from driftnet.io.tracks.table import Options


@pytest.mark.parametrize(
    ("text", "ids", "lons"),
    [
        ("lon,lat\n3,1\n2,1\n2,1\n", ["0", "1", "2"], [3, 2, 2]),
        ("id,lon,lat\n,3,1\n,2,1\n", ["0", "1"], [3, 2]),
        ("id,time,lon,lat\nb,2020-01-02,3,1\na,2020-01-05,5,1\na,2020-01-04,4,1\n", ["b", "a"], [3, 4]),
    ],
)
def test_every_start_is_kept_in_order_and_a_track_gives_its_first_fix(tmp_path, text, ids, lons):
    (tmp_path / "starts.csv").write_text(text)
    starts = open_starts(tmp_path / "starts.csv", None if "time" in text else np.datetime64("2020-01-01"), Options())
    assert (starts.id.tolist(), starts.lon.tolist()) == (ids, lons)
