"""7,900 particles for 9 days, RK4 at 5 minutes: `driftnet.simulate` beside Parcels 4, in the Pacific twin ocean.

    python benchmarks/against_parcels.py

Both get the same fields in memory, the same starts and the same sphere. Parcels is timed over `execute` alone,
with no output; driftnet over the whole call, with a position every 6 hours. Imports are not timed.
"""

from time import perf_counter

import numpy as np
import parcels

import driftnet
from driftnet.cli.launch import job_configs
from driftnet.cli.settings import data_root, regime_of
from driftnet.data.source import Source
from driftnet.evaluation.metrics import separations_km
from driftnet.synthetic.parcels_tracks import PARTICLE, field_set
from driftnet.synthetic.twin import twin_files

PARTICLES = 7900
DAY = np.timedelta64(1, "D")


def main() -> None:
    (config,) = job_configs("prepare", ["experiment=b1_ssc"])
    fields = twin_files(regime_of(config), data_root(config))[0].fields[["ssc_u", "ssc_v"]].isel(time=slice(10)).load()
    rng, start = np.random.default_rng(0), fields.time.to_numpy()[0]
    lon, lat = (np.quantile(fields[axis], rng.uniform(0.25, 0.75, PARTICLES)) for axis in ("lon", "lat"))

    simulate = driftnet.simulate
    began = perf_counter()
    ours = simulate(fields, lon, lat, start, "9d", step="5min", output_step="6h")
    our_time = perf_counter() - began

    currents = field_set(Source(fields, "ssc"), start, start + 9 * DAY)
    particles = parcels.ParticleSet(currents, PARTICLE, x=lon, y=lat, t=np.full(PARTICLES, start))
    their_time, apart = 0.0, {}
    for day in (2, 9):
        began = perf_counter()
        particles.execute(parcels.kernels.AdvectionRK4, dt=300.0, endtime=start + day * DAY, verbose_progress=False)
        their_time += perf_counter() - began
        ends = np.column_stack([ours.lon[:, 4 * day], ours.lat[:, 4 * day]])
        apart[day] = 1e3 * separations_km(ends, np.column_stack([particles.x, particles.y]))

    print(f"driftnet {our_time:.2f} s, Parcels {parcels.__version__} {their_time:.1f} s: {their_time / our_time:.0f} x")
    for day, metres in apart.items():
        print(
            f"After {day} days they are a median of {np.median(metres):.2f} m apart, and at most {metres.max():.1f} m"
        )


if __name__ == "__main__":
    main()
