"""Parcels 4 with the fields in memory. With no output file, it advances all releases together."""

from time import perf_counter
from typing import Any

import job
import numpy as np
import parcels
import xarray as xr

lon, lat, release, duration, step = job.load()
data = xr.load_dataset(job.FIELDS).rename(longitude="lon", latitude="lat")
land = data.uo[0].isnull().to_numpy()
data = data.fillna(0).expand_dims(depth=[0.0], axis=1)
data.depth.attrs["axis"] = "Z"
grid = parcels.convert.copernicusmarine_to_sgrid(fields={"U": data.uo, "V": data.vo})
fields = parcels.FieldSet.from_sgrid_conventions(grid, mesh=parcels.SphericalMesh(6371e3))
doubles = [(v.name, np.float64 if v.dtype == np.float32 else v.dtype, v.initial) for v in parcels.Particle.variables]
kind = parcels.ParticleClass([parcels.Variable(*variable) for variable in doubles])
particles = parcels.ParticleSet(fields, kind, x=lon, y=lat, t=release, particle_ids=np.arange(len(lon)))
first = np.array([[data.lon[0]], [data.lat[0]]])
spacing = np.array([[data.lon[1]], [data.lat[1]]]) - first
ends, steps = np.full((2, len(lon)), np.nan), iter(range(duration // step - 1, -1, -1))


def stop(particles: Any, fieldset: Any) -> None:
    ahead = np.array([np.asarray(particles.x) + particles.dx, np.asarray(particles.y) + particles.dy])
    column, row = np.nan_to_num((ahead - first) / spacing).round().astype(int).clip(0, len(land) - 1)
    stops = land[row, column] | (np.asarray(particles.state) >= parcels.StatusCode.Error) | (next(steps) == 0)
    if stops.any():
        ends[:, np.asarray(particles.particle_id)[stops]] = ahead[:, stops]
        particles.state = np.where(stops, parcels.StatusCode.Delete, parcels.StatusCode.Success)


began, end = perf_counter(), release.max() + np.timedelta64(duration, "s")
particles.execute([parcels.kernels.AdvectionRK4, stop], dt=float(step), endtime=end, verbose_progress=False)
job.finish(*ends, perf_counter() - began)
