"""What every head reads: the patches of several views as one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ovood_ros.detectors.protocol import Patches


class PatchBatch(NamedTuple):
    boxes_xyxy: Tensor
    """(B, N, 4); 0..1 spans the view."""
    embeddings: Tensor
    """(B, N, D) of unit length."""
    logit_shift: Tensor
    """(B, N)"""
    logit_scale: Tensor
    """(B, N)"""
    grid_hw: tuple[int, int]
    """Rows and columns of patches, whose product is N."""

    @classmethod
    def of(cls, views: Sequence[Patches]) -> PatchBatch:
        """The views must have one size."""
        return cls(
            stack([view.boxes_xyxy for view in views]),
            stack([view.embeddings for view in views]),
            stack([view.logit_shift for view in views]),
            stack([view.logit_scale for view in views]),
            views[0].grid_hw,
        )

    def logits(self, prompts: Tensor) -> Tensor:
        """(B, N, P): the detector's own logit for each of the prompt embeddings (P, D)."""
        products = self.embeddings @ prompts.T
        return (products + self.logit_shift[..., None]) * self.logit_scale[..., None]


def hidden_states(views: Sequence[Patches]) -> Tensor:
    """(B, rows, columns, H) for views of one size."""
    return stack([view.hidden.unflatten(0, view.grid_hw) for view in views])


def stack(tensors: Sequence[Tensor]) -> Tensor:
    """Like `torch.stack`, but a single tensor is not copied."""
    return torch.stack(list(tensors)) if len(tensors) > 1 else tensors[0][None]
