"""The whole `simulate` call counts as stepping, reading the fields and building the result included."""

import sys
from time import perf_counter

import job

from driftnet import open_fields, simulate

lon, lat, release, duration, step = job.load()
fields = open_fields(job.FIELDS)
began = perf_counter()
timing = {"duration": f"{duration}s", "step": f"{step}s", "output_step": f"{duration}s"}
result = simulate(fields, lon, lat, release, **timing, compile=sys.argv[2] == "compiled")
job.finish(result.lon.values[:, -1], result.lat.values[:, -1], perf_counter() - began, status=result.status.values)
