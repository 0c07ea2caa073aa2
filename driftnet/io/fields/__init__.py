"""Gridded fields from the files that providers ship.

A `survey` reads each file's headers once and keeps a small `recipe` for each quantity. `assembly` puts them
on one `timeline` and one grid (`regridding`), behind `lazy` arrays that read values only when asked.
"""

from driftnet.io.fields.description import describe_fields
from driftnet.io.fields.gaps import find_gaps
from driftnet.io.fields.opening import has_depth, open_fields

__all__ = ["describe_fields", "find_gaps", "has_depth", "open_fields"]
