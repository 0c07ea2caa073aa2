"""Benchmark B2: segments of drifters (L3), and products aligned to the currents' grid (E3)."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from driftnet.data.align import Aligned, Extent, aligned_to, currents
from driftnet.data.benchmark import Benchmark, moving
from driftnet.data.files import Files
from driftnet.data.lattice import Box
from driftnet.data.resample import cut_segments
from driftnet.data.source import Source
from driftnet.data.store import cached_store, open_group, write_group
from driftnet.data.times import SECOND
from driftnet.dynamics.sphere import wrap
from driftnet.errors import InputError
from driftnet.io.durations import as_interval
from driftnet.progress import note


@dataclass(frozen=True)
class Cutting:
    duration: str = "9d"
    interval: str = "6h"
    drogue: str = "attached"
    max_gap: str = "12h"

    @property
    def gap(self) -> np.timedelta64:
        return as_interval(self.max_gap, "data.max_gap")

    def cut(self, tracks: pd.DataFrame) -> xr.Dataset:
        duration, every = (as_interval(self.duration, "data.duration"), as_interval(self.interval, "data.interval"))
        segments = cut_segments(tracks, duration, every, drogue=self.drogue, max_gap=self.gap)
        return segments.assign_attrs(interval_s=every / SECOND)


def b2(
    root: Path,
    products: Mapping[str, Files],
    drifters: Files,
    extent: Extent,
    cutting: Cutting,
    label: str,
    synthetic: bool,
) -> Benchmark:
    """`products` has the files of each quantity. Those of `ssc` give the grid, the clock and the coast."""
    base = currents(root, products["ssc"], extent)
    stores = {"ssc": base} | {q: aligned_to(base, root, files, q) for q, files in products.items() if q != "ssc"}

    def build(store: Path) -> None:
        write_group(store, "segments", _segments(base, drifters, extent, cutting))

    recipe = {"drifters": drifters.identity, "base": base.store.name, **asdict(cutting)}
    segments = open_group(cached_store(root, "segments", recipe, build), "segments")
    names = {quantity: files.product for quantity, files in products.items()}
    return Benchmark.of(stores, segments, names, label, synthetic)


def fixes_within(tracks: pd.DataFrame, source: Source, slack: np.timedelta64) -> pd.DataFrame:
    """Cutting starts from a track's first fix, so fixes beyond the fields would cost segments that do fit."""
    inside = source.lattice.box.holds(wrap(tracks.lon.to_numpy(), source.lattice.centre), tracks.lat.to_numpy())
    return tracks[inside & tracks.time.between(source.clock.opens[0] - slack, source.clock.closes[-1] + slack)]


def shared_segments(segments: xr.Dataset, source: Source, region: Box | None = None) -> np.ndarray:
    """Whether each segment moves, starts at sea (and in `region`), and lies within the source in place and time."""
    lon, lat, start = (
        wrap(segments.lon.to_numpy(), source.lattice.centre),
        segments.lat.to_numpy(),
        segments.start.to_numpy(),
    )
    end = start + round(segments.attrs["interval_s"] * (segments.sizes["obs"] - 1)) * SECOND
    shared = source.lattice.box.holds(lon, lat).all(axis=1) & source.clock.covers(start, end)
    shared &= moving(segments)
    if region is not None:
        shared &= region.holds(wrap(lon[:, 0], region.centre), lat[:, 0])
    if shared.any():
        piece = source.lattice.piece(Box.around(lon[shared, 0], lat[shared, 0]))
        shared &= ~source.land(piece, start[shared][0], start[shared][0])[piece.nearest(lon[:, 0], lat[:, 0])]
    return shared


def _segments(base: Aligned, drifters: Files, extent: Extent, cutting: Cutting) -> xr.Dataset:
    source = base.source()
    tracks = fixes_within(drifters.tracks(), source, cutting.gap)
    segments = cutting.cut(tracks)
    shared = shared_segments(segments, source, extent.area())
    if not shared.any():
        drogued = "drogue" in tracks and (tracks.drogue == "attached").any()
        remedy = "`driftnet inspect` on both shows what they share."
        if cutting.drogue == "attached" and len(tracks) and not drogued:
            remedy = "None of its fixes there is known to have a drogue: data.drogue=any keeps them."
        raise InputError(f"{drifters.name} has no segment of {cutting.duration} within {source.label}. {remedy}")
    note(f"{shared.sum():,} segments of {len(np.unique(segments.id[shared])):,} drifters lie within the fields")
    return segments.isel(trajectory=shared).assign(id=lambda kept: kept.id.astype(object))
