"""Observed tracks with a way to forecast them, on which a spread is calibrated or scored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from jaxtyping import Float
from torch import Tensor

from driftnet.data.benchmark import Benchmark
from driftnet.data.samples import Samples
from driftnet.data.source import Source
from driftnet.data.track_errors import Starts
from driftnet.dynamics.noise import Draws
from driftnet.dynamics.sphere import travelled
from driftnet.dynamics.state import Moment, State
from driftnet.evaluation.along_track import predict_along, summed_tracks
from driftnet.evaluation.baselines import run_from
from driftnet.evaluation.ensembles import ensemble_scores, scored_leads
from driftnet.evaluation.informed import Informant
from driftnet.forecast.particles import RunConfig
from driftnet.models.base import VelocityModel
from driftnet.models.error_model import ErrorModel, built_in_error_model, with_error
from driftnet.models.perturbation import ROW, Expectation, Perturbation
from driftnet.models.points import PointModel

# Ensembles are scored in their hundred thousands, and a random velocity dwarfs the error of so long a step.
ENSEMBLE_STEP_S = 3 * 3600.0


def thinned(count: int, max_count: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, max_count)).astype(int))


def in_periods(times: np.ndarray, max_count: int, periods: int) -> np.ndarray:
    """The rows of so many `times`, in periods that are spread over them all. Those of a period share fields."""
    parts = np.array_split(np.argsort(times, kind="stable"), periods)
    return np.sort(np.concatenate([part[: math.ceil(max_count / periods)] for part in parts]))


class Forecaster(ABC):
    observed: Float[np.ndarray, "track obs 2"]
    lead_hours: np.ndarray
    starts: Starts
    expected: Expectation | None = None
    """What observations say of each track's error."""

    @abstractmethod
    def members(self, model: VelocityModel, count: int) -> Float[np.ndarray, "track member obs 2"]:
        """At the records of `observed`. One is the expected track; more take the model's spread."""

    def scores(self, model: VelocityModel, count: int) -> pd.DataFrame:
        """As `ensemble_scores` gives them, by the id and start of each track."""
        scores = ensemble_scores(self.members(model, count), self.observed, self.lead_hours)
        names = [np.tile(each, len(self.lead_hours)) for each in (self.starts.id, self.starts.time)]
        return scores.set_index(names).rename_axis(["id", "start"])

    def informed(self, model: VelocityModel, informant: Informant) -> Self:
        informed = copy(self)
        informed.expected = informant.expected(self.errors_of(model), self.starts)
        return informed

    def errors_of(self, model: VelocityModel) -> ErrorModel:
        return model.spread or built_in_error_model()

    def _perturbations(self, model: VelocityModel, count: int) -> tuple[Perturbation, ...]:
        random = count > 1 and model.spread is not None
        return (Perturbation(self.errors_of(model), self.expected, random),) if random or self.expected else ()


@dataclass
class FreeRunning(Forecaster):
    sources: Sequence[Source]
    tracks: np.ndarray
    times: np.ndarray
    ids: np.ndarray
    interval: float

    def __post_init__(self) -> None:
        self.records = scored_leads(self.tracks.shape[1])
        self.observed, self.lead_hours = self.tracks[:, self.records], self.records * self.interval / 3600
        self.starts = Starts(self.tracks[:, 0, 0], self.tracks[:, 0, 1], self.times, self.ids)

    @classmethod
    def of(cls, part: Benchmark, max_count: int) -> "FreeRunning":
        part = part.subset(np.argsort(part.starts, kind="stable")[thinned(part.count, max_count)])
        return cls(list(part.sources.values()), part.positions(), part.starts, part.ids, part.interval)

    def members(self, model: VelocityModel, count: int) -> np.ndarray:
        run = RunConfig((self.tracks.shape[1] - 1) * self.interval, self.interval, ENSEMBLE_STEP_S, "midpoint")
        run = replace(run, error_models=self._perturbations(model, count))
        rows = np.arange(len(self.tracks)).repeat(count)
        positions = run_from(model, self.sources, self.tracks[rows, 0], self.times[rows], run, rows).positions
        return positions[:, self.records].reshape(len(self.tracks), count, -1, 2)


@dataclass
class AlongTrack(Forecaster):
    """Windows of samples, as (window, step) rows, with the predictors of the observed positions."""

    samples: Samples
    rows: np.ndarray
    leads: Sequence[int] = ()
    """In steps. By default they suit the windows' length."""

    def __post_init__(self) -> None:
        self.records = np.array(self.leads) if self.leads else scored_leads(self.rows.shape[1] + 1)
        self.lead_hours = self.records * self.samples.step / 3600
        self.observed = summed_tracks(self.samples, self.samples.target[self.rows], self.rows)[:, self.records]
        self.starts = starts_at(self.samples, self.rows[:, 0])

    def errors_of(self, model: VelocityModel) -> ErrorModel:
        return super().errors_of(model).renewed_every(self.samples.step)

    def members(self, model: VelocityModel, count: int) -> np.ndarray:
        assert isinstance(model, PointModel)
        perturbation = next(iter(self._perturbations(model, count)), None)
        generator = torch.Generator().manual_seed(0)
        with torch.no_grad():
            velocity = torch.from_numpy(predict_along(model, self.samples)[self.rows])
            return self.perturbed(velocity, np.arange(len(self.rows)), perturbation, count, generator).numpy()

    def perturbed(
        self,
        velocity: Float[Tensor, "track step 2"],
        tracks: np.ndarray,
        perturbation: Perturbation | None,
        count: int,
        generator: torch.Generator,
    ) -> Float[Tensor, "track member obs 2"]:
        """Differentiable in the error model."""
        start = torch.from_numpy(self.samples.positions[self.rows[tracks, 0]])
        if perturbation is None:
            velocity = velocity[:, None]
        else:
            state: State = {ROW: torch.from_numpy(tracks)[:, None, None].expand(-1, 1, count)}
            draws = Draws.from_generator(generator, len(tracks), count, velocity.device)
            steps = []
            for step, forecast in enumerate(velocity[..., None].expand(-1, -1, -1, count).unbind(1)):
                age = torch.tensor(step * self.samples.step)
                now = Moment(0.0, start[..., None].expand(-1, -1, count), age, step, draws.at(step))
                state = {**state, **perturbation.draw(now, state, forecast)}
                steps.append(with_error(forecast, state).mT)
            velocity = torch.stack(steps, dim=2)
        return travelled(start[:, None, None], velocity, self.samples.step)[:, :, self.records]


def starts_at(samples: Samples, rows: np.ndarray) -> Starts:
    lon, lat = samples.positions[rows].T
    return Starts(lon, lat, samples.starts[rows], samples.table.id.to_numpy(object)[rows])
