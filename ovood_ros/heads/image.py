"""Does this box look like the crop of an image prompt?

The detector's own logit for such a query is high for anything at all, and differs from crop to
crop. So the measure is a cosine, held against the cosine that ordinary things reach with that crop.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from ovood_ros.frames import STEP_PX
from ovood_ros.heads.hazard import BoxFeatures, Hazard
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.parameters import Parameters, Positive, Range, Rank, Share


class CropParameters(Parameters):
    """How a crop is shown to the detector, to get its embeddings."""

    near_px: int = Field(ge=STEP_PX, le=1024, multiple_of=STEP_PX)
    """The crop's long side in a close-up."""
    far_px: int = Field(ge=4, le=160)
    """Its long side when it is pasted on a sketch of a road."""
    far_fade: Share
    """The share of each side over which it fades out there. With hard edges it is a signboard."""
    min_overlap_share: Share
    """A box stands for the crop only if it has this share of the best IoU that any box has."""


class ImageParameters(Parameters):
    logits_per_cosine: Positive
    bar_rank: Rank
    """A crop's bar is its cosine with the stored ordinary patch of this rank, from the top."""
    bar_range: Range
    """The lower end keeps an unusual crop from firing on noise. The upper end lets a crop of a car
    fire at all."""
    max_ordinary_logit: float
    """Where an ordinary word fits better than this, the bar rises by the difference."""
    hazard_weight: float
    """The bar also rises by this share of the learned prompt's log odds against the box."""
    sharpness: Positive


class ImageMatch(NamedTuple):
    scores: Tensor
    """(B, N, P) in 0..1."""


class CropSimilarity(nn.Module):
    """By how many logits each box clears the bar of a prompt's most similar crop."""

    embeddings: Tensor
    bars: Tensor

    def __init__(self, crops: Sequence[Tensor], bars: Tensor, logits_per_cosine: float) -> None:
        """`crops` holds (crops, 2, D) for each prompt, and `bars` is (all crops, 2)."""
        super().__init__()
        self.register_buffer("embeddings", torch.cat(list(crops)).flatten(0, 1))
        self.register_buffer("bars", bars.flatten())
        self.counts, self.scale = [2 * len(own) for own in crops], logits_per_cosine

    def forward(self, batch: PatchBatch) -> Tensor:
        """(B, N, P)"""
        leads = self.scale * (batch.embeddings @ self.embeddings.T - self.bars)
        return torch.stack([own.amax(-1) for own in leads.split(self.counts, dim=-1)], dim=-1)


class ImageHead(nn.Module):
    def __init__(
        self, crops: Sequence[Tensor], ordinary: PatchBatch, parameters: ImageParameters
    ) -> None:
        """`crops` holds (crops, 2, D) for each prompt; `ordinary` is from hazard-free frames."""
        super().__init__()
        self.p, rank = parameters, parameters.bar_rank
        cosines = pad(torch.cat(list(crops)) @ ordinary.embeddings[0].T, (0, rank))
        bars = cosines.topk(rank).values[..., -1].clamp(*parameters.bar_range)
        self.similarity = CropSimilarity(crops, bars, parameters.logits_per_cosine)

    def forward(self, boxes: BoxFeatures, hazard: Hazard) -> ImageMatch:
        p = self.p
        unlikely = -p.hazard_weight * hazard.score.logit(eps=1e-6).clamp(max=0)
        penalty = unlikely.maximum(boxes.words.ordinary - p.max_ordinary_logit)
        leads = self.similarity(boxes.batch) - penalty[..., None]
        return ImageMatch((p.sharpness * leads).sigmoid())
