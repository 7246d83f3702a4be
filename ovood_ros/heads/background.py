"""Does a background prompt, one with a negative weight, describe this box about as well?"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ovood_ros.heads.image import CropSimilarity
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.parameters import Parameters, Positive


class BackgroundParameters(Parameters):
    margin: float
    """A background word halves the score when it is within this of the box's own word."""
    min_logit: float
    """It must also reach this."""
    sharpness: Positive
    crop_bars: tuple[float, float]
    """Cosines for a crop's two embeddings, which only the same kind of thing reaches."""
    crop_logits_per_cosine: Positive


class Background(NamedTuple):
    factor: Tensor
    """(B, N) the share of the box's score that is left."""


class BackgroundHead(nn.Module):
    words: Tensor
    weights: Tensor

    def __init__(
        self,
        words: Tensor,
        crops: Sequence[Tensor],
        weights: Tensor,
        parameters: BackgroundParameters,
    ) -> None:
        """`words` is (P, D), each of `crops` (crops, 2, D). `weights` are positive, words first."""
        super().__init__()
        self.p, self.crops = parameters, None
        self.register_buffer("words", words)
        self.register_buffer("weights", weights)
        if crops:
            bars = words.new_tensor(parameters.crop_bars).expand(sum(map(len, crops)), 2)
            self.crops = CropSimilarity(crops, bars, parameters.crop_logits_per_cosine)

    def forward(self, batch: PatchBatch, own_logit: Tensor) -> Background:
        """`own_logit` (B, N) is that of the word by which the box would be a hazard."""
        if not self.weights.numel():
            return Background(torch.ones_like(own_logit))
        bar = (own_logit[..., None] - self.p.margin).clamp(min=self.p.min_logit)
        leads = batch.logits(self.words) - bar
        if self.crops:
            leads = torch.cat([leads, self.crops(batch)], dim=-1)
        strongest = ((self.p.sharpness * leads).sigmoid() * self.weights).amax(-1)
        return Background(1 - strongest.clamp(max=1))
