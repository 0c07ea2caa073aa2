"""The least separation that SSC and SSH allow in the twin Pacific: `python benchmarks/wind_floor.py`.

Neither input shows the error of E2's wind. These forecasts are given the true geostrophic current, and have only that
error left. They take E2's wind as it is, or shrink it by the factor that is best in the long run: towards calm, as a
filter can, or towards the true mean wind.
"""

import numpy as np
import pandas as pd

from driftnet.cli.launch import job_configs
from driftnet.data.sources import source_of
from driftnet.data.split import Split
from driftnet.evaluation.baselines import run_from
from driftnet.evaluation.metrics import separations_km
from driftnet.experiment.configured import experiment_of
from driftnet.experiment.settings import data_root, regime_of
from driftnet.forecast.particles import RunConfig
from driftnet.models.weighted_sum import WeightedSum
from driftnet.synthetic.twin import twin_files
from driftnet.synthetic.weather import wind_driven


def main() -> None:
    (config,) = job_configs("train", ["experiment=b1_ssc_ssh"])
    regime, parts = regime_of(config), experiment_of(config).load().split(Split(**config["split"]))
    e1, e2 = (files.fields.compute() for files in twin_files(regime, data_root(config)))
    true, wrong = (np.stack([each.wind_u, each.wind_v]) for each in (e1, e2))
    mean = np.reshape(regime.mean_wind, (2, 1, 1, 1))
    whole = np.hypot(np.hypot(*regime.mean_wind), regime.synoptic_wind)
    winds = {
        "As it is": wrong,
        "Shrunk towards calm": wrong / (1 + regime.wind_error**2),
        "Shrunk towards the mean": mean
        + (wrong - mean) / (1 + (regime.wind_error * whole / regime.synoptic_wind) ** 2),
    }
    rows = {}
    for name, wind in winds.items():
        east, north = wind_driven(regime, wind - true).astype(np.float32)
        currents = source_of(e1.assign(ssc_u=e1.ssc_u + east, ssc_v=e1.ssc_v + north), "ssc")
        for title, part in parts._asdict().items():
            tracks = part.segments()
            run = RunConfig(tracks.duration, tracks.interval)
            ends = run_from(WeightedSum(["ssc"]), [currents], tracks.positions()[:, 0], tracks.starts, run).positions
            rows[name, title] = separations_km(tracks.positions()[:, -1], ends[:, -1]).mean()
    print("Separation (km) after 9 days; synthetic", pd.Series(rows).unstack().round(2), sep="\n")


if __name__ == "__main__":
    main()
