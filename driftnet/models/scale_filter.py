"""A linear filter of vector fields, with weights for each of several scales."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import pad

from driftnet.dynamics.field import Field
from driftnet.models.smoothing import Maps, aspect, at_times, enlarged, gaussian_means, nodes_in, reach

# Of a scale's standard deviation. A smaller one adds nothing to the nodes' own values, and a larger needs a wide halo.
MIN_NODES, MAX_NODES = 0.7, 24.0
# Within this latitude, the turn that the Earth's rotation causes fades out.
EQUATOR_DEGREES = 2.0


def scales_for(scales_km: Sequence[float], spacing: Sequence[float]) -> list[float]:
    """Those that a grid resolves. On a very fine one, all are halved until the largest fits."""
    halvings = max(math.ceil(math.log2(nodes_in(max(scales_km), spacing) / MAX_NODES)), 0)
    scaled = [km / 2**halvings for km in scales_km]
    return [km for km in scaled if nodes_in(km, spacing) >= MIN_NODES or km == max(scaled)]


class ScaleFilter(nn.Module):
    """Adds up terms of each input, each with a gain and a gain turned to the left.

    The terms are an input's own values and its Gaussian mean at each scale. With `divergence`, the divergent less the
    rotational part of each mean follows, and last comes the broadest mean at each lag. A term is zero where its input
    is missing. The turn of an input that `mirrors` changes sides with the hemisphere.
    """

    weights: Float[Tensor, "term input 2"]
    mirrors: Tensor

    def __init__(
        self,
        mirrors: Sequence[bool],
        spacing: Sequence[float],
        scales_km: Sequence[float],
        divergence: bool,
        lags_s: Sequence[float],
    ) -> None:
        super().__init__()
        self.scales_km = scales_for(scales_km, spacing)
        self.divergence, self.lags_s = divergence, list(lags_s)
        self.reach = reach(self.scales_km[-1], spacing)
        terms = 1 + (2 if divergence else 1) * len(self.scales_km) + len(lags_s)
        self.register_buffer("weights", torch.zeros(terms, len(mirrors), 2))
        self.register_buffer("mirrors", torch.tensor(mirrors), persistent=False)

    def forward(self, inputs: Field) -> Maps:
        """The inputs' channels are the east and north parts of one vector after another."""
        known = _known(inputs)
        by_stride: dict[int, Maps] = {}
        terms = self._terms(inputs, known)
        for (term, stride), (gain, turn) in zip(terms, self.weights.mT[..., None, None], strict=True):
            east, north = term[:, :, 0::2], term[:, :, 1::2]
            turn = turn * self.sides(inputs.grid.latitudes[..., ::stride, :].to(term.dtype))
            if stride not in by_stride:
                by_stride[stride] = torch.zeros_like(term)
            by_stride[stride][:, :, 0::2].addcmul_(east, gain).addcmul_(north, -turn)
            by_stride[stride][:, :, 1::2].addcmul_(north, gain).addcmul_(east, turn)
        total = reduce(Tensor.add_, (enlarged(maps, stride, inputs.grid) for stride, maps in by_stride.items()))
        return reduce(torch.add, (total.unflatten(2, (-1, 2)) * known[:, :, :, None]).unbind(2))

    def terms(self, inputs: Field) -> Iterator[Maps]:
        """Each laid out as the inputs are."""
        known = _known(inputs)
        for term, stride in self._terms(inputs, known):
            yield known.repeat_interleave(2, dim=2) * enlarged(term, stride, inputs.grid)

    def sides(self, lat: Tensor) -> Tensor:
        """The sign of each input's turn, with the inputs on the third axis from the end."""
        return torch.where(self.mirrors[:, None, None], torch.tanh(lat / EQUATOR_DEGREES), 1)

    def _terms(self, inputs: Field, known: Maps) -> Iterator[tuple[Maps, int]]:
        """Each on blocks of the stride that comes with it. The means at each scale come first."""
        values = inputs.values.nan_to_num()
        means = [(values, 1), *gaussian_means(values, known, inputs.grid, self.scales_km)]
        yield from means
        for mean, stride in means[1:] if self.divergence else ():
            yield _divergent_less_rotational(mean, aspect(inputs.grid, stride)), stride
        broadest, stride = means[-1]
        for lag in self.lags_s:
            present = known.amax(dim=(3, 4), keepdim=True).repeat_interleave(2, dim=2)
            then = [time + lag for time in inputs.times]
            absent = 1 - at_times(present, inputs.times, then)
            yield at_times(broadest, inputs.times, then) + absent * broadest, stride


def _known(inputs: Field) -> Maps:
    """Arithmetic on NaN is several times as quick as `isfinite`."""
    return inputs.values.detach()[:, :, ::2].mul(0).add_(1).nan_to_num_(0)


def _divergent_less_rotational(vectors: Maps, widths: Tensor) -> Maps:
    """Grad div + curl curl, per block squared. A product's errors are mostly rotational, and wind drift is not."""
    rim = pad(vectors.flatten(0, 1), (1, 1, 1, 1), mode="replicate").unflatten(0, vectors.shape[:2])
    widths = widths.to(vectors.dtype)
    along = widths**-2
    sums = torch.add(rim[..., 1:-1, 2:], rim[..., 1:-1, :-2]).mul_(along).addcmul_(vectors, 2 - 2 * along)
    sums.sub_(rim[..., 2:, 1:-1]).sub_(rim[..., :-2, 1:-1])
    eastward = rim[..., 2:] - rim[..., :-2]
    across = eastward[..., 2:, :] - eastward[..., :-2, :]
    sums[:, :, 0::2].addcmul_(across[:, :, 1::2], 0.5 / widths)
    sums[:, :, 1::2].neg_().addcmul_(across[:, :, 0::2], 0.5 / widths)
    return sums
