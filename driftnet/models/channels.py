"""The physical channels that an encoder sees."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from driftnet.dynamics.field import Field
from driftnet.dynamics.geostrophy import geostrophic, slope
from driftnet.models.base import quantity_of

Vectors = Float[Tensor, "batch time 2 lat lon"]
BUILT_IN = ("ssc", "geo", "ekman", "stokes", "wind", "stress", "ssh", "sst")
# In standard deviations.
MAX_LEVEL = 5.0


class Channels(nn.Module):
    """A vector for each predictor, scaled to unit size, and a mask of where it is known.

    SSH gives its geostrophic velocity and SST its gradient. Neither enters by its level, which differs between
    products and seasons and says nothing of the flow. Any other scalar gives its gradient too. The level of a field
    that a user has added may matter, as the depth of the water does, so that follows the masks.
    """

    scales: Float[Tensor, " predictor"]

    def __init__(self, predictors: Sequence[str]) -> None:
        super().__init__()
        self.predictors = list(predictors)
        self.quantities = [quantity_of(predictor) for predictor in predictors]
        self.register_buffer("scales", torch.ones(len(predictors)))
        self.added = [name for name in predictors if quantity_of(name) not in BUILT_IN]
        self.level_mean: Tensor
        self.level_deviation: Tensor
        self.register_buffer("level_mean", torch.zeros(len(self.added)), persistent=bool(self.added))
        self.register_buffer("level_deviation", torch.ones(len(self.added)), persistent=bool(self.added))

    @property
    def count(self) -> int:
        return 3 * len(self.predictors) + len(self.added)

    def vectors(self, fields: Mapping[str, Field]) -> list[Vectors]:
        """One for each predictor, and then the level of each added one: a scalar's value, or a vector's size."""
        maps = []
        for name, quantity in zip(self.predictors, self.quantities, strict=True):
            field = fields[name]
            if field.values.shape[2] == 1:
                field = geostrophic(field) if quantity == "ssh" else slope(field)
            maps.append(field.values)
        for values in (fields[name].values for name in self.added):
            maps.append(values if values.shape[2] == 1 else values.norm(dim=2, keepdim=True))
        return [each.to(self.scales.dtype) for each in maps]

    def first_guess(self, vectors: Sequence[Vectors]) -> Vectors:
        """The current, else the geostrophic one, else rest. NaN where the model has nothing to go on."""
        for quantity in ("ssc", "ssh"):
            if quantity in self.quantities:
                return vectors[self.quantities.index(quantity)]
        return 0 * vectors[0]

    def forward(self, vectors: Sequence[Vectors]) -> tuple[Tensor, Tensor]:
        """Values (frame, 2 x predictor, lat, lon), zero where missing; and masks with the levels after them."""
        inputs = list(vectors[: len(self.predictors)])
        levels = vectors[len(self.predictors) :]
        if "ssc" in self.quantities and "ssh" in self.quantities:
            # The disagreement of the two currents is what there is to learn from, and a gap in SSH leaves it zero.
            ssc = self.quantities.index("ssc")
            ssh = self.quantities.index("ssh")
            inputs[ssh] = vectors[ssh] - vectors[ssc]
        values = torch.cat(inputs, dim=2).flatten(0, 1).div_(self.scales.repeat_interleave(2)[:, None, None])
        scalars = [(~values[:, ::2].isnan()).to(values.dtype)]
        for level, mean, deviation in zip(levels, self.level_mean, self.level_deviation, strict=True):
            scalars.append(((level - mean) / deviation).flatten(0, 1).nan_to_num().clamp(-MAX_LEVEL, MAX_LEVEL))
        return values.nan_to_num_(), torch.cat(scalars, dim=1) if levels else scalars[0]

    def fit(self, samples: Iterable[Mapping[str, Field]]) -> None:
        """Set the scales from training fields."""
        self.scales.fill_(1)
        squares = torch.zeros_like(self.scales, dtype=torch.float64)
        count = torch.zeros_like(self.scales)
        moments = torch.zeros(len(self.added), 3, dtype=torch.float64)
        for vectors in map(self.vectors, samples):
            values, masks = self(vectors)
            for sums, level in zip(moments, vectors[len(self.predictors) :], strict=True):
                sums += torch.stack([level[level.isfinite()].double().pow(power).sum() for power in range(3)])
            squares += values.double().square().sum((0, 2, 3)).view(-1, 2).mean(1)
            count += masks[:, : len(self.predictors)].sum((0, 2, 3))
        self.scales.copy_(torch.where(squares > 0, (squares / count).sqrt(), 1))
        mean, square = (moments[:, 1:] / moments[:, :1].clamp(min=1)).T
        self.level_mean.copy_(mean)
        self.level_deviation.copy_(torch.where(square > mean**2 * (1 + 1e-9), (square - mean**2).sqrt(), 1))
