"""Parcels 3.1 with JIT kernels, and the fields in memory. It compiles in a first step, which is not timed."""

from time import perf_counter
from typing import Any

import job
import numpy as np
import parcels
import xarray as xr
from parcels import StatusCode


def stop(particle: Any, fieldset: Any, time: float) -> None:
    if fieldset.land[time, particle.depth, particle.lat, particle.lon] > 0.5:
        particle.until = time
    if time >= particle.until:
        particle.state = StatusCode.StopExecution


def stop_outside(particle: Any, fieldset: Any, time: float) -> None:
    if particle.state >= 50:
        particle.state = StatusCode.StopExecution


lon, lat, release, duration, step = job.load()
data = xr.load_dataset(job.FIELDS)
seconds, delay = ((times - release.min()) / np.timedelta64(1, "s") for times in (data.time.to_numpy(), release))
axes = {"lon": data.longitude.to_numpy(), "lat": data.latitude.to_numpy()}
fields = parcels.FieldSet.from_data({"U": data.uo.to_numpy(), "V": data.vo.to_numpy()}, axes | {"time": seconds})
land = data.uo[0].isnull().to_numpy().astype(np.float32)
fields.add_field(parcels.Field("land", land, **axes, mesh="spherical", interp_method="nearest"))
kind = parcels.JITParticle.add_variable("until", dtype=np.float64)
particles = parcels.ParticleSet(
    fields, kind, lon, lat, time=delay, until=delay + duration, lonlatdepth_dtype=np.float64
)
kernel = particles.Kernel([stop, parcels.AdvectionRK4, stop_outside])
particles.execute(kernel, endtime=step, dt=step, verbose_progress=False)
began = perf_counter()
particles.execute(kernel, endtime=delay.max() + duration + step, dt=step, verbose_progress=False)
job.finish(particles.lon, particles.lat, perf_counter() - began)
