import pandas as pd
import pytest


@pytest.fixture
def write(tmp_path):
    """Save text exactly as given, and return the path."""

    def save(text, name="tracks.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def fixes():
    """Two drifters of four 6-hourly fixes, as `open_tracks` returns them."""
    return pd.DataFrame(
        {
            "id": ["007"] * 4 + ["300234060123456"] * 4,
            "time": list(pd.date_range("2024-03-12 12:00", periods=4, freq="6h")) * 2,
            "lon": [-4.5, -4.475, -4.45, -4.425, 179.95, 179.975, -180.0, -179.975],
            "lat": [48.25, 48.275, 48.3, 48.325, -0.5, -0.525, -0.55, -0.575],
        }
    ).astype({"time": "datetime64[ns]"})
