"""The endings of all the files that a reader takes."""

from driftnet.io.fields import opening
from driftnet.io.tracks import files

SUFFIXES = tuple(dict.fromkeys([*opening.SUFFIXES, *files.SUFFIXES]))
