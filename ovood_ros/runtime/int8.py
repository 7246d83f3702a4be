"""An 8-bit matrix product for x86 processors that needs no calibration data.

Each token has its own scale, so no frame affects another in its batch. A transformer's few very
large channels would use up that scale; so inputs and weights are first turned by the same
orthogonal matrix, which leaves the product as it is and spreads each channel over its block.
"""

import math

import torch
from torch import Tensor

BLOCK = 32
MAX_LEVEL = 127
ZERO = 128


def _rotation(size: int) -> Tensor:
    """Returns a Hadamard matrix with random signs, so that a common offset makes no peak."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = 2 * torch.randint(2, (size,), generator=torch.Generator().manual_seed(0)) - 1
    return matrix * signs / math.sqrt(size)


def _steps(rows: Tensor) -> Tensor:
    """Returns each row's quantisation step: the smallest at which the row is not clipped."""
    peaks = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
    return peaks.clamp(min=1e-12) / MAX_LEVEL


class Int8Product:
    def __init__(self, weight: Tensor, bias: Tensor, usual_rows: int) -> None:
        outputs, inputs = weight.shape
        self._block = math.gcd(inputs, BLOCK)
        self._rotation = torch.ops.mkldnn._reorder_linear_weight(_rotation(self._block), usual_rows)
        turned = self._turned(weight)
        # Without VNNI, neighbouring products add up in 16 bits, so their weights' sum must fit too.
        steps = torch.maximum(_steps(turned), _steps(turned[:, :-1:2] + turned[:, 1::2]))
        levels = turned.div_(steps).round_()
        packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), [usual_rows, inputs])
        # The inputs' zero point is folded into the bias, or oneDNN would apply it on each call.
        zeros, offsets = torch.zeros(outputs, dtype=torch.long), -ZERO * levels.sum(1) * steps[:, 0]
        self._weight = packed, steps[:, 0], zeros, offsets
        self._bias = bias

    def _turned(self, rows: Tensor) -> Tensor:
        blocks = rows.reshape(-1, self._block)
        turned: Tensor = torch.ops.mkldnn._linear_pointwise(
            blocks, self._rotation, None, "none", [], ""
        )
        return turned.view(rows.shape)

    def __call__(self, x: Tensor) -> Tensor:
        """(tokens, inputs) to (tokens, outputs), both float32."""
        turned = self._turned(x)
        steps = _steps(turned)
        # The conversion cuts fractions off, so half a level is added. It is faster in two steps.
        levels = turned.mul_(1 / steps).add_(ZERO + 0.5).to(torch.int16).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *self._weight, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, steps, out=product)
