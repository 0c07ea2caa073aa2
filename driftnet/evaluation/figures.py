"""A run's figures: tracks over the currents, and separation by lead time."""

from pathlib import Path

import cmocean
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from driftnet.data.lattice import Box
from driftnet.data.source import Source
from driftnet.data.times import spell
from driftnet.dynamics.sphere import wrap
from driftnet.evaluation.metrics import separations_km
from driftnet.evaluation.results import TRUTH
from driftnet.io.atomic import written_whole

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = {
    TRUTH: "black",
    "model": "#D55E00",
    "advection": "#0072B2",
    "shrunk": "#56B4E9",
    "geostrophic": "#009E73",
    "linear_complex": "#CC79A7",
    "leeway": "#E69F00",
    "leeway_fitted": "#8C6D1F",
    "stationary": "#999999",
}
LAND = "#CFC8BA"
MAP_TRACKS = 40


def track_map(tracks: xr.Dataset, currents: Source, title: str) -> Figure:
    """The test tracks that start nearest to the median start, over that day's current speed."""
    starts = tracks.start.to_numpy()
    middle = np.sort(starts)[len(starts) // 2]
    shown = tracks.position.isel(trajectory=np.argsort(np.abs(starts - middle), kind="stable")[:MAP_TRACKS])
    shown = shown.sel(simulator=["advection", TRUTH, "model"])
    lattice = currents.lattice.piece(Box.around(*shown.to_numpy().T), halo=6)
    frame = currents.clock.frames[currents.clock.around(middle, middle)][:1]
    speed = np.hypot(*currents.read(lattice, frame)[0])

    narrowing = np.cos(np.deg2rad(lattice.lat.nodes.mean()))
    shape = np.ptp(lattice.lat.nodes) / (np.ptp(lattice.lon.nodes) * narrowing)
    figure = Figure((9, float(np.clip(7.5 * shape + 1.4, 4, 10))), layout="constrained")
    axes = figure.add_subplot(facecolor=LAND, aspect=1 / narrowing, xlabel="Longitude (°E)", ylabel="Latitude (°N)")
    top = 1.6 * np.nanmax(speed)
    mesh = axes.pcolormesh(lattice.lon.nodes, lattice.lat.nodes, speed, cmap=cmocean.cm.speed, vmin=0, vmax=top)
    figure.colorbar(mesh, label=f"Input current on {spell(middle)[:10]} (m/s)", shrink=0.7)
    for name, lines in zip(shown.simulator.to_numpy(), shown.to_numpy(), strict=True):
        width = 2.2 if name == TRUTH else 1.2
        axes.add_collection(LineCollection(list(lines), colors=COLOURS[name], linewidths=width, label=name))
    axes.plot(*shown[0, :, 0].to_numpy().T, "o", color="white", markeredgecolor="black", markersize=4, label="start")
    axes.xaxis.set_major_formatter(lambda lon, _: f"{wrap(lon):g}")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    _title(axes, title)
    return figure


def separation_by_lead(tracks: xr.Dataset, title: str) -> Figure:
    figure = Figure((7.5, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Lead time (days)", ylabel="Mean separation (km)")
    truth = tracks.position.sel(simulator=TRUTH).to_numpy()
    for name in tracks.simulator.to_numpy()[1:]:
        mean = separations_km(truth, tracks.position.sel(simulator=name).to_numpy()).mean(axis=0)
        axes.plot(
            tracks.lead_hours / 24,
            mean,
            color=COLOURS.get(name),
            label=name,
            lw=2.5 if name == "model" else 1.3,
        )
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    _title(axes, title)
    return figure


def save(figure: Figure, path: Path) -> None:
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=130)


def _title(axes: Axes, title: str) -> None:
    # A user's file name may hold dollar signs, which would be read as mathematics.
    axes.set_title(title, fontsize=9, parse_math=False)
