"""Checkpoints: plain values and tensors, from which a model rebuilds itself."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from driftnet import __version__
from driftnet.errors import InputError
from driftnet.io.atomic import written_whole
from driftnet.models.base import VelocityModel
from driftnet.models.convlstm import ConvLSTM
from driftnet.models.driftnet import DriftNet
from driftnet.models.error_model import ErrorModel
from driftnet.models.gridded import GriddedModel
from driftnet.models.mlp import MLP
from driftnet.models.regression import Regression
from driftnet.models.weighted_sum import WeightedSum

CHECKPOINT_FORMAT = 2
NETWORKS: dict[str, type[GriddedModel]] = {network.name: network for network in (DriftNet, ConvLSTM)}
# A checkpoint can name only these, so opening one never runs another's code.
MODELS: dict[str, type[VelocityModel]] = {**NETWORKS, **{model.name: model for model in (WeightedSum, Regression, MLP)}}


def save_model(model: VelocityModel, path: Path) -> None:
    content = {
        "driftnet_format": CHECKPOINT_FORMAT,
        "driftnet_version": __version__,
        "model": model.name,
        "settings": model.settings(),
        "spread": model.spread and model.spread.settings(),
        "weights": {name: tensor.cpu() for name, tensor in model.state_dict().items()},
        "provenance": model.provenance,
    }
    with written_whole(path) as draft:
        torch.save(content, draft)


def load_model(checkpoint_path: str | os.PathLike[str]) -> VelocityModel:
    """The model in a run's `model.ckpt`, on the CPU and ready for `simulate`. The run's folder will do too."""
    path = Path(checkpoint_path).expanduser()
    path = path / "model.ckpt" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the model.ckpt that a finished training run leaves.")
    problem = f"{path} is damaged, or is no driftnet checkpoint. Give the model.ckpt of a finished training run."
    try:
        content: Any = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # What a foreign file raises depends on its bytes.
        raise InputError(problem) from error
    if not isinstance(content, Mapping) or "driftnet_format" not in content:
        raise InputError(problem)
    if content["driftnet_format"] not in (1, CHECKPOINT_FORMAT) or content["model"] not in MODELS:
        raise InputError(f"{path} was written by driftnet {content.get('driftnet_version')}. Upgrade to open it.")
    model = MODELS[content["model"]](**content["settings"])
    model.spread = content["spread"] and ErrorModel(**content["spread"])
    model.load_state_dict(_from_format_1(content) if content["driftnet_format"] == 1 else content["weights"])
    model.provenance = content["provenance"]
    return model.eval()


def _from_format_1(content: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """The weights. Format 1's error model is a slow part that does not grow with speed, with one gain."""
    weights = dict(content["weights"])
    if content["spread"]:
        for name, values in ErrorModel(1.0).named_parameters(prefix="spread"):
            if name in weights:
                values.data[0] = weights[name]
            weights[name] = values.data
        weights["spread.gain"] = weights.pop("spread.scale").view(1)
    return weights
