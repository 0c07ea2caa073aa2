"""A forecast as a map."""

from pathlib import Path

import numpy as np
import shapely
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from shapely.plotting import patch_from_polygon

from driftnet.data.times import spell
from driftnet.dynamics.coast import Status
from driftnet.dynamics.sphere import wrap
from driftnet.forecast.outputs.content import Forecast
from driftnet.io.maps import LAND, map_figure

SEA = "#EAF3F8"
FATES = {Status.AFLOAT: "#0072B2", Status.BEACHED: "#B2182B", Status.LEFT_DOMAIN: "#666666", Status.NO_DATA: "#7B3294"}
REGION_COLOURS = ("#D55E00", "#009E73", "#CC79A7", "#E69F00")


def write_png(forecast: Forecast, path: Path) -> None:
    drawn, record, times = forecast.drawn, forecast.record, forecast.result.time.to_numpy()
    period = f"{spell(times[:, 0].min())} to {spell(times[:, -1].max())} UTC"
    figure, axes = map_figure(forecast.view, f"{period}\n{record['model']}\n{record['fields']}; {record['source']}")
    lattice, land = forecast.coast()
    axes.set_facecolor("white")
    axes.pcolormesh(lattice.lon.nodes, lattice.lat.nodes, land, cmap=ListedColormap([SEA, LAND]), vmin=0, vmax=1)

    lines = np.stack([drawn.lon, drawn.lat], axis=-1)
    opacity = float(np.clip(3 / np.sqrt(len(lines)), 0.08, 1))
    axes.add_collection(LineCollection(list(lines), colors="#0072B2", linewidths=0.4 + opacity, alpha=opacity))
    for fate, colour in FATES.items():
        if share := float((forecast.result.status == fate).mean()):
            label = f"{fate.name.lower().replace('_', ' ')} at the end ({share:.0%})"
            axes.plot(*lines[drawn.status == fate, -1].T, ".", color=colour, markersize=2 + 6 * opacity, label=label)
    starts = lines[drawn.member == 0, 0] if len(lines) < forecast.result.sizes["trajectory"] else lines[:, 0]
    axes.plot(
        *np.unique(starts, axis=0).T,
        "*",
        color="white",
        markeredgecolor="black",
        markersize=3 + 9 / len(np.unique(starts, axis=0)) ** 0.3,
        label="start",
    )

    keys, first = {}, dict(zip(forecast.result.id.to_numpy(), times[:, 0], strict=True))
    leads = sorted({abs(area.time - first[area.id]) for area in forecast.areas})
    for area in forecast.areas:
        lead = abs(area.time - first[area.id])
        style = {"linestyle": "-" if area.level > 0.5 else "--", "linewidth": 1.6}
        colour = REGION_COLOURS[(len(leads) - 1 - leads.index(lead)) % len(REGION_COLOURS)]
        outline = shapely.transform(
            area.outline, lambda xy: np.column_stack([wrap(xy[:, 0], forecast.meridian), xy[:, 1]])
        )
        axes.add_patch(patch_from_polygon(outline, facecolor="none", edgecolor=colour, zorder=3, **style))
        size = f", {area.km2:,.0f} km²" * (len(first) == 1)
        keys[f"{area.level:.0%} at {lead / np.timedelta64(1, 'h'):g} h{size}"] = Line2D([], [], color=colour, **style)  # type: ignore[arg-type]
    handles, labels = axes.get_legend_handles_labels()
    figure.legend([*handles, *keys.values()], [*labels, *keys], loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130, metadata={key.capitalize(): text for key, text in record.items()})
