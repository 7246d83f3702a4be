"""Deformable sampling on a CPU: a compiled loop lists cells, and `embedding_bag` sums them."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ovood_ros.compiled import compiled
from ovood_ros.runtime.blocks import in_blocks

_0, _HALF, _1 = np.array([0, 0.5, 1], np.float32)


@partial(compiled, fastmath={"contract"})
def _list_corners(
    offsets_logits: Any, shares: Any, anchors: Any, maps: Any, sizes: Any, cells: Any, weights: Any
) -> None:
    """Lists each sample's four cells and bilinear weights, without branches, to vectorise."""
    boxes, (heads, points) = anchors.shape[1] == 4, sizes
    for query in range(len(offsets_logits)):
        anchor_x, anchor_y = anchors[query, 0], anchors[query, 1]
        step_x, step_y = anchors[query, -2] * _HALF, anchors[query, -1] * _HALF
        step_x, step_y = step_x / np.float32(points), step_y / np.float32(points)
        for i in range(maps.shape[1]):
            width, height = np.float32(maps[0, i]), np.float32(maps[1, i])
            x = anchor_x * width + offsets_logits[query, 2 * i] * (step_x * width if boxes else _1)
            y = anchor_y * height + offsets_logits[query, 2 * i + 1] * (
                step_y * height if boxes else _1
            )
            x, y = x - _HALF, y - _HALF
            inside = (x > -_1) & (x < width) & (y > -_1) & (y < height)  # False for NaN.
            x, y, share = (x, y, shares[query, i]) if inside else (_0, _0, _0)
            left, top = np.floor(x), np.floor(y)
            x0, x1 = max(left, _0), min(left + _1, width - _1)
            y0, y1 = max(top, _0), min(top + _1, height - _1)
            wx0, wx1 = _1 - (x - left) if x0 == left else _0, x - left if x1 > left else _0
            wy0, wy1 = _1 - (y - top) if y0 == top else _0, y - top if y1 > top else _0
            for corner, (column, row, weight) in enumerate(
                ((x0, y0, wx0 * wy0), (x1, y0, wx1 * wy0), (x0, y1, wx0 * wy1), (x1, y1, wx1 * wy1))
            ):
                cells[query, 4 * i + corner] = maps[2, i] + np.int32(row * width + column) * heads
                weights[query, 4 * i + corner] = weight * share


def _mix(
    values: Tensor, maps: Tensor, points: int, offsets_logits: Tensor, anchors: Tensor
) -> Tensor:
    """(tokens, heads, depth) values to (queries, heads * depth)."""
    heads, samples, offsets_logits = values.shape[1], maps.shape[1], offsets_logits.float()
    shares = offsets_logits[:, 2 * samples :].unflatten(1, (heads, -1)).softmax(-1).flatten(1)
    cells = torch.empty(len(offsets_logits), 4 * samples, dtype=torch.int32)
    weights = torch.empty(cells.shape)
    inputs = (x.numpy() for x in (offsets_logits, shares, anchors, maps))
    _list_corners(*inputs, (heads, points), cells.numpy(), weights.numpy())
    cells, weights = (x.view(len(offsets_logits) * heads, -1) for x in (cells, weights))
    mixed = embedding_bag(cells, values.flatten(0, 1), mode="sum", per_sample_weights=weights)
    return mixed.view(len(offsets_logits), -1)


def fused_sample(
    values: Tensor, offsets_logits: Tensor, anchors: Tensor, table: Tensor, points: int
) -> Tensor:
    heads = values.shape[2]
    # For each sample: its level's width and height, and its head's first cell in that level.
    maps = table.T[:, None, :, None].repeat(1, heads, 1, points)
    maps[2] = maps[2] * heads + torch.arange(heads)[:, None, None]
    mixed = [
        in_blocks(partial(_mix, image, maps.flatten(1), points), *rows)
        for image, *rows in zip(values.float(), offsets_logits, anchors, strict=True)
    ]
    return torch.stack(mixed) if mixed[1:] else mixed[0][None]
