"""What the experiment pipeline asks of any data: segments with fields, or samples along tracks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
import xarray as xr
from jaxtyping import Float
from torch import Tensor

from driftnet.data.benchmark import Benchmark
from driftnet.data.lattice import Box
from driftnet.data.samples import Samples
from driftnet.data.source import Source
from driftnet.data.split import Parts, Split
from driftnet.data.times import format_time
from driftnet.data.track_errors import TrackErrors
from driftnet.dynamics.sphere import mean_longitude, wrap
from driftnet.errors import InputError
from driftnet.evaluation.calibration import MAX_TRACKS
from driftnet.evaluation.forecasters import Forecaster
from driftnet.evaluation.informed import Informant
from driftnet.models.base import DataSpec, VelocityModel
from driftnet.models.error_model import ErrorModel
from driftnet.progress import warn

# Members of each track in a step of the error model's fit, and tracks where those are drawn one by one.
TRAINING_MEMBERS, TRAINING_TRACKS = 4, 256


class Ensembles(NamedTuple):
    members: Float[Tensor, "track member obs 2"]
    observed: Float[Tensor, "track obs 2"]
    lead_seconds: Float[Tensor, " obs"]


class EnsembleTask(NamedTuple):
    """What an error model is fitted to."""

    interval: float
    """Seconds between its renewals."""
    errors: np.ndarray
    """Of the model's velocity, in m/s."""
    speeds: np.ndarray
    """Observed."""
    draw: Callable[[ErrorModel, np.random.Generator, torch.Generator], Ensembles]
    """Differentiable in the error model."""


class Evaluation(NamedTuple):
    tracks: xr.Dataset
    """As `gather_tracks` gives them."""
    about: dict[str, Any]
    scores: dict[str, dict[str, float]]
    """Those of each simulator that do not follow from the tracks."""
    write: Callable[[Path, str], None]
    """Writes further files to a folder, with that title on figures."""


class Dataset(ABC):
    """All the data of an experiment, or one part of its split. A row is a segment or a sample."""

    row_name: ClassVar[str]
    ensemble_baseline: ClassVar[bool] = False
    """Whether ensembles are held against those of the best baseline."""
    uses_device: ClassVar[bool] = False
    """Whether its error models are fitted, and its ensembles run, on the trainer's device."""
    data: Benchmark | Samples

    @property
    def count(self) -> int:
        return self.data.count

    @property
    def sources(self) -> Mapping[str, Source]:
        return self.data.sources

    def split(self, split: Split) -> Parts[Self]:
        """Rows in a gap of any field are dropped after the cuts are set, so that other inputs share those cuts."""
        rows, usable = self._parts(split), self._usable()
        if not usable.all():
            warn(f"{np.sum(~usable):,} of {self.count:,} {self.row_name} fall in gaps of the fields, and are left out")
        train, validation, test = (self.subset(each[usable[each]]) for each in rows)
        return Parts(train.used_in_full([validation, test], split), validation, test)

    def provenance(self, model: VelocityModel) -> dict[str, Any]:
        """What a checkpoint keeps of the data that a model was fitted on."""
        (lon, lat), starts = self._places().T, self.data.starts
        depths = [source.depth_m or 0.0 for source in self.sources.values() if source.quantity == "ssc"]
        return {
            "data": self.data.label,
            "synthetic": self.data.synthetic,
            "units": {source.quantity: source.custom_units for source in self.sources.values() if source.custom_units},
            "depth_m": max(depths, default=0.0),
            "period": [format_time(starts.min()), format_time(starts.max())],
            "box": list(Box.around(wrap(lon, mean_longitude(lon)), lat)),
        }

    def segments(self) -> Benchmark:
        raise InputError(
            f"This model learns from whole tracks and fields, and {self.data.label} gives samples along tracks. "
            "Choose another model, or a b1 or b2 experiment."
        )

    def used_in_full(self, held_out: Sequence[Self], split: Split) -> Self:
        """This training part, with whatever else its tracks give that lies apart from the other parts."""
        return self

    def _usable(self) -> np.ndarray:
        return np.ones(self.count, bool)

    @abstractmethod
    def _parts(self, split: Split) -> Parts[np.ndarray]: ...

    @abstractmethod
    def _places(self) -> np.ndarray: ...

    @abstractmethod
    def subset(self, rows: np.ndarray) -> Self: ...

    @abstractmethod
    def known_with(self, validation: Self) -> Self:
        """What baselines and the error model are fitted on, if this is the training part."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """It changes whenever a track or a field does."""

    @abstractmethod
    def spec(self, inputs: Sequence[str]) -> DataSpec:
        """For a new model of those inputs."""

    @abstractmethod
    def samples(self, predictors: Sequence[str]) -> Samples: ...

    @abstractmethod
    def require_test(self, split: Split) -> None:
        """Refuse this as a test part if it gives no track to score."""

    @abstractmethod
    def baseline_data(self, predictors: Sequence[str]) -> tuple[Samples, list[str], Sequence[str]]:
        """For a model of those predictors: what its baselines are fitted on, their predictors, and their names."""

    @abstractmethod
    def ensemble_task(self, model: VelocityModel) -> EnsembleTask | None: ...

    @property
    def has_drifters(self) -> bool:
        """Whether the tracks are real drifters or stand in for them, so that their past may inform a forecast."""
        return True

    @abstractmethod
    def track_errors(self, model: VelocityModel, others: Sequence[Self]) -> TrackErrors:
        """From fix to fix along its tracks and those of other parts, as far as its own forecasts may need them."""

    @abstractmethod
    def fitting_errors(self, model: VelocityModel) -> tuple[TrackErrors, TrackErrors]:
        """Some of its errors, for the error model's fit: as a forecast would know them, and as they are scored."""

    @abstractmethod
    def forecaster(self, max_tracks: int) -> Forecaster:
        """Free-running on fields, or along-track on a table."""

    def for_calibration(self) -> Self:
        """As much of this validation part as calibration needs."""
        return self

    @abstractmethod
    def calibration(self, model: VelocityModel, unseen: VelocityModel, known: Self) -> tuple[VelocityModel, Forecaster]:
        """Which of the models is calibrated on this validation part, and how. `unseen` was fitted without it."""

    def informed_calibration(self, known: Self) -> Forecaster:
        """The tracks on which informed forecasts are calibrated, if this is the validation part."""
        return self.forecaster(MAX_TRACKS)

    @abstractmethod
    def tested(self, models: Mapping[str, VelocityModel], known: Self, informant: Informant | None) -> Evaluation:
        """The tracks of the `model` and the baselines on this test part, and those that an `informant` gives."""
