"""Lines and polygons cut at 180°, as GeoJSON and KML want them."""

import numpy as np
import shapely
from shapely.affinity import translate

from driftnet.dynamics.sphere import wrap

DECIMALS = 6


def cut_polygons(outline: shapely.Geometry) -> shapely.MultiPolygon:
    """Anticlockwise, and rounded."""
    globe = shapely.box(-180, -90, 180, 90)
    pieces = [shapely.intersection(translate(outline, turn), globe, grid_size=10**-DECIMALS) for turn in (-360, 0, 360)]
    return shapely.orient_polygons(shapely.MultiPolygon([part for part in shapely.get_parts(pieces) if part.area > 0]))


def cut_line(lon: np.ndarray, lat: np.ndarray) -> list[np.ndarray]:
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
    return [piece.round(DECIMALS) for piece in pieces]
