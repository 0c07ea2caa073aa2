"""What a tracker's script is given, and what it leaves. Only NumPy is needed, so every environment can import it."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

FOLDER = Path(sys.argv[1])
FIELDS = FOLDER / "currents.nc"


class Job(NamedTuple):
    lon: np.ndarray
    lat: np.ndarray
    release: np.ndarray
    duration: int
    step: int
    """Both in seconds."""


def load() -> Job:
    with np.load(FOLDER / "job.npz") as job:
        return Job(job["lon"], job["lat"], job["release"], int(job["duration"]), int(job["step"]))


def finish(lon: np.ndarray, lat: np.ndarray, stepping: float, **more: np.ndarray) -> None:
    """End positions in the order of the starts, NaN where unknown, and the seconds that stepping took."""
    np.savez(FOLDER / "ends.npz", ends=np.column_stack([lon, lat]), stepping=stepping, **more)
