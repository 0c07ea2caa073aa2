"""What a search needs from a forecast: regions as outlines, and beaching."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import shapely
import torch
import xarray as xr
from contourpy import contour_generator

from driftnet.data.times import as_duration, spell
from driftnet.dynamics.coast import Status
from driftnet.dynamics.sphere import mean_longitude, wrap
from driftnet.errors import InputError
from driftnet.forecast.regions import FEWEST_MEMBERS, KM_PER_DEGREE, LEVELS, Clouds

OUTLINE_NODES = 64
KERNEL_REACH = 3.5
# Beachings within about this distance count as one place.
SHORE_KM = 10.0
MOST_SHORES = 5


@dataclass(frozen=True)
class Area:
    id: str
    time: np.datetime64
    level: float
    km2: float
    outline: shapely.MultiPolygon
    """In degrees, with longitudes that run on past ±180 rather than jump."""


def ensembles(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """The members of each start."""
    members = int(result.member.values.max(initial=0)) + 1
    for first in range(0, result.sizes["trajectory"], members):
        yield str(result.id.values[first]), result.isel(trajectory=slice(first, first + members))


def records_at(leads: np.ndarray, at: Any) -> list[int]:
    """The records at some lead times; by default the last."""
    records = []
    for wanted in [] if at is None else [at] if isinstance(at, str) or np.ndim(at) == 0 else at:
        found = np.flatnonzero(np.abs(leads) == abs(as_duration(wanted, "at")))
        if not found.size:
            raise InputError(
                f"No record lies {wanted} from the start. Use a multiple of the output step, within the run."
            )
        records.append(int(found[0]))
    return sorted(set(records)) or [len(leads) - 1]


def search_areas(result: xr.Dataset, at: Any = None, levels: Sequence[float] = LEVELS) -> list[Area]:
    """The regions of each start in a result of `simulate`, at the lead times `at` (such as "24h"; by default the end).

    Members that have stopped count where they lie. An outline may overlap land.
    """
    if int(result.member.max()) + 1 < FEWEST_MEMBERS:
        raise InputError(f"Search areas need an ensemble: give members={FEWEST_MEMBERS} or more.")
    records = records_at((result.time[0] - result.time[0, 0]).to_numpy(), at)
    return [area for name, members in ensembles(result) for area in _areas(name, members.isel(obs=records), levels)]


def _areas(name: str, members: xr.Dataset, levels: Sequence[float]) -> Iterator[Area]:
    positions = np.stack([members.lon, members.lat], axis=-1).swapaxes(0, 1)
    for time, cloud in zip(members.time[0].to_numpy(), map(Clouds.of, positions[:, None]), strict=True):
        # On axes along which the kernel is round, one grid resolves a thin filament as well as a disc.
        kernel = cloud.kernel[0]
        round_ = cloud.members[0] @ torch.linalg.inv(kernel).T
        ends = zip(round_.amin(0) - KERNEL_REACH, round_.amax(0) + KERNEL_REACH, strict=True)
        axes = [torch.linspace(low, high, max(OUTLINE_NODES, min(int(2 * (high - low)), 256))) for low, high in ends]
        nodes = torch.stack(torch.meshgrid(*axes, indexing="xy"), dim=-1) @ kernel.T
        density = cloud.density(nodes.view(1, -1, 2)).view(nodes.shape[:2])
        contours = contour_generator(
            nodes[..., 0].numpy(), nodes[..., 1].numpy(), density.numpy(), fill_type="OuterOffset"
        )
        for level in levels:
            pieces = zip(*contours.filled(float(cloud.edge(level)), np.inf), strict=True)
            rings = (np.split(points, offsets[1:-1]) for points, offsets in pieces)
            outline = shapely.MultiPolygon([(outer, holes) for outer, *holes in rings])
            degrees = shapely.transform(outline, lambda km, of=cloud: of.to_degrees(torch.tensor(km)[None])[0])
            yield Area(name, time, level, outline.area, degrees)


def beaching(result: xr.Dataset) -> pd.DataFrame:
    """A row for each start and stretch of shore: the `chance`, the median place, and the `first` and `median` time.

    The likeliest shores come first. After five, one row with no place takes the rest.
    """
    rows = []
    first, last = result.isel(obs=slice(1)), result.isel(obs=slice(-1, None))
    ends = pd.DataFrame({key: last[key].values.ravel() for key in ("id", "status", "lon", "lat", "stop_time")})
    ends = ends.assign(start=first.time.values.ravel(), members=ends.groupby("id").id.transform("size"))
    for name, ashore in ends[ends.status == Status.BEACHED].groupby("id", sort=False):
        lon, lat, time, start, members = (
            ashore[key].to_numpy() for key in ("lon", "lat", "stop_time", "start", "members")
        )
        lon = wrap(lon, mean_longitude(lon))
        km = KM_PER_DEGREE * np.column_stack([lon * np.cos(np.deg2rad(lat[:1])), lat])
        left = np.ones(len(lon), bool)
        for shore in range(MOST_SHORES + 1):
            if not left.any():
                break
            cells, counts = np.unique(np.round(km[left] / SHORE_KM * 2), axis=0, return_counts=True)
            near = np.hypot(*(km - cells[counts.argmax()] * SHORE_KM / 2).T) <= SHORE_KM
            here = left & (near | (shore == MOST_SHORES))
            times = time[here][np.argsort(np.abs(time - start)[here])]
            place = (wrap(np.median(lon[here])), np.median(lat[here])) if shore < MOST_SHORES else (np.nan, np.nan)
            rows.append((str(name), here.sum() / members[0], *place, times[0], times[len(times) // 2]))
            left &= ~here
    return pd.DataFrame(rows, columns=["id", "chance", "lon", "lat", "first", "median"])


def in_words(result: xr.Dataset, areas: Sequence[Area], most: int) -> list[str]:
    """Up to about `most` lines for a person, start by start."""
    lines = list(islice(_lines(result, areas), most + 1))
    return lines if len(lines) <= most else [*lines[:most], "and more, in the output files"]


def _lines(result: xr.Dataset, areas: Sequence[Area]) -> Iterator[str]:
    for name, members in ensembles(result):
        lon, lat, time = (members[key].values[:, -1] for key in ("lon", "lat", "time"))
        end = f"{wrap(np.median(wrap(lon, mean_longitude(lon)))):.4f}, {np.median(lat):.4f}"
        shares = pd.Series(members.status.values).value_counts(normalize=True).sort_index()
        fates = ", ".join(f"{share:.1%} {Status(code).name.lower()}" for code, share in shares.items())
        place = f"median lon, lat {end}; {fates}" if len(lon) > 1 else f"lon, lat {end}; {fates.split()[-1]}"
        yield f"{name}: at {spell(time[0])} UTC, {place}"
        for area in (area for area in areas if area.id == name):
            yield f"  {area.level:.0%} region at {spell(area.time)}: {area.km2:,.1f} km²"
        for shore in beaching(members).itertuples():
            place = "elsewhere" if np.isnan(shore.lon) else f"near {shore.lon:.3f}, {shore.lat:.3f}"
            first, median = (spell(each.to_datetime64()) for each in (shore.first, shore.median))
            yield f"  {shore.chance:.1%} beach {place}: first {first}, half by {median}"
