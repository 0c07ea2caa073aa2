"""What the real coast costs beside the fields' own mask, on synthetic currents.

python benchmarks/coast.py
"""

from time import perf_counter

import numpy as np
import pandas as pd
import xarray as xr
from ocean import coastal_ocean, starts_at_sea
from scipy.ndimage import gaussian_filter

from driftnet import open_fields, simulate
from driftnet.data.lattice import Axis, Lattice
from driftnet.data.shoreline import world_shoreline

ROUNDS = 3


def on_real_land(lattice: Lattice, rng: np.random.Generator) -> xr.Dataset:
    """Eddies of 0.25 m/s that take no notice of the shore, so that many particles meet it."""
    flow = gaussian_filter(rng.standard_normal((2, 11, *lattice.size[::-1])), (0, 1, 3, 3), mode="wrap")
    u, v = np.where(world_shoreline().on_lattice(lattice).land, np.nan, 0.25 * flow / flow.std())
    dims, attrs = ("time", "lat", "lon"), {"units": "m/s"}
    coords = {"time": pd.date_range("2020-01-01", periods=11), "lat": lattice.lat.nodes, "lon": lattice.lon.nodes}
    return open_fields(xr.Dataset({"uo": (dims, u, attrs), "vo": (dims, v, attrs)}, coords))


def on_wet_nodes(ocean: xr.Dataset, count: int, rng: np.random.Generator) -> np.ndarray:
    row, column = rng.choice(np.argwhere(ocean["ssc_u"][0].notnull().to_numpy()), count).T
    return np.column_stack([ocean.lon.to_numpy()[column], ocean.lat.to_numpy()[row]])


def row(name: str, ocean: xr.Dataset, starts: np.ndarray) -> str:
    seconds: dict[str | None, list[float]] = {"grid": [], None: []}
    for _ in range(ROUNDS):
        for coast, so_far in seconds.items():
            began = perf_counter()
            result = simulate(ocean, *starts.T, ocean.time.values[0], "9d", step="1h", output_step="9d", coast=coast)
            so_far.append(perf_counter() - began)
    grid, default = (min(each) for each in seconds.values())
    return (
        f"| {name} | {grid:.1f} | {default:.1f} | {default / grid:.2f} x | {float((result.status == 1).mean()):.0%} |"
    )


def main() -> None:
    rng = np.random.default_rng(0)
    print('| 9 days at 1 h | `coast="grid"` (s) | Default (s) | Ratio | Beached |\n|---|--:|--:|--:|--:|')
    pacific = coastal_ocean().isel(time=slice(11))
    print(
        row(
            "1,000,000 in the trackers' ocean, far from real land",
            open_fields(pacific),
            starts_at_sea(pacific, 10**6, rng),
        )
    )
    for name, lattice, count in [
        ("1,000,000 in the western Mediterranean, 1/12°", Lattice(Axis(0, 1 / 12, 192), Axis(35, 1 / 12, 120)), 10**6),
        ("70,000 over the globe, 1/4°", Lattice(Axis(-180, 0.25, 1440), Axis(-75, 0.25, 620)), 70_000),
    ]:
        ocean = on_real_land(lattice, rng)
        print(row(name, ocean, on_wet_nodes(ocean, count, rng)), flush=True)


if __name__ == "__main__":
    main()
