"""Hourly samples along tracks, with the data-fusion paper's evaluation."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from driftnet.data.codrifting import cluster_codrifting
from driftnet.data.fusion import choose
from driftnet.data.samples import Samples, joined
from driftnet.data.split import Parts, Split
from driftnet.data.track_errors import TrackErrors, legs_of
from driftnet.datasets.base import TRAINING_MEMBERS, TRAINING_TRACKS, Dataset, Ensembles, EnsembleTask, Evaluation
from driftnet.dynamics.sphere import mean_longitude
from driftnet.errors import InputError
from driftnet.evaluation import fusion_figures
from driftnet.evaluation.along_track import one_step_errors, predict_along, sensitivities, taylor_statistics
from driftnet.evaluation.baselines import Predicted
from driftnet.evaluation.calibration import MAX_TRACKS
from driftnet.evaluation.forecasters import AlongTrack, Forecaster
from driftnet.evaluation.horizons import Horizon
from driftnet.evaluation.informed import Informant
from driftnet.evaluation.metrics import track_scores
from driftnet.evaluation.results import COEFFICIENTS, TAYLOR, TRUTH, gather_tracks
from driftnet.io.atomic import atomic_write
from driftnet.io.fingerprints import fingerprint_arrays
from driftnet.io.maps import save
from driftnet.io.text import as_text
from driftnet.models.base import DataSpec, VelocityModel
from driftnet.models.error_model import ErrorModel
from driftnet.models.perturbation import Perturbation
from driftnet.progress import progress, warn

# Free-running segments of the training part are only drawn as violins, which this many fill.
TRAINING_SEGMENTS = 2000
MIN_CALIBRATION_TRACKS = 50
BASELINES = ("advection", "leeway", "leeway_fitted", "linear", "linear_complex")


@dataclass(frozen=True)
class SkillConfig:
    days: Sequence[float] = (2, 5, 10)
    """The first gives `liu_skill`."""
    segments: int = 10_000

    def __post_init__(self) -> None:
        if not self.days or min(self.days) <= 0 or self.segments < 1:
            raise InputError("skill.days and skill.segments must be positive.")


@dataclass(frozen=True)
class SampleDataset(Dataset):
    data: Samples
    skill: SkillConfig

    row_name = "samples"

    @property
    def identity(self) -> str:
        data = self.data
        return fingerprint_arrays([data.target, data.positions, data.inputs(data.predictors), data.types.astype(str)])

    def subset(self, rows: np.ndarray) -> "SampleDataset":
        return replace(self, data=self.data.subset(rows))

    def _parts(self, split: Split) -> Parts[np.ndarray]:
        drifters = self.data.table.drifter.to_numpy(object)
        times = self.data.starts
        if split.name == "random":
            raise InputError(
                "Samples an hour apart are near copies, so split=random tests nothing. Use time or drifter."
            )
        if split.name == "drifter" and split.apart_km:
            return split.parts_apart(drifters, cluster_codrifting(drifters, times, self.data.positions, split.apart_km))
        return split.parts(times, times, drifters)

    def _places(self) -> np.ndarray:
        return self.data.positions

    def known_with(self, validation: "SampleDataset") -> "SampleDataset":
        return replace(self, data=joined(self.data, validation.data))

    def spec(self, inputs: Sequence[str]) -> DataSpec:
        return DataSpec(
            predictors=list(choose(dict.fromkeys(self.data.predictors), inputs, self.data.label)),
            types=sorted(set(self.data.types) - {""}),
            meridian=mean_longitude(self.data.positions[:, 0]),
        )

    def samples(self, predictors: Sequence[str]) -> Samples:
        return self.data

    def provenance(self, model: VelocityModel) -> dict[str, Any]:
        speeds = {p: float(np.sqrt(2 * np.mean(self.data.inputs([p]) ** 2))) for p in model.predictors}
        return {"strengths": speeds} | super().provenance(model)

    def require_test(self, split: Split) -> None:
        days = self.skill.days[0]
        if not self.count or not len(Horizon.of(self.data, days, self.skill.segments).rows):
            remedy = "Move split.test_from"
            if split.name == "drifter":
                remedy = "Only drifters that travel alone are held out: set split.apart_km=0"
            raise InputError(
                f"The test part has {self.count:,} samples and no unbroken {days:g} days. "
                f"{remedy}, or score shorter runs, as with 'skill.days=[{days / 2:g}]'."
            )

    def baseline_data(self, predictors: Sequence[str]) -> tuple[Samples, list[str], Sequence[str]]:
        return self.data, list(predictors), BASELINES

    def ensemble_task(self, model: Any) -> EnsembleTask | None:
        windows = Horizon.of(replace(self.data, sources={}), self.skill.days[0], 0)
        if not len(windows.rows):
            warn(f"No training track has an unbroken {self.skill.days[0]:g} days, so the model gets no spread.")
            return None
        along = AlongTrack(self.data, windows.rows)
        predicted = predict_along(model, self.data)

        def draw(errors: ErrorModel, rng: np.random.Generator, generator: torch.Generator) -> Ensembles:
            some = rng.integers(len(along.rows), size=TRAINING_TRACKS)
            velocity = torch.from_numpy(predicted[along.rows[some]])
            members = along.perturbed(velocity, some, Perturbation(errors), TRAINING_MEMBERS, generator)
            return Ensembles(members, torch.from_numpy(along.observed[some]), 3600 * torch.tensor(along.lead_hours))

        return EnsembleTask(self.data.step, predicted - self.data.target, self.data.target, draw)

    def track_errors(self, model: Any, others: Sequence["SampleDataset"]) -> TrackErrors:
        """A table's own velocities may be smoothed with later fixes, so only its positions count."""
        data = reduce(joined, (other.data for other in others), self.data)
        data = replace(data, table=data.table.drop_duplicates(["id", "time"], ignore_index=True))
        legs = _legs(data)
        return TrackErrors(legs, predict_along(model, data)[legs.row])

    def fitting_errors(self, model: Any) -> tuple[TrackErrors, TrackErrors]:
        legs = _legs(self.data)
        forecast = predict_along(model, self.data)[legs.row]
        return TrackErrors(legs, forecast), TrackErrors(legs, forecast, observed=self.data.target[legs.row])

    def forecaster(self, max_tracks: int) -> Forecaster:
        return Horizon.of(self.data, self.skill.days[0], self.skill.segments).forecaster(max_tracks)

    def calibration(
        self, model: VelocityModel, unseen: VelocityModel, known: "SampleDataset"
    ) -> tuple[VelocityModel, Forecaster]:
        horizon = Horizon.of(self.data, self.skill.days[0], MAX_TRACKS)
        if len(horizon.rows) < MIN_CALIBRATION_TRACKS:
            warn(f"The validation part has only {len(horizon.rows)} tracks, so calibration takes training ones too.")
            horizon = Horizon.of(known.data, self.skill.days[0], MAX_TRACKS)
        return deepcopy(unseen), horizon.forecaster(MAX_TRACKS)

    def informed_calibration(self, known: "SampleDataset") -> Forecaster:
        """Their size follows the errors that they have seen, so all that is known serves, calm or stormy."""
        return Horizon.of(known.data, self.skill.days[0], MAX_TRACKS, overlap=True).forecaster(MAX_TRACKS)

    def tested(self, models: Mapping[str, Any], known: "SampleDataset", informant: Informant | None) -> Evaluation:
        test, days = self.data, self.skill.days
        made = self._tracks(models, self.skill.segments, informant)
        first, everyone = made[days[0]]
        truth = everyone[TRUTH]
        everyone = everyone | {
            "stationary": Predicted(np.broadcast_to(truth.positions[:, :1], truth.positions.shape), truth.status)
        }
        skills = {("test", each): _skills(tracks) for each, (_, tracks) in made.items()}
        scores = {name: one_step_errors(test, predict_along(model, test)) for name, model in models.items()}
        for (_, each), by_model in skills.items():
            for name, values in by_model.items():
                key = f"liu_skill_{each:g}d"
                scores[name] = scores.get(name, {}) | {
                    key: values.mean(),
                    f"{key}_median": np.median(values),
                    f"{key}_std": values.std(),
                }
                scores[name][f"count_{each:g}d"] = len(values)
        about = {
            "inputs": models["model"].predictors,
            "skill": "free-running" if test.sources else "along-track",
            "days": list(days),
            "step_s": test.step,
        }
        tracks = gather_tracks(everyone, first.time.to_numpy(), first.drifter.to_numpy(), test.step)
        return Evaluation(tracks, about, scores, partial(self._write, models, known, skills))

    def _tracks(
        self, models: Mapping[str, Any], max_count: int, informant: Informant | None = None
    ) -> dict[float, tuple[pd.DataFrame, dict[str, Predicted]]]:
        """For each horizon that has segments: their first samples, and the tracks of the truth and of each model."""
        made = {}
        for days in progress(self.skill.days, "Scoring tracks", len(self.skill.days)) if self.count else ():
            if len((horizon := Horizon.of(self.data, days, max_count)).rows):
                informed = horizon.informed(models["model"], informant) if informant else {}
                made[days] = self.data.table.iloc[horizon.rows[:, 0]], horizon.tracks(models) | informed
        return made

    def _write(self, models: Mapping[str, Any], known: "SampleDataset", skills: dict, folder: Path, title: str) -> None:
        parts = {name: part.data for name, part in {"training": known, "test": self}.items() if part.count}
        drawn = {name: models[name] for name in ("leeway", "model") if name in models}
        trained = known._tracks(drawn, min(self.skill.segments, TRAINING_SEGMENTS))
        skills = {("training", days): _skills(tracks) for days, (_, tracks) in trained.items()} | skills
        some = next(iter(parts.values()))
        weighed = {name: sensitivities(models[name], some) for name in ("linear", "model") if name in models}
        with atomic_write(folder / COEFFICIENTS) as draft:
            table = pd.concat(weighed, names=["fit", "input"]).reset_index()
            table.assign(input=table.input.map(as_text)).to_csv(draft, index=False)
        taylor = {
            part: {name: taylor_statistics(samples, predict_along(each, samples)) for name, each in models.items()}
            for part, samples in parts.items()
        }
        with atomic_write(folder / TAYLOR) as draft:
            own = pd.concat({part: each["model"] for part, each in taylor.items()}, names=["part"])
            own.reset_index("part").to_csv(draft, index=False)
        save(fusion_figures.tracks_by_part(parts, title), folder / "parts.png")
        save(fusion_figures.taylor_diagrams(taylor, title), folder / "taylor.png")
        save(fusion_figures.coefficient_bars(weighed, title), folder / "coefficients.png")
        save(fusion_figures.skill_violins(skills, list(drawn), title), folder / "skill.png")


def _legs(samples: Samples) -> pd.DataFrame:
    return legs_of(samples.table[["id", "time", "lon", "lat"]].assign(row=np.arange(samples.count)), samples.step)


def _skills(tracks: Mapping[str, Predicted]) -> dict[str, np.ndarray]:
    truth = tracks[TRUTH].positions
    others = (name for name in tracks if name != TRUTH)
    return {name: track_scores(truth, tracks[name].positions).liu_skill.to_numpy() for name in others}
