"""Time and peak memory of opening 300 and 3,000 daily files: `python -m tests.io.fields.many_files`."""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import netCDF4
import numpy as np

from driftnet import open_fields
from tests.io.fields.products import currents, save


def write_days(folder, count, form):
    time = ("time", [0.0], {"units": "days since 2000-01-01"})
    ds = currents(u=0.1, time=time, lat=np.arange(100) / 10, lon=np.arange(100) / 10)
    first = save(ds, folder / "0.nc", format=form)
    for day in range(1, count):
        with netCDF4.Dataset(shutil.copy(first, folder / f"{day}.nc"), "a") as file:
            file["time"][0] = day


def measure(folder):
    start = perf_counter()
    fields = open_fields(folder)
    opened = perf_counter()
    fields.isel(time=slice(100, 103)).load()
    read_ms = 1000 * (perf_counter() - opened)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"open {opened - start:.1f} s, read 3 days {read_ms:.0f} ms, peak {peak_mb:.0f} MB")


def main():
    for form in ("NETCDF4", "NETCDF3_CLASSIC"):
        for count in (300, 3000):
            with tempfile.TemporaryDirectory() as folder:
                write_days(Path(folder), count, form)
                print(f"{count} {form} files: ", end="", flush=True)
                subprocess.run([sys.executable, "-m", __spec__.name, folder], check=True)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
