"""Time and peak memory of each step from files to a fused forecast, on a small and a large job.

    python benchmarks/workflow.py

The fields are the twin Pacific's currents, with a coast, and its wind. Drifters follow the current + 2% of the wind
with a random walk, for 9 days. Forecasts have ten times as many particles as there are drifters.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from against_trackers import Work, write_job
from ocean import coastal_ocean, twin_pacific
from processes import DRIFTNET, measured

# Drifters, and the days over which they set off.
JOBS = ((100, 80), (2000, 354))
FIELDS = ["--fields=sea=currents.nc", "--fields=air=wind.nc"]
DATA = [
    "experiment=fusion",
    "data.drifters=drifters.csv",
    "+data.products={sea:currents.nc,air:wind.nc}",
    "paths.data=.",
]
PREDICT = [DRIFTNET, "predict", *FIELDS, "--duration=9d", "--no-compile", "--overwrite"]
SIMULATE = """
import driftnet, numpy
job = numpy.load("job.npz")
fields = {"sea": driftnet.open_fields("currents.nc"), "air": driftnet.open_fields("wind.nc")}
driftnet.simulate(fields, job["lon"], job["lat"], job["release"], "9d", driftnet.load_model("runs/linear"))
"""
STEPS = {
    "`inspect`": [DRIFTNET, "inspect", "currents.nc", "wind.nc", "drifters.csv"],
    "`prepare`": [DRIFTNET, "prepare", *DATA],
    "`train`": [DRIFTNET, "train", *DATA, "hydra.run.dir=runs/linear"],
    "`train model=mlp`, one epoch": [
        DRIFTNET,
        "train",
        *DATA,
        "model=mlp",
        "epochs=1",
        "spread.steps=0",
        "hydra.run.dir=runs/mlp",
    ],
    "`evaluate checkpoint=`": [DRIFTNET, "evaluate", *DATA, "checkpoint=runs/linear/model.ckpt"],
    "`evaluate runs=`": [DRIFTNET, "evaluate", "runs=runs"],
    "`export`": [DRIFTNET, "export", "--model=runs/linear", *FIELDS, "--out=fused.nc"],
    "`simulate`": [sys.executable, "-c", SIMULATE],
    "`predict`": [*PREDICT, "--starts=starts.csv", "--model=runs/linear", "--out=a.nc"],
    "`predict` with the `mlp`": [*PREDICT, "--starts=starts.csv", "--model=runs/mlp", "--out=a.nc"],
}


def write_files(folder: Path, drifters: int, days: int) -> None:
    ocean = coastal_ocean()
    twin_pacific("wind_u", "wind_v").isel(time=slice(days + 10)).drop_encoding().to_netcdf(folder / "wind.nc")
    write_job(Work(drifters, 9, 3600, days), ocean, folder)
    measured(folder, *PREDICT, "--starts=starts.csv", "--windage=0.02", "--diffusivity=100", "--out=drifters.csv")
    write_job(Work(10 * drifters, 9, 3600, days), ocean, folder)


def main() -> None:
    cells: dict[str, list[str]] = {name: [] for name in STEPS}
    for job in JOBS:
        with tempfile.TemporaryDirectory() as folder:
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_files, Path(folder), *job).result()
            for name, command in STEPS.items():
                cells[name].append(str(measured(Path(folder), *command)))
    print("| |", " | ".join(f"{count:,} drifters in {days} days" for count, days in JOBS), "|\n|---|--:|--:|")
    for name, row in cells.items():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()
