"""A forecast as one HTML page with a time slider, which needs no network."""

from pathlib import Path

import numpy as np
import shapely

from driftnet.dynamics.coast import Status
from driftnet.dynamics.sphere import wrap
from driftnet.forecast.areas import in_words, search_areas
from driftnet.forecast.outputs.content import Forecast
from driftnet.io.text import page

MOST_TIMES = 100
MOST_STARTS_WITH_REGIONS = 5
MOST_LINES = 60


def write_html(forecast: Forecast, path: Path) -> None:
    result, view, count = forecast.result, forecast.view, forecast.result.sizes["obs"]
    records = np.unique(np.append(np.arange(0, count, -(-count // MOST_TIMES)), count - 1))
    drawn, first = forecast.drawn.isel(obs=records), result.time.to_numpy()[:, 0]
    leads = (drawn.time[0] - drawn.time[0, 0]).to_numpy()
    lattice, land = forecast.coast()
    regions: list[list[dict]] = [[] for _ in records]
    if forecast.areas and len(result.id.to_series().unique()) <= MOST_STARTS_WITH_REGIONS:
        start_of = dict(zip(result.id.to_numpy(), first, strict=True))
        for area in search_areas(result, leads[1:]):
            rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(area.outline))]
            rings = [
                np.column_stack([wrap(x, forecast.meridian), y]).round(5).tolist() for x, y in (r.T for r in rings)
            ]
            record = int(np.flatnonzero(leads == area.time - start_of[area.id])[0])
            regions[record].append({"id": area.id, "level": area.level, "km2": round(area.km2, 1), "rings": rings})
    hour, stop = np.timedelta64(1, "h"), abs(result.stop_time - result.time[:, 0]).to_numpy()
    data = {
        "view": list(view),
        "grid": [lattice.lon.first, lattice.lat.first, *lattice.spacing, *lattice.size],
        "land": ["".join(row) for row in land.astype(int).astype(str)],
        "hours": (leads / hour).tolist(),
        "start": int(first[0].astype("datetime64[ms]").astype(int)) if len(np.unique(first)) == 1 else None,
        "lon": drawn.lon.to_numpy().round(5).tolist(),
        "lat": drawn.lat.to_numpy().round(5).tolist(),
        "id": drawn.id.to_numpy().tolist(),
        "status": drawn.status.to_numpy().tolist(),
        "stop": np.nan_to_num(abs(drawn.stop_time - drawn.time[:, 0]).to_numpy() / hour, nan=1e9).tolist(),
        "beached": [
            float(np.mean((result.status.to_numpy() == Status.BEACHED) & (stop <= abs(lead)))) for lead in leads
        ],
        "regions": regions,
    }
    summary = in_words(result, forecast.areas, MOST_LINES)
    html = page(Path(__file__).with_name("viewer.html"), data=data, record=forecast.record, summary=summary)
    path.write_text(html, encoding="utf-8")
