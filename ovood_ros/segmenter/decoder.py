"""The trained part of the segmenter: from backbone features and pixels to three maps."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle

from ovood_ros.segmenter.backbone import FEATURES

FINE_PX, COARSE_PX = 2, 7
"""The side of a cell of the anomaly map, and of the other maps, in pixels of the view."""
CONTEXT, MIDDLE, FINE = 144, 64, 16
"""Channels at one cell for each patch, for each `COARSE_PX` and for each `FINE_PX`."""


class Logits(NamedTuple):
    """Each (views, 1, rows, columns)."""

    anomaly: Tensor
    """An object that does not belong in a street."""
    road: Tensor
    """The road, also where a hazard or something on the lens covers it."""
    hidden: Tensor
    """An obstacle here would not show, because of mud, a wiper, glare, fog or the exposure."""


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    padding = gap * (size - stride) // 2
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(
            _conv(FEATURES, 2 * CONTEXT, 1), _conv(2 * CONTEXT, CONTEXT, 1)
        )
        self.context = nn.ModuleList(_conv(CONTEXT, CONTEXT, gap=gap) for gap in (1, 2, 4, 1))
        self.scene = nn.Conv2d(CONTEXT, CONTEXT, 1)
        self.road_and_hidden = nn.Conv2d(CONTEXT, 2 * 4, 1)
        self.up = nn.Conv2d(CONTEXT, 4 * MIDDLE, 1)
        self.fine_pixels = nn.Sequential(_conv(3, FINE, 4, FINE_PX), _conv(FINE, FINE))
        self.middle_pixels = _conv(3, MIDDLE, 9, COARSE_PX)
        self.middle = nn.Sequential(_conv(MIDDLE, MIDDLE), _conv(MIDDLE, MIDDLE))
        self.middle_logit = nn.Conv2d(MIDDLE, 1, 1)
        self.to_fine = nn.Conv2d(MIDDLE, FINE, 1)
        self.fine = nn.Sequential(nn.ReLU(), _conv(FINE, FINE), nn.Conv2d(FINE, 1, 1))

    def forward(self, features: Tensor, pixels: Tensor) -> Logits:
        """`features` and the normalised `pixels` of the same views, as the backbone has them."""
        x = self.project(features)
        x = x + self.scene(x.mean((2, 3), keepdim=True))
        for block in self.context:
            x = x + block(x)
        road, hidden = pixel_shuffle(self.road_and_hidden(x), 2).float().split(1, dim=1)

        # The features say what is an object. The pixels say where its edges are.
        x = self.middle(pixel_shuffle(self.up(x), 2) + self.middle_pixels(pixels))
        edges = self.fine_pixels(pixels)
        coarse, carried = (
            interpolate(own, edges.shape[2:], mode="bilinear")
            for own in (self.middle_logit(x).float(), self.to_fine(x))
        )
        return Logits(torch.add(coarse, self.fine(carried + edges)), road, hidden)
