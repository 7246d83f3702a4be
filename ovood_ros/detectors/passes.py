"""Batches of prompts. A pass is one forward with one prompt, or under `joint` with all of them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ovood_ros.detectors.protocol import Proposals

MAX_PASSES = 8
"""The most passes in one batch, so that memory does not grow with the number of prompts."""


def proposals_of(batches: Sequence[Tensor]) -> Proposals:
    """Each batch is (passes, boxes, 4 corners and a score for each prompt of the pass)."""
    table = torch.cat(list(batches)).cpu().numpy()
    return Proposals(table[..., :4], table[..., 4:].swapaxes(1, 2).reshape(-1, table.shape[1]))
