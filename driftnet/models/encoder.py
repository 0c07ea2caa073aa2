"""A small fully convolutional network from one frame of channels to a velocity correction and latent maps."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate, pad, pixel_shuffle, silu

STRIDE = 8
# No output depends on a node further away than this.
HALO = 32

Maps = Float[Tensor, "frame channel lat lon"]


class Encoder(nn.Module):
    """Three paths add up: linear at full resolution, linear on broad averages, and a two-level U-Net.

    Products err most at eddy scale and least at the scale of weather, and the linear paths learn such a
    scale-by-scale blend in a few hundred steps. All outputs to velocity start at zero.
    """

    def __init__(self, predictors: int, width: int, latents: int) -> None:
        super().__init__()
        values = 2 * predictors
        self.local = nn.Conv2d(values, 2, 3, padding=1, bias=False)
        self.broad = nn.Conv2d(values, 2, 1)
        self.down = nn.Conv2d(3 * predictors, width, 4, stride=2, padding=1)
        self.fine = nn.Conv2d(width, width, 3, padding=1)
        self.deeper = nn.Conv2d(width, 2 * width, 2, stride=2)
        self.context = nn.Conv2d(values, 2 * width, 1)
        self.coarse = nn.ModuleList(nn.Conv2d(2 * width, 2 * width, 3, padding=d, dilation=d) for d in (1, 2))
        self.up = nn.Conv2d(2 * width, width, 1)
        self.merge = nn.Conv2d(width, width, 3, padding=1)
        self.correction = nn.Conv2d(width, 2 * 4, 1)
        self.latent = nn.Conv2d(width, latents, 1)
        for layer in (self.local, self.broad, self.correction):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(self, values: Maps, masks: Maps) -> tuple[Maps, Maps]:
        """The correction at full resolution, and latent maps at half of it, on blocks of 2 x 2 nodes."""
        height, width = values.shape[-2:]
        inputs = pad(torch.cat([values, masks], dim=1), (0, -width % STRIDE, 0, -height % STRIDE))
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        averages = _broad_averages(inputs, values.shape[1])

        fine = silu(self.down(inputs))
        fine = fine + silu(self.fine(fine))
        coarse = silu(self.deeper(fine) + _enlarge(self.context(averages), 2))
        for layer in self.coarse:
            coarse = coarse + silu(layer(coarse))
        fine = silu(self.merge(fine + _enlarge(self.up(coarse), 2)))

        smooth = _enlarge(self.broad(averages).contiguous(), STRIDE) + pixel_shuffle(self.correction(fine), 2)
        return self.local(values) + smooth[..., :height, :width], self.latent(fine)


def _enlarge(maps: Maps, factor: int) -> Maps:
    return interpolate(maps, scale_factor=factor, mode="bilinear")


def _broad_averages(inputs: Maps, values: int) -> Maps:
    """Averages of the value channels over known nodes, about 9 nodes in standard deviation, every 8 nodes."""
    blocks = avg_pool2d(inputs, STRIDE)
    taps = blocks.new_tensor([1, 4, 6, 4, 1]) / 16
    kernel = torch.outer(taps, taps).expand(blocks.shape[1], 1, 5, 5)
    blocks = conv2d(blocks, kernel, padding=2, groups=blocks.shape[1])
    return blocks[:, :values] / blocks[:, values:].repeat_interleave(2, dim=1).clamp(min=0.05)
