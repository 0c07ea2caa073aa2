"""A file of places to start particles from."""

import os

import numpy as np
import pandas as pd

from driftnet.errors import InputError
from driftnet.io.sources import find_files
from driftnet.io.tracks import files
from driftnet.io.tracks.standard import standardise
from driftnet.io.tracks.table import Options
from driftnet.io.tracks.times import names_time
from driftnet.progress import note

_UNNAMED = "(no id)"


def open_starts(source: str | os.PathLike[str], time: np.datetime64 | None, options: Options) -> pd.DataFrame:
    """`id`, `time`, `lon` and `lat` in the file's order, from anything that `open_tracks` reads.

    `time` serves a file that has none. Without ids, rows are numbered from 0. A track starts from its first fix.
    Unlike a track's fix, a start that cannot be read is never dropped: it is an error.
    """
    paths = find_files(source, files.SUFFIXES)
    if len(paths) > 1:
        raise InputError(f"{source} names {len(paths)} files. Give one file of starts.")
    table = files.read_file(paths[0], paths, options)
    names = list(table.frame.columns)
    has_time = "time" in table.roles or "time" in options.columns or names_time(names)
    if has_time == (time is not None):
        problem = "has times of its own. Leave out --time" if has_time else "has no column of times. Give --time"
        raise InputError(f"{source} {problem}.")
    if time is not None:
        table.frame["time"] = time
    starts = standardise(table, _UNNAMED, options, check_flags=False)
    frame = starts.frame[["id", "time", "lon", "lat"]]
    named = (frame.id != _UNNAMED).all()
    is_track = named and not frame.id.is_unique
    if frame.empty or (starts.invalid and not is_track):
        lines = table.frame.index.difference(frame.index)
        where = f", {table.unit} {lines[0]}" if len(lines) else ""
        raise InputError(f"{source}{where}: no start can be read. Give every row a place, and a time if any has one.")
    if not named:
        return frame.assign(id=np.arange(len(frame)).astype(str))
    if is_track:
        note(f"{source} holds tracks: each starts from its first fix.")
    return frame.loc[np.sort(frame.groupby("id", sort=False).time.idxmin())]
