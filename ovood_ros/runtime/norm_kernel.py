"""A residual sum, a layer norm and a change of type in one pass over memory."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

VALUES_PER_PROGRAM = 1024


def _add_norm(  # type: ignore[no-untyped-def]  # Triton reads the annotations.
    x, delta, weight, bias, total, normed, rows, eps,
    WIDTH: tl.constexpr, COLUMNS: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, COLUMNS)[None, :]
    inside = (row < rows) & (column < WIDTH)
    at = row * WIDTH + column
    values = tl.load(x + at, inside, 0.0).to(tl.float32)
    if delta is not None:
        values += tl.load(delta + at, inside, 0.0).to(tl.float32)
    if total is not None:
        tl.store(total + at, values, inside)
    values = tl.where(inside, values - tl.sum(values, 1)[:, None] / WIDTH, 0.0)
    values *= tl.rsqrt(tl.sum(values * values, 1)[:, None] / WIDTH + eps)
    values *= tl.load(weight + column, column < WIDTH)
    tl.store(normed + at, values + tl.load(bias + column, column < WIDTH), inside)


_KERNEL: Any = triton.jit(_add_norm, do_not_specialize=["rows"])


def launch(
    x: Tensor, delta: Tensor | None, norm: nn.LayerNorm, dtype: torch.dtype, keep_sum: bool
) -> tuple[Tensor, Tensor]:
    x, delta = x.contiguous(), None if delta is None else delta.contiguous()
    total = torch.empty_like(x) if keep_sum and delta is not None else None
    normed = torch.empty_like(x, dtype=dtype)
    width = x.shape[-1]
    rows, columns = x.numel() // width, triton.next_power_of_2(width)
    block = max(1, VALUES_PER_PROGRAM // columns)
    _KERNEL[(triton.cdiv(rows, block),)](
        x, delta, norm.weight, norm.bias, total, normed, rows, norm.eps, width, columns, block
    )
    return x if total is None else total, normed
