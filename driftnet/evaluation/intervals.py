"""Paired bootstrap intervals."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

RESAMPLES = 2000


def clusters_of(ids: np.ndarray, starts: np.ndarray, duration: np.timedelta64) -> np.ndarray:
    """Segments of one drifter are resampled together or, where each has its own id, those that start close in time.

    Tracks that are adrift together meet the same errors of the fields, so a cluster's starts span a track's `duration`.
    """
    drifter, names = pd.factorize(ids)
    return drifter if 1 < len(names) < len(ids) else pd.factorize((starts - starts.min()) // duration)[0]


def relative_change(values: np.ndarray, reference: np.ndarray, clusters: np.ndarray) -> tuple[float, float, float]:
    """The change of the mean from the reference's on the same tracks, in per cent, and its 95% interval.

    A bootstrap of few clusters varies too little, so its percentiles are moved out to those of Student's t.
    """
    clusters = pd.factorize(clusters)[0]
    ours = np.bincount(clusters, values)
    theirs = np.bincount(clusters, reference)
    count = len(ours)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    low = high = math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        if count > 1:
            tail = ndtr(math.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
            low, high = np.quantile(draws @ ours / (draws @ theirs), [tail, 1 - tail])
        return 100 * (ours.sum() / theirs.sum() - 1), 100 * (low - 1), 100 * (high - 1)
