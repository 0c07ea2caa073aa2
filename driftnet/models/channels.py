"""The physical channels that an encoder sees."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from driftnet.dynamics.field import Field
from driftnet.dynamics.geostrophy import geostrophic, slope
from driftnet.models.base import quantity_of

Vectors = Float[Tensor, "batch time 2 lat lon"]


class Channels(nn.Module):
    """A vector for each predictor, scaled to unit size, and a mask of where it is known.

    SSH gives its geostrophic velocity and SST its gradient. Neither enters by its level, which differs between
    products and seasons and says nothing of the flow.
    """

    scales: Float[Tensor, " predictor"]

    def __init__(self, predictors: Sequence[str]) -> None:
        super().__init__()
        self.predictors = list(predictors)
        self.quantities = [quantity_of(predictor) for predictor in predictors]
        self.register_buffer("scales", torch.ones(len(predictors)))

    def vectors(self, fields: Mapping[str, Field]) -> list[Vectors]:
        derive = {"ssh": geostrophic, "sst": slope}
        return [
            (derive[quantity](fields[name]) if quantity in derive else fields[name]).values.to(self.scales.dtype)
            for name, quantity in zip(self.predictors, self.quantities, strict=True)
        ]

    def first_guess(self, vectors: Sequence[Vectors]) -> Vectors:
        """The current, else the geostrophic one, else rest. NaN where the model has nothing to go on."""
        for quantity in ("ssc", "ssh"):
            if quantity in self.quantities:
                return vectors[self.quantities.index(quantity)]
        return 0 * vectors[0]

    def forward(self, vectors: Sequence[Vectors]) -> tuple[Tensor, Tensor]:
        """Values (frame, 2 x predictor, lat, lon), zero where missing, and masks (frame, predictor, lat, lon)."""
        inputs = list(vectors)
        if "ssc" in self.quantities and "ssh" in self.quantities:
            # The disagreement of the two currents is what there is to learn from, and a gap in SSH leaves it zero.
            ssc, ssh = self.quantities.index("ssc"), self.quantities.index("ssh")
            inputs[ssh] = vectors[ssh] - vectors[ssc]
        values = torch.cat([vector / scale for vector, scale in zip(inputs, self.scales, strict=True)], dim=2)
        values = values.flatten(0, 1)
        return values.nan_to_num(), (~values[:, ::2].isnan()).to(values.dtype)

    def fit(self, samples: Iterable[Mapping[str, Field]]) -> None:
        """Set the scales from training fields."""
        self.scales.fill_(1)
        squares, count = torch.zeros_like(self.scales, dtype=torch.float64), torch.zeros_like(self.scales)
        for fields in samples:
            values, masks = self(self.vectors(fields))
            squares += values.double().square().sum((0, 2, 3)).view(-1, 2).mean(1)
            count += masks.sum((0, 2, 3))
        self.scales.copy_(torch.where(squares > 0, (squares / count).sqrt(), 1))
