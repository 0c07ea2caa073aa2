"""Fitting a fusion model on samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from driftnet.data.samples import Samples
from driftnet.data.split import Parts
from driftnet.dynamics.sphere import mean_longitude
from driftnet.errors import InputError
from driftnet.evaluation.along_track import by_type
from driftnet.evaluation.simple_models import simple_models
from driftnet.models.mlp import MLP
from driftnet.models.points import PointModel
from driftnet.models.regression import FORMS, MOST_PREDICTORS, Regression
from driftnet.training.error_map import fit_with_map

if TYPE_CHECKING:
    from driftnet.training.trainer import Training

NAMES = ("leeway", "leeway_fitted", *FORMS, "mlp")
FEWEST_SAMPLES = 48


@dataclass(frozen=True)
class Fusion:
    name: str
    ridge: float = 0.0
    by_type: bool = False
    position: bool = False
    width: int = 90
    depth: int = 4

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"model={self.name} does not fuse point samples. Choose from {', '.join(NAMES)}.")
        if self.ridge < 0:
            raise InputError(f"model.ridge={self.ridge} must be 0 or more.")

    def types(self, samples: Samples) -> list[str]:
        names = sorted(set(samples.types) - {""}) if self.by_type else []
        if self.by_type and not names:
            raise InputError(f"model.by_type needs a column named type, which {samples.label} lacks.")
        return names


def require_samples(parts: Parts[Samples]) -> None:
    if parts.train.count < FEWEST_SAMPLES or not parts.validation.count:
        raise InputError(
            f"The split leaves {parts.train.count} samples for training and {parts.validation.count} for validation; "
            f"a fit needs {FEWEST_SAMPLES} and 1. Change the split (split.test_from=DATE), or give more data."
        )


def fit_closed_form(how: Fusion, samples: Samples, predictors: Sequence[str]) -> PointModel:
    if len(predictors) > MOST_PREDICTORS:
        raise InputError(
            f"{len(predictors)} predictors are over the limit of {MOST_PREDICTORS}. Set inputs.predictors."
        )
    if how.name not in FORMS:
        if model := simple_models(samples, predictors).get(how.name):
            return model
        raise InputError(f"model={how.name} needs a current and a wind; {samples.label} has {', '.join(predictors)}.")
    regression = Regression(predictors, how.name, how.ridge, how.types(samples))
    if how.position:
        fit_with_map(regression, samples)
        return regression
    return regression.fit(samples.inputs(predictors), samples.target, samples.types)


def train_mlp(how: Fusion, parts: Parts[Samples], predictors: Sequence[str], training: "Training") -> MLP:
    torch.manual_seed(training.seed)
    meridian = mean_longitude(parts.train.positions[:, 0]) if how.position else None
    model = MLP(predictors, how.width, how.depth, how.types(parts.train), meridian)
    train, validation = Rows(model, parts.train), Rows(model, parts.validation)
    model.normalise(train.features, train.target)
    training.run(model, squared_error, train, validation)
    return model


def squared_error(model: MLP, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
    """Of each sample's velocity, in units of the targets' variance."""
    features, target = batch
    return {"loss": ((model(features) - target) / model.deviation[-2:]).square().mean(dim=1)}


class Rows(Dataset):
    def __init__(self, model: MLP, samples: Samples) -> None:
        rows, inputs, position, types = zip(*by_type(model, samples), strict=True)
        self.features = torch.cat([model.columns(*each) for each in zip(inputs, position, types, strict=True)])
        self.target = torch.from_numpy(samples.target[np.concatenate(rows)]).float()

    def __len__(self) -> int:
        return len(self.target)

    def __getitems__(self, indices: list[int]) -> tuple[Tensor, Tensor]:
        return self.features[indices], self.target[indices]
