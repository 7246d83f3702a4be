"""Does this box look like the crop of an image prompt?

The detector's own logit for such a query is high for anything at all, and differs from crop to
crop. So the measure is a cosine, held against the cosine that ordinary things reach with that crop.
A part of the object or a loose box around it has as high a cosine as the object itself, so the
quality and the shape of the box count too.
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
    quality_weight: float
    """A box gains this times its quality, which is its log vote weight less `usual_quality`. That
    weight is high for a tight box on something that a word fits well and that may be a hazard."""
    usual_quality: float
    min_quality: float
    """The quality counts as at least this, so that a crop of an ordinary thing can still fire."""
    aspect_weight: float
    """A box loses this times the difference between its log aspect ratio and the crop's."""
    sharpness: Positive


class EncodedCrops(NamedTuple):
    """The crops of one prompt."""

    embeddings: Tensor
    """(crops, 2, D)"""
    log_aspects: Tensor
    """(crops,) the logarithm of width over height."""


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

    def forward(self, batch: PatchBatch, penalties: Tensor | float = 0) -> Tensor:
        """(B, N, P). `penalties` is in logits, (B, N, 2 * all crops)."""
        leads = self.scale * (batch.embeddings @ self.embeddings.T - self.bars) - penalties
        return torch.stack([own.amax(-1) for own in leads.split(self.counts, dim=-1)], dim=-1)


class ImageHead(nn.Module):
    log_aspects: Tensor

    def __init__(
        self, crops: Sequence[EncodedCrops], ordinary: PatchBatch, parameters: ImageParameters
    ) -> None:
        """`crops` has an entry for each prompt; `ordinary` is from hazard-free frames."""
        super().__init__()
        self.p, rank = parameters, parameters.bar_rank
        embeddings = [own.embeddings for own in crops]
        cosines = pad(torch.cat(embeddings) @ ordinary.embeddings[0].T, (0, rank))
        bars = cosines.topk(rank).values[..., -1].clamp(*parameters.bar_range)
        self.similarity = CropSimilarity(embeddings, bars, parameters.logits_per_cosine)
        log_aspects = torch.cat([own.log_aspects for own in crops])
        self.register_buffer("log_aspects", log_aspects.repeat_interleave(2))

    def forward(self, boxes: BoxFeatures, hazard: Hazard) -> ImageMatch:
        p = self.p
        unlikely = -p.hazard_weight * hazard.score.logit(eps=1e-6).clamp(max=0)
        penalty = unlikely.maximum(boxes.words.ordinary - p.max_ordinary_logit)
        quality = (hazard.log_vote_weight - p.usual_quality).clamp(min=p.min_quality)
        width, height = boxes.shape.size.split(1, dim=-1)
        misshapen = p.aspect_weight * ((width / height).log() - self.log_aspects).abs()
        leads = self.similarity(boxes.batch, misshapen)
        leads = leads + (p.quality_weight * quality - penalty)[..., None]
        return ImageMatch((p.sharpness * leads).sigmoid())
