"""Training a network on the segments of a benchmark."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from driftnet.data.benchmark import Benchmark
from driftnet.data.split import Parts
from driftnet.data.windows import Windows
from driftnet.dynamics.sphere import velocities
from driftnet.models.convlstm import ConvLSTM
from driftnet.models.gridded import GriddedModel
from driftnet.training.checkpoint import NETWORKS
from driftnet.training.loss import TrackObjective
from driftnet.training.trainer import Training

NORMALISATION_WINDOWS = 32
# A short record must still make an epoch of several steps.
FEWEST_WINDOWS = 20


def new_network(train: Benchmark, inputs: Sequence[str], settings: Mapping[str, Any], seed: int) -> GriddedModel:
    """Its scales come from the training part alone: the tracks, and windows of every size in it."""
    torch.manual_seed(seed)
    sizes = {key: value for key, value in settings.items() if key != "name"}
    if settings["name"] == ConvLSTM.name:
        sizes["records"] = round(train.duration / train.interval)
    predictors = [train.predictor(quantity) for quantity in inputs]
    model = NETWORKS[settings["name"]](predictors, train.sources["ssc"].lattice.spacing, train.interval, **sizes)
    windows = Windows(model, train, FEWEST_WINDOWS)
    chosen = np.unique(np.linspace(0, len(windows) - 1, NORMALISATION_WINDOWS).astype(int))
    speed = velocities(torch.from_numpy(windows.tracks), train.interval).norm(dim=-1).mean()
    model.normalise((windows.__getitems__([index]).fields for index in chosen), max(float(speed), 1e-3))
    return model


def train_network(model: GriddedModel, parts: Parts[Benchmark], training: Training) -> None:
    fit = training.fit
    objective = TrackObjective(fit.step_s, fit.scheme, float(model.speed), published=isinstance(model, ConvLSTM))
    validation = Windows(model, parts.validation, training.processes)
    training.run(model, objective, Windows(model, parts.train, FEWEST_WINDOWS), validation)
