"""Names each box as finely as the model is sure of: by its name, its family or its kind."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ovood_ros.detections import STEP, UNKNOWN
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.prompts.head import Batch
from ovood_ros.prompts.learned import SHIPPED, read_learned
from ovood_ros.prompts.tree import SHIPPED_TREE, read_tree
from ovood_ros.prompts.vocabulary import vocabulary

SURE = 0.6
"""The share that a name needs, with all under it. Over a half, so that one branch has it."""
SHARPNESS = 3
UNKNOWN_LOGIT = -4.5
"""What fits no name better than about this is unknown."""
RIVAL_LEAD = 1
"""So is what a name outside the tree fits better by about this."""
STORED_CRC = 0x0D484886
"""Of the names whose vectors the shipped prompt holds, in case `things.yaml` has been edited."""


def _vectors(detector: EmbeddingDetector, words: Sequence[str]) -> Tensor:
    """(words, D). Those that the shipped prompt holds are not encoded again."""
    shipped, things = read_learned(SHIPPED), vocabulary()[0]
    known: dict[str, Tensor] = {}
    if zlib.crc32("\n".join(things).encode()) == STORED_CRC and shipped.suits(detector):
        known.update(zip(things, shipped.head.vocabulary, strict=False))
    if new := [word for word in words if word not in known]:
        known.update(zip(new, detector.encode_prompts(new).cpu(), strict=True))
    return torch.stack([known[word] for word in words]).to(detector.runtime.device)


class Namer:
    def __init__(self, detector: EmbeddingDetector, tree: str) -> None:
        """`tree` is a path, or `default`."""
        branches = read_tree(SHIPPED_TREE if tree == SHIPPED else Path(tree).expanduser())
        self.tree = tree
        self.names = np.array([UNKNOWN, *map(STEP.join, branches)], object)
        # The leaves under a name follow each other, so its share is a step in their running sum.
        leaves: list[str] = []
        spans = {}
        for branch, following in zip(branches, [*branches[1:], ()], strict=True):
            spans[branch] = [len(leaves)] * 2
            if len(following) <= len(branch):
                leaves.append(branch[-1])
                for depth in range(len(branch)):
                    spans[branch[: depth + 1]][1] = len(leaves)
        self._leaves = _vectors(detector, leaves)
        device = self._leaves.device
        self._first, self._end = torch.tensor(list(spans.values()), device=device).T.contiguous()
        self._rows = torch.arange(1.0, len(self.names), device=device)

    def __call__(self, batch: Batch, rival: Tensor) -> Tensor:
        """(B, N) rows of `names`. `rival` is the logit of the best name outside the tree."""
        unknown = (rival - RIVAL_LEAD).clamp(min=UNKNOWN_LOGIT)[..., None]
        logits = torch.cat([batch.logits(self._leaves), unknown], dim=-1)
        sums = pad((SHARPNESS * logits).softmax(-1).cumsum(-1), (1, 0))
        shares = sums.index_select(-1, self._end) - sums.index_select(-1, self._first)
        return ((shares > SURE) * self._rows).amax(-1)
