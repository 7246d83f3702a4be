"""A 3x3 convolution in a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray (2016).

A tile of 6x6 inputs is spread over 36 planes, in each of which the convolution is one matrix
product; the 36 results gather into 4x4 outputs. It is exact but for rounding.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ovood_ros.compiled import compiled

MIN_CHANNELS = 128
"""With fewer channels, the two transforms cost as much as the products save."""
BIAS_PLANE = 7
"""The bias is added to this plane, which reaches every output of its tile with a weight of 1."""
_TAPS = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_2, _4, _5, _8 = np.array([2, 4, 5, 8], np.float32)


@compiled
def _spread_line(line: Any, start: int, step: int, out: Any, first: int, pitch: int) -> None:
    """Input transform: six rows of `line`, `step` apart, to six of `out`, `pitch` apart."""
    for i in range(line.shape[1]):
        a, b, c = line[start, i], line[start + step, i], line[start + 2 * step, i]
        d, e, f = line[start + 3 * step, i], line[start + 4 * step, i], line[start + 5 * step, i]
        out[first, i] = _4 * a - _5 * c + e
        out[first + pitch, i] = (e - _4 * c) + (d - _4 * b)
        out[first + 2 * pitch, i] = (e - _4 * c) - (d - _4 * b)
        out[first + 3 * pitch, i] = (e - c) + _2 * (d - b)
        out[first + 4 * pitch, i] = (e - c) - _2 * (d - b)
        out[first + 5 * pitch, i] = _4 * b - _5 * d + f


@compiled
def _gather_line(line: Any, start: int, step: int, out: Any, first: int, pitch: int) -> None:
    """Output transform: six rows of `line`, `step` apart, to four of `out`, `pitch` apart."""
    for i in range(line.shape[1]):
        a, b, c = line[start, i], line[start + step, i], line[start + 2 * step, i]
        d, e, f = line[start + 3 * step, i], line[start + 4 * step, i], line[start + 5 * step, i]
        out[first, i] = a + (b + c) + (d + e)
        out[first + pitch, i] = (b - c) + _2 * (d - e)
        out[first + 2 * pitch, i] = (b + c) + _4 * (d + e)
        out[first + 3 * pitch, i] = (b - c) + _8 * (d - e) + f


@compiled
def _spread(padded: Any, planes: Any) -> None:
    """(batch, height, width, channels) to (tiles, 36, channels)."""
    batch, height, width, channels = padded.shape
    pixels, rows = padded.reshape(-1, channels), planes.reshape(-1, channels)
    strip, first = np.empty((6 * width, channels), np.float32), 0
    for image in range(batch):
        for top in range(image * height, (image + 1) * height - 2, 4):
            for x in range(width):
                _spread_line(pixels, top * width + x, width, strip, x, width)
            for left in range(0, width - 2, 4):
                for y in range(6):
                    _spread_line(strip, y * width + left, 1, rows, first, 1)
                    first += 6


@compiled
def _gather(planes: Any, out: Any) -> None:
    """(36, tiles, channels) to (height, width, channels)."""
    height, width, channels = out.shape
    pixels, rows = out.reshape(-1, channels), planes.reshape(-1, channels)
    half, tiles, tile = np.empty((24, channels), np.float32), planes.shape[1], 0
    for top in range(0, height, 4):
        for left in range(0, width, 4):
            for x in range(6):
                _gather_line(rows, x * tiles + tile, 6 * tiles, half, x, 6)
            for y in range(4):
                _gather_line(half, 6 * y, 1, pixels, (top + y) * width + left, 1)
            tile += 1


def suits(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.padding, layer.padding_mode) == ((3, 3), (1, 1), "zeros")
        and (layer.stride, layer.dilation, layer.groups) == ((1, 1), (1, 1), 1)
        and min(layer.in_channels, layer.out_channels) >= MIN_CHANNELS
    )


class Winograd(nn.Module):
    """Takes the place of a convolution that it `suits`, in float32 on a CPU."""

    def __init__(self, conv: Any) -> None:
        super().__init__()
        taps = conv.weight.detach().permute(2, 3, 1, 0).reshape(9, -1)
        self._weight = (torch.kron(_TAPS, _TAPS) @ taps).view(36, conv.in_channels, -1)
        self._bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        """(batch, channels, height, width), in and out; the channels lie last."""
        batch, channels, height, width = x.shape
        rows, columns = -(-height // 4), -(-width // 4)
        margins = (0, 0, 1, 4 * columns - width + 1, 1, 4 * rows - height + 1)
        padded = pad(x.permute(0, 2, 3, 1), margins).contiguous()
        planes = torch.empty(batch * rows * columns, 36, channels)
        _spread(padded.numpy(), planes.numpy())
        products = torch.bmm(planes.transpose(0, 1), self._weight)
        products[BIAS_PLANE] += self._bias
        out = torch.empty(batch, 4 * rows, 4 * columns, len(self._bias))
        _gather(products.numpy(), out.flatten(0, 1).numpy())
        return out[:, :height, :width].contiguous().permute(0, 3, 1, 2)
