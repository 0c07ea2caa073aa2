"""OpenDrift, stranding on the fields' own mask instead of its global coastline, which is slow to load."""

from time import perf_counter

import job
import numpy as np
import xarray as xr
from opendrift.models.oceandrift import OceanDrift
from opendrift.readers.reader_netCDF_CF_generic import Reader

lon, lat, release, duration, step = job.load()
data = xr.load_dataset(job.FIELDS)
data["land"] = data.uo.isnull().astype(np.float32)
data["land"].attrs = {"standard_name": "land_binary_mask"}
model = OceanDrift(loglevel=50)
model.add_reader(Reader(data))
model.set_config("drift:advection_scheme", "runge-kutta4")
model.set_config("general:use_auto_landmask", False)
model.set_config("general:coastline_approximation_precision", None)
model.set_config("seed:ocean_only", False)
model.set_config("drift:max_age_seconds", duration + 1)
times = release.astype("datetime64[s]").tolist()
model.seed_elements(lon, lat, time=times if len(set(times)) > 1 else times[0], wind_drift_factor=0)
began, steps = perf_counter(), (round((max(times) - min(times)).total_seconds()) + duration) // step
model.run(steps=steps, time_step=step, time_step_output=duration, export_variables=[])
stepping, ends = perf_counter() - began, np.full((2, len(lon)), np.nan)
for elements in (model.elements, model.elements_deactivated):
    ends[:, np.asarray(elements.ID, int)] = elements.lon, elements.lat
job.finish(*ends, stepping)
