"""The data-fusion paper's evaluation of a model on samples, beside the simple models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftnet.data.samples import Samples
from driftnet.data.source import mask_source
from driftnet.errors import InputError
from driftnet.evaluation import fusion_figures
from driftnet.evaluation.along_track import one_step_errors, predict_along, sensitivities, taylor_statistics
from driftnet.evaluation.baselines import Predicted
from driftnet.evaluation.figures import separation_by_lead, track_map
from driftnet.evaluation.horizons import Horizon
from driftnet.evaluation.metrics import track_scores
from driftnet.evaluation.results import COEFFICIENTS, TRUTH, Results, gather_tracks, score_tracks, write_tracks
from driftnet.evaluation.simple_models import simple_models
from driftnet.evaluation.trials import MOST_SCORED_TRACKS, with_ensembles
from driftnet.io.atomic import written_whole
from driftnet.io.maps import save
from driftnet.io.text import as_text
from driftnet.models.points import PointModel
from driftnet.progress import progress

# Free-running segments of the training part are only drawn as violins, which this many fill.
TRAINING_SEGMENTS = 2000


@dataclass(frozen=True)
class Skill:
    days: Sequence[float] = (2, 5, 10)
    """The first gives `liu_skill`."""
    segments: int = 10_000

    def __post_init__(self) -> None:
        if not self.days or min(self.days) <= 0 or self.segments < 1:
            raise InputError("skill.days and skill.segments must be positive.")

    def require_segments(self, test: Samples, by_drifter: bool) -> None:
        if not test.count or not len(Horizon.of(test, self.days[0], self.segments).rows):
            remedy = "Move split.test_from"
            if by_drifter:
                remedy = "Only drifters that travel alone are held out: set split.apart_km=0"
            raise InputError(
                f"The test part has {test.count:,} samples and no unbroken {self.days[0]:g} days. "
                f"{remedy}, or score shorter runs, as with 'skill.days=[{self.days[0] / 2:g}]'."
            )


def evaluate_fusion(
    model: PointModel,
    fitted_on: Samples,
    test: Samples,
    skill: Skill,
    members: int,
    run: Mapping[str, Any],
    folder: Path,
) -> Results:
    """Write tracks, coefficients, figures and, last of all, `metrics.json` to `folder`."""
    models = {"model": model, **simple_models(fitted_on, model.predictors)}
    parts = {name: part for name, part in {"training": fitted_on, "test": test}.items() if part.count}
    drawn: dict[str, PointModel] = {name: models[name] for name in ("leeway", "model") if name in models}
    skills: dict[tuple[str, float], dict[str, np.ndarray]] = {}
    jobs = [(part, days) for part in parts for days in skill.days]
    for part, days in progress(jobs, "Scoring tracks", len(jobs)):
        most = skill.segments if part == "test" else min(skill.segments, TRAINING_SEGMENTS)
        horizon = Horizon.of(parts[part], days, most)
        if len(horizon.rows):
            made = horizon.tracks(models if part == "test" else drawn)
            truth = made[TRUTH].positions
            skills[part, days] = {
                name: track_scores(truth, each.positions).liu_skill.to_numpy()
                for name, each in made.items()
                if name != TRUTH
            }
            if (part, days) == ("test", skill.days[0]):
                made["stationary"] = Predicted(np.broadcast_to(truth[:, :1], truth.shape), made[TRUTH].status)
                first = test.table.iloc[horizon.rows[:, 0]]
                tracks = gather_tracks(made, first.time.to_numpy(), first.drifter.to_numpy(), test.step)

    kind = "free-running" if test.sources else "along-track"
    about = {"inputs": model.predictors, "data": test.label, "synthetic": test.synthetic, "skill": kind}
    scored = score_tracks(tracks, {**run, **about, "days": list(skill.days), "step_s": test.step})
    scores = {name: dict(each) for name, each in scored.test.items()}
    for name, each in models.items():
        scores[name] |= one_step_errors(test, predict_along(each, test))
        for days in (days for days in skill.days if ("test", days) in skills):
            values, key = skills["test", days][name], f"liu_skill_{days:g}d"
            scores[name] |= {key: values.mean(), f"{key}_median": np.median(values), f"{key}_std": values.std()}
            scores[name][f"count_{days:g}d"] = len(values)
    results = Results(scored.run, scores)

    title = f"{run['experiment']}: {results.caption}"
    if model.spread is not None:
        trial = Horizon.of(test, skill.days[0], skill.segments).trial(MOST_SCORED_TRACKS)
        results = with_ensembles(results, {"model": trial.scores(model, members)}, title, folder)
    weighed: dict[str, pd.DataFrame] = {
        name: sensitivities(models[name], next(iter(parts.values()))) for name in ("linear", "model") if name in models
    }
    with written_whole(folder / COEFFICIENTS) as draft:
        table = pd.concat(weighed, names=["fit", "input"]).reset_index()
        table.assign(input=table.input.map(as_text)).to_csv(draft, index=False)
    taylor = {
        part: {name: taylor_statistics(samples, predict_along(each, samples)) for name, each in models.items()}
        for part, samples in parts.items()
    }
    write_tracks(tracks, results, folder)
    save(fusion_figures.taylor_diagrams(taylor, title), folder / "taylor.png")
    save(fusion_figures.coefficient_bars(weighed, title), folder / "coefficients.png")
    save(fusion_figures.skill_violins(skills, list(drawn), title), folder / "skill.png")
    save(separation_by_lead(tracks, title), folder / "separation.png")
    save(track_map(tracks, mask_source(test.sources.values()), title), folder / "tracks.png")
    results.write(folder)
    return results
