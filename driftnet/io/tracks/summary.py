"""What was understood of some tracks, in words."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from driftnet.io.tracks.drogue import STATES
from driftnet.io.tracks.spikes import distance_m
from driftnet.io.tracks.table import REQUIRED, Floats

# An interval this many times its track's usual one is a gap.
GAP_FACTOR = 3


def describe_tracks(tracks: pd.DataFrame) -> list[tuple[str, str]]:
    """Labelled lines on the result of `open_tracks`."""
    if tracks.empty:
        return [("tracks", "0"), ("fixes", "0")]
    keys = [name for name in ("id", "member") if name in tracks]
    track = tracks.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    ids = tracks["id"].unique()
    count = f"{track.max() + 1:,}" + (f" members of {len(ids):,}" if track.max() + 1 > len(ids) else "")
    time, lat = tracks["time"], tracks["lat"]
    west, east = _longitude_span(tracks["lon"].to_numpy())
    units = tracks.attrs.get("units", {})
    others = [
        f"{name} ({units[name]})" if name in units else str(name)
        for name in tracks
        if name not in (*REQUIRED, "drogue")
    ]
    return [
        ("tracks", f"{count} ({_first_few(list(ids[:4]), 3, len(ids))})"),
        ("fixes", f"{len(tracks):,}"),
        ("period", f"{time.min():%Y-%m-%d %H:%M} to {time.max():%Y-%m-%d %H:%M} UTC"),
        (
            "box",
            f"longitude {west:.2f} to {east:.2f}{' (across 180°)' if west > east else ''}, "
            f"latitude {lat.min():.2f} to {lat.max():.2f}",
        ),
        *_describe_legs(tracks, track),
        ("drogue", _describe_drogue(tracks)),
        ("dropped", describe_dropped(tracks.attrs.get("dropped", {}))),
        ("other columns", _first_few(others, 16, len(others)) or "none"),
    ]


def describe_dropped(dropped: Mapping[str, int]) -> str:
    parts = [f"{n:,} {cause.removesuffix('s') if n == 1 else cause}" for cause, n in dropped.items() if n]
    return ", ".join(parts) or "none"


def _describe_legs(tracks: pd.DataFrame, track: np.ndarray) -> list[tuple[str, str]]:
    order = np.argsort(track, kind="stable")
    within = np.diff(track[order]) == 0
    start, end = order[:-1][within], order[1:][within]
    if not start.size:
        return [("typical interval", "none: each track has one fix"), ("gaps", "none")]
    time, lon, lat = (tracks[name].to_numpy() for name in ("time", "lon", "lat"))
    seconds = (time[end] - time[start]) / np.timedelta64(1, "s")
    usual = pd.Series(seconds).groupby(track[start]).transform("median").to_numpy()
    gaps = seconds[seconds > GAP_FACTOR * usual]
    speed = distance_m(lon[start], lat[start], lon[end], lat[end]) / seconds
    longest = f"over {GAP_FACTOR} times the track's usual interval, the longest {_duration(gaps.max(initial=0))}"
    return [
        ("typical interval", _duration(float(np.median(seconds)))),
        ("gaps", f"{gaps.size:,} {longest}" if gaps.size else "none"),
        ("speed", f"median {np.median(speed):.2f} m/s, highest {speed.max():.2f} m/s"),
    ]


def _describe_drogue(tracks: pd.DataFrame) -> str:
    if "drogue" not in tracks:
        return "not given"
    counts = tracks["drogue"].value_counts()
    return ", ".join(f"{counts[state]:,} fixes {state}" for state in STATES if counts.get(state))


def _longitude_span(lon: Floats) -> tuple[float, float]:
    """The western and eastern edge, going across 180° where that is the shorter way."""
    turned = lon % 360
    if np.ptp(turned) < np.ptp(lon) - 1:
        return float(lon[turned.argmin()]), float(lon[turned.argmax()])
    return float(lon.min()), float(lon.max())


def _duration(seconds: float) -> str:
    for unit, size, start in (("days", 86400, 2 * 86400), ("h", 3600, 3600), ("min", 60, 60)):
        if seconds >= start:
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:.3g} s"


def _first_few(names: list[str], limit: int, total: int) -> str:
    return ", ".join(names[:limit]) + (f" and {total - limit:,} more" if total > limit else "")
