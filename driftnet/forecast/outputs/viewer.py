"""A forecast as one HTML page with a time slider, which needs no network."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from driftnet.data.times import spell
from driftnet.forecast.areas import areas_at
from driftnet.forecast.ensembles import Ensemble, Fate, Shares
from driftnet.forecast.land import LandMask
from driftnet.forecast.outputs import chart as colours
from driftnet.forecast.outputs.chart import Chart, rings_of
from driftnet.forecast.outputs.content import Forecast
from driftnet.forecast.outputs.summary import summary_lines
from driftnet.forecast.regions import FEWEST_MEMBERS, LEVELS
from driftnet.io.text import page

MAX_FRAMES = 100
MAX_RELEASES_WITH_REGIONS = 5
DECIMALS = 5


def write_html(forecast: Forecast, path: Path) -> None:
    chart, wording = Chart(forecast), forecast.wording
    first = chart.drawn[0]
    records = np.append(first.time[:: -(-len(first.time) // MAX_FRAMES)], first.time[-1])
    leads = np.unique([*(records - first.time[0]), *(area.lead for area in forecast.areas[:MAX_FRAMES])])[
        :: first.direction
    ]
    one_clock = all(each.time[0] == first.time[0] for each in chart.drawn)
    releases = list(forecast.ensembles()) if forecast.has_ensembles else chart.drawn
    west, east, south, north = chart.view
    covered, land = chart.ground(chart.view.widened(east - west, north - south))
    parts = shapely.get_parts(chart.releases)
    data = {
        "view": list(chart.view),
        "colours": {"sea": colours.SEA, "land": colours.LAND, "shore": colours.SHORE, "uncovered": colours.UNCOVERED},
        "fateColours": colours.FATE_COLOURS,
        "regionColour": colours.REGION_COLOURS[0],
        "covered": _rounded(rings_of(covered)),
        "land": _rounded(rings_of(land)),
        "starts": _rounded(shapely.get_coordinates(parts[shapely.get_dimensions(parts) == 0])),
        "releaseLines": _rounded(
            line for p in parts if p.length for line in rings_of(p) or [shapely.get_coordinates(p)]
        ),
        "ids": [each.id for each in chart.drawn for _ in each.status],
        "frames": [
            {"time": _time(first.time[0] if one_clock else None, lead)}
            | _members(chart, lead)
            | _regions(chart, releases, lead)
            for lead in leads
        ],
    }
    html = page(
        Path(__file__).with_name("viewer.html"),
        data=data,
        title="Backtrack" if wording.backward else "Drift forecast",
        fates=[(wording.fate(fate), colours.FATE_COLOURS[fate]) for fate in (Fate.AFLOAT, Fate.ASHORE, Fate.BEYOND)],
        levels=[wording.level(level) for level in LEVELS] if forecast.has_ensembles else [],
        record=forecast.record,
        summary=summary_lines(forecast),
    )
    path.write_text(html, encoding="utf-8")


def _time(start: np.datetime64 | None, lead: np.timedelta64) -> str:
    hours = f"{round(lead / np.timedelta64(1, 'h'), 2) + 0:+g} h"
    return hours if start is None else f"{spell(start + lead)} UTC, {hours}"


def _at_lead(ensemble: Ensemble, lead: np.timedelta64) -> np.datetime64:
    return ensemble.time[0] + ensemble.direction * min(abs(lead), abs(ensemble.time[-1] - ensemble.time[0]))


def _members(chart: Chart, lead: np.timedelta64) -> dict[str, Any]:
    snapshots = [each.at(_at_lead(each, lead)) for each in chart.drawn]
    places, fate = (np.concatenate(column) for column in zip(*snapshots, strict=True))
    return {"places": _rounded(places), "fates": "".join(map(str, fate.tolist()))}


def _regions(chart: Chart, releases: Sequence[Ensemble], lead: np.timedelta64) -> dict[str, Any]:
    forecast, wording = chart.forecast, chart.forecast.wording
    if not forecast.has_ensembles or len(releases) > MAX_RELEASES_WITH_REGIONS:
        fate = np.concatenate([each.at(_at_lead(each, lead)).fate for each in chart.drawn])
        facts = [f"Of the tracks drawn: {wording.fates(Shares.of(fate)).partition(': ')[2]}"]
        areas = [area for area in forecast.areas if area.lead == lead]
    else:
        facts, areas, land = [], [], LandMask.of(forecast.result)
        for each in releases:
            time = _at_lead(each, lead)
            own = list(areas_at(each, time, LEVELS, land)) if lead else []
            shares = each.at(time).shares
            lacking = lead and not own and len(each.status) >= FEWEST_MEMBERS
            sizes = (f"{wording.level(area.level)}: {wording.size(area)}" for area in own)
            facts.append(
                f"{each.id}: " + "; ".join([wording.no_region(shares) if lacking else wording.fates(shares), *sizes])
            )
            areas += own
    regions = [
        {
            "outer": area.level == max(LEVELS),
            "rings": _rounded(rings_of(chart.near(area.outline))),
            "rectangle": _rounded(rings_of(chart.near(shapely.Polygon(area.rectangle.corners)))),
        }
        for area in areas
    ]
    return {"regions": regions, "facts": "\n".join(facts)}


def _rounded(arrays: Iterable[np.ndarray]) -> list[Any]:
    if isinstance(arrays, np.ndarray):
        return arrays.round(DECIMALS).tolist()
    return [each.round(DECIMALS).tolist() for each in arrays]
