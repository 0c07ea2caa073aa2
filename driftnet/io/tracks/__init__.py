"""Drifter and particle tracks, from the files that providers, models and spreadsheets write.

Each reader (`datasets`, `delimited`, `gdp`, `records`) returns a table under the file's own names.
`standard` finds the id, time, position, flags and drogue in it, and `cleaning` sorts and weeds the fixes.
"""

from driftnet.io.tracks.files import holds_tracks
from driftnet.io.tracks.opening import open_tracks
from driftnet.io.tracks.summary import describe_tracks

__all__ = ["describe_tracks", "holds_tracks", "open_tracks"]
