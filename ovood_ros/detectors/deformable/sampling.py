"""Deformable sampling: each query mixes a few bilinear samples from every level of the image."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor
from transformers.models.grounding_dino.modeling_grounding_dino import MultiScaleDeformableAttention

from ovood_ros.runtime.kernels import triton_usable

FIRST_BOX = 0.05
MARGIN = 0.01


class Levels:
    """The position of each token, when feature maps of these sizes are flattened and joined."""

    def __init__(self, shapes_hw: Sequence[tuple[int, int]], device: torch.device) -> None:
        self.shapes_hw = list(shapes_hw)
        rows, boxes, start = [], [], 0
        for level, (height, width) in enumerate(shapes_hw):
            rows.append((width, height, start))
            start += width * height
            ys, xs = ((torch.arange(side) + 0.5) / side for side in (height, width))
            centres = torch.cartesian_prod(ys, xs).flip(1)
            boxes.append(torch.cat([centres, torch.full_like(centres, FIRST_BOX * 2**level)], 1))
        first = torch.cat(boxes)[None].to(device)
        self.table = torch.tensor(rows, dtype=torch.int32, device=device)
        """(levels, 3): width, height and first token."""
        self.centres = first[..., :2].contiguous()
        self.inner = ((first > MARGIN) & (first < 1 - MARGIN)).all(-1, keepdim=True)
        """(1, tokens, 1) False for tokens at the border, which propose no box."""
        self.box_logits = torch.where(self.inner, first.logit(), torch.inf)


class Pyramids:
    """Flattens and joins the maps of a feature pyramid, and caches the `Levels` of each size."""

    def __init__(self, device: torch.device) -> None:
        self._levels = cache(lambda *shapes_hw: Levels(shapes_hw, device))

    def __call__(self, maps: Sequence[Tensor]) -> tuple[Tensor, Levels]:
        tokens = torch.cat([level.flatten(0, 1) for level in maps])[None]
        return tokens, self._levels(*(tuple(level.shape[:2]) for level in maps))


def sample(values: Tensor, offsets_logits: Tensor, anchors: Tensor, levels: Levels) -> Tensor:
    """Maps (batch, tokens, heads, depth) values to (batch, queries, heads * depth).

    `offsets_logits` holds, for each query, offsets (heads, levels, points, 2) and then logits
    (heads, levels, points). `anchors` is (batch, queries, 2) for points, whose offsets count cells,
    or (batch, queries, 4) for boxes, whose offsets count shares of the box.
    """
    points = offsets_logits.shape[-1] // (3 * values.shape[2] * len(levels.table))
    # Imported late: numba is slow to import, and Triton may be absent.
    if values.is_cpu:
        from ovood_ros.detectors.deformable.numba_kernels import fused_sample
    elif triton_usable(values.device):
        from ovood_ros.detectors.deformable.triton_kernels import fused_sample
    else:
        return unfused_sample(values, offsets_logits, anchors, levels, points)
    values, offsets_logits, anchors = (x.contiguous() for x in (values, offsets_logits, anchors))
    return fused_sample(values, offsets_logits, anchors, levels.table, points)


def unfused_sample(
    values: Tensor, offsets_logits: Tensor, anchors: Tensor, levels: Levels, points: int
) -> Tensor:
    """Computes the same as `sample` with torch's `grid_sample`, in float32."""
    shape = (*offsets_logits.shape[:2], values.shape[2], len(levels.table), points)
    offsets, logits = offsets_logits.float().tensor_split(
        [2 * offsets_logits.shape[-1] // 3], dim=-1
    )
    weights = logits.reshape(*shape[:3], -1).softmax(-1).view(shape)
    anchors = anchors[:, :, None, None, None]
    step = (
        anchors[..., 2:] / (2 * points) if anchors.shape[-1] == 4 else 1 / levels.table[:, None, :2]
    )
    places = anchors[..., :2] + offsets.reshape(*shape, 2) * step
    mixed: Tensor = MultiScaleDeformableAttention()(
        values.float(), None, levels.shapes_hw, None, places, weights, 0
    )
    return mixed
