"""Self-attention within each view, by the quickest route that the processor has."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ovood_ros.compiled import compiled
from ovood_ros.runtime.blocks import in_blocks

MAX_SCORES = 2_000_000
"""Attention scores held at once by plain products, so that they stay in the cache."""
MAX_COMPILED_TOKENS = 1024
"""The compiled softmax has one thread. Views with more tokens than this use all of torch's."""
_LEAST_POWER = np.float32(-100)
_POWER_OF_2 = tuple(map(np.float32, (1, 0.6951, 0.2276, 0.0771)))
"""The coefficients of a polynomial that is within 0.01% of 2 ** x between 0 and 1."""


@compiled
def _widened(bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return np.int32(bits << 16).view(np.float32)


@compiled
def _sortable(bits: Any) -> Any:
    """Maps the bits of a bfloat16 to an integer of the same rank, and that integer back."""
    return np.int16(bits ^ ((bits >> 15) & 0x7FFF))


@partial(compiled, fastmath=True)
def _softmax_rows(rows: Any, scale: Any) -> None:
    """In place, on the bits of bfloat16 scores, in base 2 after `scale`."""
    c0, c1, c2, c3 = _POWER_OF_2
    powers = np.empty(rows.shape[1], np.float32)
    for number in range(len(rows)):
        row, top, total = rows[number], np.int16(-32768), np.float32(0)
        for i in range(len(row)):
            top = max(top, _sortable(row[i]))
        peak = _widened(_sortable(top))
        for i in range(len(row)):
            x = max((_widened(row[i]) - peak) * scale, _LEAST_POWER)
            whole = np.floor(x)
            part = x - whole
            power = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
            powers[i] = power * (c0 + part * (c1 + part * (c2 + part * c3)))
            total += powers[i]
        share = np.float32(1 / total)
        for i in range(len(row)):
            row[i] = (np.float32(powers[i] * share).view(np.int32) + 0x8000) >> 16


def _by_products(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """(heads, tokens, depth) each, in bfloat16."""
    tokens, depth = k.shape[1:]

    def mix(queries: Tensor) -> Tensor:
        if tokens > MAX_COMPILED_TOKENS:
            scores = (queries * depth**-0.5) @ k.mT
            return torch.softmax(scores, -1, out=scores) @ v
        scores = queries @ k.mT
        scale = np.float32(depth**-0.5 / np.log(2))
        _softmax_rows(scores.view(torch.int16).view(-1, tokens).numpy(), scale)
        return scores @ v

    return in_blocks(mix, q, rows=max(1, MAX_SCORES // tokens))


def attend(qkv: Tensor, dtype: torch.dtype) -> Tensor:
    """(views, tokens, 3, heads, depth) to (views * tokens, width) in `dtype`."""
    qkv = qkv.permute(2, 0, 3, 1, 4)
    if qkv.is_cuda or dtype != torch.bfloat16 or torch.cpu._is_amx_tile_supported():
        mixed = scaled_dot_product_attention(*qkv.to(dtype))
    else:
        # Without AMX, torch's fused attention is no faster in bfloat16; plain products are.
        planes = qkv.to(dtype, memory_format=torch.contiguous_format, copy=True).flatten(1, 2)
        heads = max(1, MAX_SCORES // qkv.shape[3] ** 2)
        parts = [_by_products(*part) for part in planes.split(heads, dim=1)]
        mixed = torch.cat(parts) if parts[1:] else parts[0]
    return mixed.view(qkv.shape[1:]).transpose(1, 2).flatten(2).flatten(0, 1)
