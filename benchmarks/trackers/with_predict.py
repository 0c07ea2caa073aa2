"""`driftnet predict`, from a table of starts to a NetCDF file. Only the whole process is timed."""

import job
import numpy as np

from driftnet.cli.main import as_process

*_, duration, step = job.load()
files = [f"--fields={job.FIELDS}", f"--starts={job.FOLDER / 'starts.csv'}", f"--out={job.FOLDER / 'tracks.nc'}"]
timing = [f"--duration={duration}s", f"--step={step}s", f"--output-step={duration}s"]
try:
    as_process(["predict", *files, *timing, "--no-compile", "--overwrite"])
except SystemExit as stop:
    if stop.code:
        raise

import netCDF4  # noqa: E402

with netCDF4.Dataset(job.FOLDER / "tracks.nc") as result:
    order = result["id"][:].astype(int).argsort()
    job.finish(result["lon"][:][order, -1], result["lat"][:][order, -1], np.nan)
