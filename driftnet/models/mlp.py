"""The data-fusion paper's network: one multilayer perceptron for each component of drift."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad
from torch.nn.utils import fuse_linear_bn_eval

from driftnet.dynamics.field import AnyField
from driftnet.dynamics.flow import Flow
from driftnet.dynamics.sphere import Pairs, wrap
from driftnet.models.base import DataSpec
from driftnet.models.points import Features, Inputs, Known, PointFlow, PointModel

# On one thread, torch gives a 1 x 1 convolution to its quick library only if it has so many images.
IMAGES = 16


class MLP(PointModel):
    """With a `meridian`, position is a predictor, its longitude counted from there."""

    name = "mlp"
    mean: Tensor
    deviation: Tensor
    """Of the features, then of the two targets, over the training samples."""

    def __init__(
        self,
        predictors: Sequence[str],
        width: int = 90,
        depth: int = 4,
        types: Sequence[str] = (),
        meridian: float | None = None,
    ) -> None:
        super().__init__(predictors)
        self.types, self.meridian = tuple(types), meridian
        features = 2 * len(predictors) + len(types) + (0 if meridian is None else 2)
        self.components = nn.ModuleList(_perceptron(features, width, depth) for _ in range(2))
        self.register_buffer("mean", torch.zeros(features + 2))
        self.register_buffer("deviation", torch.ones(features + 2))

    @classmethod
    def for_data(cls, data: DataSpec, by_type: bool = False, position: bool = False, **settings: Any) -> "MLP":
        types = data.drifter_types() if by_type else ()
        return cls(data.predictors, types=types, meridian=data.meridian if position else None, **settings)

    @property
    def error_scale(self) -> Tensor:
        return self.deviation[-2:]

    def columns(self, inputs: Inputs, position: Pairs, drifter_type: str | None) -> Features:
        parts = [inputs]
        if self.meridian is not None:
            parts.append(torch.stack([wrap(position[:, 0] - self.meridian), position[:, 1]], dim=1))
        if self.types:
            # An unknown type is the training drifters' mixture.
            kind = self.mean[-2 - len(self.types) : -2]
            if drifter_type in self.types:
                kind = torch.eye(len(self.types)).to(kind)[self.types.index(drifter_type)]
            parts.append(kind[:, None].expand(len(inputs), -1, inputs.shape[2]))
        return torch.cat([column.to(self.mean.dtype) for column in parts], dim=1).mT.flatten(0, 1)

    def normalise(self, features: Features, target: Float[Tensor, "sample 2"]) -> None:
        deviation, mean = torch.std_mean(torch.cat([features, target], dim=1), dim=0)
        self.mean.copy_(mean)
        self.deviation.copy_(torch.where(deviation > 0, deviation, 1))

    def forward(self, features: Features) -> Float[Tensor, "sample 2"]:
        scaled = (features - self.mean[:-2]) / self.deviation[:-2]
        return (
            torch.cat([component(scaled) for component in self.components], dim=1) * self.deviation[-2:]
            + self.mean[-2:]
        )

    def velocity(self, inputs: Inputs, position: Pairs, drifter_type: str | None, known: Known | None = None) -> Pairs:
        return self(self.columns(inputs, position, drifter_type)).unflatten(0, (len(inputs), -1)).mT.to(inputs.dtype)

    def flow(self, fields: Mapping[str, AnyField]) -> Flow:
        if self.training or torch.is_grad_enabled():
            return super().flow(fields)
        frozen = deepcopy(self)
        frozen.components = nn.ModuleList(map(FrozenPerceptron, self.components))
        return PointFlow(frozen, fields)

    def top_speed(self, speeds: Float[Tensor, " predictor"]) -> float:
        deviation = self.deviation.cpu()
        extreme = (speeds / deviation[: 2 * len(speeds) : 2]).max()
        return float(extreme.clamp(min=5) * deviation[-2:].max() + self.mean[-2:].cpu().norm())


class FrozenPerceptron(nn.Module):
    """A trained one for forecasts. As convolutions with the batch norms folded in, it is three times as quick."""

    def __init__(self, layers: Any) -> None:
        super().__init__()
        self.hidden: Any = nn.ModuleList(map(fuse_linear_bn_eval, layers[:-1:3], layers[1::3]))
        self.last = layers[-1]

    def forward(self, features: Features) -> Float[Tensor, "sample 1"]:
        maps = pad(features, (0, 0, 0, -len(features) % IMAGES)).contiguous()
        maps = maps.view(IMAGES, -1, 1, maps.shape[1]).movedim(3, 1)
        for layer in self.hidden:
            maps = conv2d(maps, layer.weight[..., None, None], layer.bias).relu_()
        return self.last(maps.movedim(1, 3).flatten(0, 2))[: len(features)]


def _perceptron(features: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs in [features] + [width] * (depth - 1):
        layers += [nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, 1))
