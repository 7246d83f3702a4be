"""An 8-bit matrix product for x86 processors that needs no calibration data.

Each token has its own scale, so no frame affects another in its batch. A transformer's few very
large channels would use up that scale; so inputs and weights are first turned by the same
orthogonal matrix, which leaves the product as it is and spreads each channel over its block.
"""

import math

import torch
from torch import Tensor

BLOCK = 32
MAX_WEIGHT = 63
"""Seven bits: without VNNI, two products of 255 and a weight must add up within 16 bits."""
MAX_INPUT = 127
ZERO = 128


def _rotation(size: int) -> Tensor:
    """Hadamard's matrix with random signs, without which a common offset becomes one peak."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = 2 * torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) - 1
    return matrix * signs / math.sqrt(size)


class Int8Product:
    def __init__(self, weight: Tensor, bias: Tensor, usual_rows: int) -> None:
        outputs, inputs = weight.shape
        self._rotation = _rotation(math.gcd(inputs, BLOCK))
        turned, steps = self._turned(weight, MAX_WEIGHT)
        levels = turned.div_(steps).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(levels, [usual_rows, inputs])
        self._weight = packed, steps.flatten(), torch.zeros(outputs, dtype=torch.long)
        self._bias = bias

    def _turned(self, rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
        """The turned rows, and for each the step at which it just fits into +-`levels`."""
        turned = (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)
        peaks = torch.maximum(turned.amax(1, keepdim=True), -turned.amin(1, keepdim=True))
        return turned, peaks.clamp(min=1e-12) / levels

    def __call__(self, x: Tensor) -> Tensor:
        """(tokens, inputs) to (tokens, outputs), both float32."""
        turned, steps = self._turned(x, MAX_INPUT)
        # The conversion cuts fractions off, so half a level is added to round.
        levels = turned.mul_(1 / steps).add_(ZERO + 0.5).to(torch.int16).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, ZERO, *self._weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, steps, out=product)
