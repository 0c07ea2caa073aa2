"""Telling when a model is used far outside what it was trained on."""

from collections.abc import Iterator, Mapping

import numpy as np

from driftnet.data.lattice import Box
from driftnet.data.points import vectors_at
from driftnet.data.source import Source
from driftnet.dynamics.sphere import wrap
from driftnet.forecast.follower import widen
from driftnet.forecast.forcing import Forcing

FAR_M = 500e3
FAR_DEPTH_M = 5.0
# Fields are unfamiliar if they are this many times stronger or coarser, and a run if it is this much longer.
FAR_FACTOR = 3.0
MOST_POINTS = 500


def strengths(sources: Mapping[str, Source], lon: np.ndarray, lat: np.ndarray, time: np.ndarray) -> dict[str, float]:
    """The root-mean-square speed of each vector predictor at some of the points."""
    some = slice(None, None, len(lon) // MOST_POINTS + 1)
    found = {}
    for predictor, source in sources.items():
        if source.quantity != "sst":
            squares = (vectors_at(source, lon[some], lat[some], time[some]) ** 2).sum(axis=1)
            if np.isfinite(squares).any():
                found[predictor] = float(np.sqrt(np.nanmean(squares)))
    return found


def unfamiliar(forcing: Forcing, lon: np.ndarray, lat: np.ndarray, time: np.ndarray, duration: float) -> Iterator[str]:
    """A sentence for each way in which a run, given by points along it, is far from the model's training."""
    model, trained = forcing.model, forcing.model.provenance
    if not trained:
        return
    if trained["synthetic"]:
        yield f"The model was trained on synthetic data ({trained['data']}), and is no evidence of skill at sea."
    box = Box(*trained["box"])
    if not widen(box, FAR_M).holds(wrap(lon, box.centre), lat).all():
        flipped = ", in the other hemisphere, where drift turns the other way" * bool(
            (lat * (box.south + box.north) < 0).any()
        )
        yield f"The run goes over {FAR_M / 1e3:.0f} km beyond the training region, {box}{flipped}."
    depths = [source.depth_m or 0.0 for source in forcing.sources.values() if source.quantity == "ssc"]
    if depths and abs(max(depths) - trained["depth_m"]) > FAR_DEPTH_M:
        yield f"The model was trained on currents at {trained['depth_m']:g} m, and these are at {max(depths):g} m."
    if model.spacing:
        ratio = max(np.divide(forcing.base.lattice.spacing, model.spacing), key=lambda each: abs(np.log(each)))
        if not 1 / 2 < ratio < 2:
            yield f"The fields' cells are {ratio:.2g} times the size of those in training, and were regridded."
        if abs(duration) > FAR_FACTOR * trained["duration_s"]:
            yield f"The run is {abs(duration) / trained['duration_s']:.0f} times as long as the training tracks."
    for predictor, speed in strengths(forcing.sources, lon, lat, time).items():
        if speed > FAR_FACTOR * (usual := trained["strengths"].get(predictor, np.inf)):
            yield f"{predictor} is {speed / usual:.0f} times as strong along this run as in training."
