"""Gridded fields from the files that providers ship."""

from driftnet.io.fields.gaps import find_gaps
from driftnet.io.fields.opening import describe_fields, has_depth, open_fields

__all__ = ["describe_fields", "find_gaps", "has_depth", "open_fields"]
