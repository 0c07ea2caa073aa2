"""Time and memory of B2 at the paper's size, and at a tenth of it.

    python benchmarks/b2_at_scale.py [SHARE ...] [OVERRIDE=VALUE ...]

The files are synthetic and only their size is real: the paper's Pacific box and its margin at 1/12°, 28 years of
days, and 12,850 segments. The whole size needs 50 GB in the temporary folder (TMPDIR).
"""

import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from ocean import twin_pacific
from processes import DRIFTNET, measured
from scipy.signal import lfilter

WEST, EAST, SOUTH, NORTH, MARGIN = -150, -110, 20, 55, 5
DAYS, SEGMENTS = 10_227, 12_850
SEGMENTS_A_DRIFTER, FIXES_A_SEGMENT = 10, 36
FIRST_DAY = np.datetime64("1993-01-01T12:00", "ns")


def write_product(folder: Path, year: xr.Dataset, nodes_a_degree: int, days: int) -> None:
    """A file a year, packed into 16 bits as the real products are. The twin is mirrored to fill the box."""
    lon = np.arange((WEST - MARGIN) * nodes_a_degree, (EAST + MARGIN) * nodes_a_degree + 1) / nodes_a_degree
    lat = np.arange((SOUTH - MARGIN) * nodes_a_degree, (NORTH + MARGIN) * nodes_a_degree + 1) / nodes_a_degree
    # Mirrored copies would compress better than any ocean, so their strength varies.
    strength = 1 + 0.3 * np.sin(lon / 2.3) * np.cos(lat[:, None] / 3.1)
    packed, stride = {}, 12 // nodes_a_degree
    for name, variable in year.items():
        values = variable.to_numpy()[:, ::stride, ::stride]
        values = np.pad(values, [(0, 0), (0, len(lat) - values.shape[1]), (0, len(lon) - values.shape[2])], "reflect")
        attributes = {"units": "m" if name == "zos" else "m s-1", "scale_factor": np.float32(1e-4)}
        packed[name] = ("time", "latitude", "longitude"), (values * np.float32(1e4 * strength)).astype("i2"), attributes
    folder.mkdir()
    for first in range(0, days, year.sizes["time"]):
        time = FIRST_DAY + np.arange(first, first + year.sizes["time"]) * np.timedelta64(1, "D")
        fields = xr.Dataset(packed, {"time": time, "latitude": lat, "longitude": lon})
        fields.isel(time=slice(days - first)).to_netcdf(folder / f"{first:05}.nc")


def write_drifters(file: Path, days: int, segments: int) -> None:
    """Random walks at about 15 cm/s, with a memory of five days."""
    rng, count, fixes = np.random.default_rng(0), segments // SEGMENTS_A_DRIFTER, SEGMENTS_A_DRIFTER * FIXES_A_SEGMENT
    steps = lfilter([0.007], [1, -0.95], rng.normal(size=(2, count, fixes + 1)))
    first = rng.uniform([[WEST + 3], [SOUTH + 3]], [[EAST - 3], [NORTH - 3]], (2, count))
    lon, lat = first[..., None] + steps.cumsum(axis=2)
    hours = 24 * rng.integers(days - fixes // 4, size=(count, 1)) + 6 * np.arange(fixes + 1)
    columns = {"id": np.arange(count).repeat(fixes + 1), "time": FIRST_DAY + hours * np.timedelta64(1, "h")}
    table = {name: np.ravel(values) for name, values in (columns | {"lon": lon, "lat": lat}).items()}
    pd.DataFrame(table).to_csv(file, index=False)


def write_files(folder: Path, share: float) -> None:
    twin, days = twin_pacific("ssc_u", "ssc_v", "ssh").rename(ssc_u="uo", ssc_v="vo", ssh="zos"), round(share * DAYS)
    write_product(folder / "currents", twin[["uo", "vo"]], 12, days)
    write_product(folder / "sea_level", twin[["zos"]], 4, days)
    write_drifters(folder / "drifters.csv", days, round(share * SEGMENTS))


def row(folder: Path, overrides: list[str]) -> str:
    files = ["data=files", "data.ssc=currents", "data.ssh=sea_level", "data.drifters=drifters.csv", "data.drogue=any"]
    experiment = ["experiment=b2_ssc_ssh", *files, "paths.data=data"]
    preparing = measured(folder, DRIFTNET, "prepare", *experiment)
    segments = re.findall(r"([\d,]+) segments of", preparing.said)[0]
    stores = sum(file.stat().st_size for file in (folder / "data").rglob("*")) / 1e9
    training = measured(folder, DRIFTNET, "train", *experiment, "epochs=1", "hydra.run.dir=run", *overrides)
    epoch, loading = re.findall(r"\((\d+) s; (\d+%)", training.said)[0]
    commands = " | ".join(f"{each.seconds:.0f} | {each.peak_gb:.2f}" for each in (preparing, training))
    return f"{segments} | {stores:.1f} | {commands} | {epoch} | {loading}"


def main(arguments: list[str]) -> None:
    print("| Days | Segments | Stores (GB) | prepare (s) | (GB) | train (s) | (GB) | Its epoch (s) | Loading |")
    print("|--:" * 9 + "|", flush=True)
    for share in [float(each) for each in arguments if "=" not in each] or [0.1, 1.0]:
        with tempfile.TemporaryDirectory() as folder:
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_files, Path(folder), share).result()
            overrides = [each for each in arguments if "=" in each]
            print(f"| {round(share * DAYS):,} | {row(Path(folder), overrides)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
