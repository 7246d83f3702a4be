"""An 8-bit matrix product for x86 processors that needs no calibration data.

Each token has its own scale, so no frame affects another in its batch. A transformer's few very
large channels would use up that scale. So inputs and weights are first rotated in the same way,
which leaves the product as it is and spreads each channel over 64.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ovood_ros.compiled import compiled

MAX_LEVEL, ZERO = np.float32(127), np.float32(128)
MAX_ROLL = 12
"""The farthest that `_rotate` rolls a quarter of a row."""
_HALF, _LEAST_PEAK = np.float32(0.5), np.float32(1e-12)


@compiled
def _mix_quarters(source: Any, target: Any, length: int, roll: int) -> None:
    """A Hadamard transform across a row's quarters, each rolled by `roll` more than the last."""
    for quarter in range(1, 4):
        for i in range(quarter * roll):
            source[quarter, length + i] = source[quarter, i]
    for i in range(length):
        # The check for a negative index would keep the loop from using vector instructions.
        a, b = source[0, i], source[1, np.uint64(i + roll)]
        c, d = source[2, np.uint64(i + 2 * roll)], source[3, np.uint64(i + 3 * roll)]
        target[0, i], target[1, i] = (a + b) + (c + d), (a - b) + (c - d)
        target[2, i], target[3, i] = (a + b) - (c + d), (a - b) - (c - d)


@compiled
def _rotate(row: Any, factors: Any, scratch: Any, rotated: Any) -> None:
    for i in range(len(row)):
        rotated[i] = row[i] * factors[i]
    length = len(row) // 4
    quarters = rotated.reshape(4, length)
    _mix_quarters(quarters, scratch[0], length, 0)
    _mix_quarters(scratch[0], scratch[1], length, 1)
    _mix_quarters(scratch[1], quarters, length, 4)


@compiled
def _scratch(rows: Any) -> Any:
    return np.empty((2, 4, rows.shape[1] // 4 + MAX_ROLL), np.float32)


@compiled
def _rotated(rows: Any, factors: Any) -> Any:
    rotated, scratch = np.empty_like(rows), _scratch(rows)
    for row in range(len(rows)):
        _rotate(rows[row], factors, scratch, rotated[row])
    return rotated


@compiled
def _quantise(rows: Any, factors: Any, levels: Any, steps: Any) -> None:
    """Rotates and rounds each row while it is in the cache. A row with a NaN gets a NaN step."""
    rotated, scratch = np.empty_like(factors), _scratch(rows)
    bits = rotated.view(np.int32)
    for row in range(len(rows)):
        _rotate(rows[row], factors, scratch, rotated)
        # Without their signs, floats are ordered as their bits are, which compare faster.
        peak = np.float32(_LEAST_PEAK).view(np.int32)
        for i in range(len(bits)):
            peak = max(peak, np.int32(bits[i] & 0x7FFFFFFF))
        steps[row] = np.int32(peak).view(np.float32) / MAX_LEVEL
        scale = np.float32(1 / steps[row])
        for i in range(len(rotated)):
            levels[row, i] = np.int32(rotated[i] * scale + (ZERO + _HALF))


def weight_levels(weight: Tensor, vnni: bool) -> tuple[Tensor, Tensor]:
    """The whole numbers for (outputs, inputs) weights, and each output's step."""
    peaks = weight.abs().amax(1)
    if not vnni:  # Neighbouring products then add up in 16 bits, so their weights' sum must fit.
        peaks = peaks.maximum((weight[:, ::2] + weight[:, 1::2]).abs().amax(1))
    steps = peaks.clamp(min=float(_LEAST_PEAK)) / float(MAX_LEVEL)
    return (weight / steps[:, None]).round_(), steps


class Int8Product:
    def __init__(self, weight: Tensor, bias: Tensor, usual_rows: int, vnni: bool) -> None:
        outputs, inputs = weight.shape
        if inputs % 4:
            raise ValueError(f"int8 needs a multiple of 4 inputs, not {inputs}")
        # Random signs keep a common offset from making a peak. Each mixing doubles the length.
        signs = np.random.default_rng(0).choice([-1, 1], inputs)
        self._factors = (signs / 8).astype(np.float32)
        rotated = torch.from_numpy(_rotated(weight.contiguous().numpy(), self._factors))
        levels, steps = weight_levels(rotated, vnni)
        packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), [usual_rows, inputs])
        # The inputs' zero point is folded into the bias, or oneDNN would apply it on each call.
        offsets = -float(ZERO) * levels.sum(1) * steps
        self._weight = packed, steps, torch.zeros(outputs, dtype=torch.long), offsets
        self._bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        """(tokens, inputs) to (tokens, outputs), both float32."""
        levels, steps = torch.empty(x.shape, dtype=torch.uint8), torch.empty(len(x), 1)
        rows = x.detach().contiguous().numpy()
        _quantise(rows, self._factors, levels.numpy(), steps.numpy().ravel())
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *self._weight, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, steps, out=product)
