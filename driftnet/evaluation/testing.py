"""Scoring a model on the test part of a benchmark, beside its baselines."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from driftnet.data.benchmark import Benchmark
from driftnet.data.split import Parts
from driftnet.evaluation.baselines import baselines, predict
from driftnet.evaluation.figures import save, separation_by_lead, track_map
from driftnet.evaluation.results import Results, gather_tracks, score_tracks, write_tracks
from driftnet.models.base import VelocityModel, quantity_of


def evaluate_model(model: VelocityModel, parts: Parts[Benchmark], run: Mapping[str, Any], folder: Path) -> Results:
    """Write tracks, figures and, last of all, `metrics.json` to `folder`."""
    inputs = [quantity_of(predictor) for predictor in model.predictors]
    predicted = {"model": predict(model, parts.test), **baselines(parts.train, parts.test, inputs)}
    tracks = gather_tracks(parts.test, predicted)
    about = {
        "model": model.name,
        "inputs": inputs,
        "data": parts.test.label,
        "synthetic": parts.test.synthetic,
    }
    results = score_tracks(tracks, {**run, **about})
    title = f"{run['experiment']}, test tracks\n{results.caption}"
    write_tracks(tracks, folder)
    save(track_map(tracks, parts.test.sources["ssc"], title), folder / "tracks.png")
    save(separation_by_lead(tracks, title), folder / "separation.png")
    results.write(folder)
    return results
