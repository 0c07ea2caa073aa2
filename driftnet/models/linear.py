"""Velocity as a weighted sum of fields: plain advection, geostrophy, leeway and their fitted forms."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from driftnet.dynamics.field import Field
from driftnet.dynamics.flow import Flow, Memory
from driftnet.dynamics.geostrophy import geostrophic
from driftnet.dynamics.sampler import Sample, Sampler, Time
from driftnet.dynamics.sphere import Pairs
from driftnet.models.base import VelocityModel, quantity_of


class Linear(VelocityModel):
    """Each predictor's vector times a 2 x 2 matrix, summed. SSH stands for its geostrophic velocity."""

    name = "linear"
    halo = 2
    weights: Float[Tensor, "predictor 2 2"]

    def __init__(self, predictors: Sequence[str], gains: Sequence[complex] | None = None) -> None:
        """A complex gain scales a vector by its modulus and turns it anticlockwise by its argument."""
        super().__init__(predictors)
        matrices = [[[g.real, -g.imag], [g.imag, g.real]] for g in gains or [1.0] * len(predictors)]
        self.register_buffer("weights", torch.tensor(matrices, dtype=torch.float64))

    def flow(self, fields: Mapping[str, Field]) -> Flow:
        terms = []
        for predictor, weight in zip(self.predictors, self.weights, strict=True):
            field = geostrophic(fields[predictor]) if quantity_of(predictor) == "ssh" else fields[predictor]
            if not torch.equal(weight, torch.eye(2).to(weight)):
                field = field.with_values(torch.einsum("dc,btcyx->btdyx", weight.to(field.values), field.values))
            terms.append(field)
        return Sum(terms)

    def settings(self) -> dict[str, Any]:
        return {"predictors": self.predictors}


class Sum(Flow):
    """Velocity fields added up, each sampled on its own grid and clock."""

    def __init__(self, terms: Sequence[Field]) -> None:
        self.terms = terms
        self.samplers = [Sampler(term) for term in terms]
        self.dtype = max((term.values.dtype for term in terms), key=lambda dtype: dtype.itemsize)

    def velocity(self, time: Time, position: Pairs, memory: Memory) -> Sample:
        total, known = self.samplers[0](time, position)
        for sampler in self.samplers[1:]:
            term, found = sampler(time, position)
            total = total + term
            if found is not None:
                known = found if known is None else known & found
        return Sample(total, known)

    def top_speed(self) -> float:
        return sum(float(torch.hypot(*term.values.detach().unbind(2)).nan_to_num().max()) for term in self.terms)
