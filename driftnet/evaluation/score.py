"""`driftnet.score`: matching any tool's tracks to observed ones."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from driftnet.data.times import SECOND, as_interval
from driftnet.errors import InputError
from driftnet.evaluation.metrics import autocorrelation_errors, track_scores
from driftnet.io.tracks import open_tracks
from driftnet.progress import note


def score(observed: Any, predicted: Any, duration: Any = None) -> pd.DataFrame:
    """A row for each predicted track that has an observed one of its `id`. Both go through `open_tracks`.

    The columns are `id`, `member` for ensembles, `separation_km` at the last time, `liu_index`, `liu_skill`,
    the observed `path_km`, the `hours` scored, and whether the prediction was `held`. Scores are taken at the
    observed fixes nearest to the predicted times; the prediction is interpolated to those that it misses.

    A result of `simulate` is scored for as long as it ran. Any other prediction that ends early counts as
    standing still until the observed track ends or, if given, for `duration` from its start.
    Where all rows have the same number of even steps, `attrs` holds both autocorrelation errors.
    """
    seen = open_tracks(observed)
    # A model's jump is an error to score, not a bad fix to weed out.
    made = open_tracks(predicted, max_speed=None)
    horizon = None if duration is None else as_interval(duration, "duration") / SECOND
    keys = [key for key in ("id", "member") if key in made]
    seen_rows, made_rows = seen.groupby("id").indices, made.groupby(keys, sort=False).indices
    seen_fixes, made_fixes = _fixes(seen), _fixes(made)
    backward = made.backward.to_numpy() if "backward" in made else np.zeros(len(made), bool)

    rows: list[dict[str, Any]] = []
    by_length = defaultdict(list)
    for key, indices in made_rows.items():
        labels = dict(zip(keys, key if isinstance(key, tuple) else [key], strict=True))
        if labels["id"] in seen_rows:
            truth, guess = seen_fixes[seen_rows[labels["id"]]], made_fixes[indices]
            if backward[indices[0]]:
                truth, guess = (fixes[::-1] * [-1, 1, 1] for fixes in (truth, guess))
            truth, places = _matched(truth, guess, horizon, whole="stop_time" in made)
            if len(truth) < 2:
                raise InputError(
                    f"Track {labels['id']} has under two observed fixes from its predicted start, "
                    f"{made.time[indices[0]]}, on. Check the times and their zone."
                )
            by_length[len(truth)].append((len(rows), truth, places))
            rows.append(labels | {"hours": np.ptp(truth[:, 0]) / 3600, "held": truth[-1, 0] > guess[-1, 0]})
    if not rows:
        raise InputError(
            f"No id is both observed (such as {seen.id[0]!r}) and predicted (such as {made.id[0]!r}). "
            "Give them the same ids; `simulate` takes ids=."
        )

    parts = []
    for group in by_length.values():
        order, truth, places = map(np.array, zip(*group, strict=True))
        parts.append(track_scores(truth[..., 1:], places).set_index(order))
    labelled = pd.DataFrame(rows)
    scores = pd.concat([labelled[keys], pd.concat(parts).sort_index(), labelled[["hours", "held"]]], axis=1)
    if len(parts) == 1 and np.ptp(np.diff(truth[..., 0])) < 1:
        scores.attrs = autocorrelation_errors(truth[..., 1:], places)
    if len(rows) < len(made_rows):
        note(f"{len(made_rows) - len(rows):,} predicted tracks have no observed track of their id, and no row.")
    if scores.held.any() and duration is None:
        note(
            f"{scores.held.sum():,} predictions end before their observed tracks, and are scored as standing "
            "still from then on. To score a shorter forecast, give its duration."
        )
    return scores


def _fixes(tracks: pd.DataFrame) -> np.ndarray:
    """Rows of seconds, longitude and latitude."""
    return np.column_stack([(tracks.time.to_numpy() - np.datetime64("2000-01-01")) / SECOND, tracks.lon, tracks.lat])


def _matched(truth: np.ndarray, guess: np.ndarray, horizon: float | None, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """The observed fixes to score at, and the predicted positions then."""
    times = guess[:, 0]
    end = times[0] + horizon if horizon else times[-1] if whole else np.inf
    truth = truth[(truth[:, 0] >= times[0]) & (truth[:, 0] <= end)]
    if len(truth) > 1 and len(times) > 1:
        step = np.median(np.diff(times))
        wanted = np.concatenate([times, np.arange(times[-1] + step, truth[-1, 0] + step / 2, step)])
        nearest = np.interp(wanted[wanted <= end], truth[:, 0], np.arange(len(truth))).round()
        truth = truth[np.unique(nearest.astype(int))]
    lon = np.interp(truth[:, 0], times, np.unwrap(guess[:, 1], period=360))
    return truth, np.column_stack([lon, np.interp(truth[:, 0], times, guess[:, 2])])
