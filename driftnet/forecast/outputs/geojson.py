"""A forecast as RFC 7946 GeoJSON: tracks, search regions and beachings, all cut at 180°."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import xarray as xr
from shapely.affinity import translate

from driftnet.dynamics.coast import Status
from driftnet.dynamics.sphere import wrap
from driftnet.forecast.areas import beaching
from driftnet.forecast.outputs.content import Forecast

DECIMALS = 6


def write_geojson(forecast: Forecast, path: Path) -> None:
    """A feature at a time: as Python lists, all the positions would take several times the result's memory."""
    features = chain(_regions(forecast), _beachings(forecast.result), _tracks(forecast.result))
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type": "FeatureCollection", "driftnet": {json.dumps(forecast.record)}, "features": [\n')
        for count, feature in enumerate(features):
            file.write(",\n" * bool(count) + json.dumps(feature, allow_nan=False))
        file.write("\n]}\n")


def _regions(forecast: Forecast) -> Iterator[dict[str, Any]]:
    for area in forecast.areas:
        outline, globe = shapely.make_valid(area.outline), shapely.box(-180, -90, 180, 90)
        pieces = [
            shapely.intersection(translate(outline, turn), globe, grid_size=10**-DECIMALS) for turn in (-360, 0, 360)
        ]
        polygons = [part for part in shapely.get_parts(pieces) if part.area > 0]
        geometry = shapely.geometry.mapping(shapely.orient_polygons(shapely.MultiPolygon(polygons)))
        yield _feature(geometry, "region", area.id, probability=area.level, time=_utc(area.time), area_km2=area.km2)


def _beachings(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    for shore in beaching(result).dropna().itertuples():
        point = {"type": "Point", "coordinates": [round(shore.lon, DECIMALS), round(shore.lat, DECIMALS)]}
        yield _feature(
            point, "beaching", shore.id, probability=shore.chance, time=_utc(shore.median), first=_utc(shore.first)
        )


def _tracks(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    columns = (result[name].to_numpy() for name in ("id", "member", "status", "lon", "lat", "time"))
    for name, member, status, lon, lat, time in zip(*columns, strict=True):
        lines = [line.round(DECIMALS).tolist() for line in cut_at_180(lon, lat)]
        geometry = {"type": "LineString", "coordinates": lines[0]}
        if len(lines) > 1:
            geometry = {"type": "MultiLineString", "coordinates": lines}
        about = {"member": int(member), "status": Status(status).name.lower(), "start": _utc(time[0])}
        yield _feature(geometry, "track", name, **about, time=_utc(time[-1]))


def cut_at_180(lon: np.ndarray, lat: np.ndarray) -> list[np.ndarray]:
    """The line's pieces, each ending on the antimeridian where the next begins."""
    jumps = np.flatnonzero(np.abs(np.diff(lon)) > 180)
    pieces = np.split(np.column_stack([lon, lat]), jumps + 1)
    for i, jump in enumerate(jumps):
        edge = np.copysign(180, lon[jump])
        crossing = lat[jump] + (lat[jump + 1] - lat[jump]) * (edge - lon[jump]) / wrap(lon[jump + 1] - lon[jump])
        pieces[i], pieces[i + 1] = (
            np.vstack([pieces[i], [edge, crossing]]),
            np.vstack([[-edge, crossing], pieces[i + 1]]),
        )
    return pieces


def _feature(geometry: Any, kind: str, name: str, **properties: Any) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind, "id": name, **properties}}


def _utc(time: Any) -> str:
    return str(np.datetime_as_string(np.datetime64(time, "s"), timezone="UTC"))
