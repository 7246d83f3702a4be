"""What is this box called? As finely as the model is sure of: by its name, family or kind."""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from ovood_ros.heads.hazard import BoxFeatures
from ovood_ros.parameters import Parameters, Positive


class NameParameters(Parameters):
    min_share: float = Field(ge=0.5, le=1)
    """The probability that a name needs, with all under it. Over a half, so one branch has it."""
    sharpness: Positive
    unknown_logit: float
    """A box that no name fits better than about this is unknown."""
    rival_lead: float
    """So is one that a word outside the tree fits better by about this."""


class Names(NamedTuple):
    row: Tensor
    """(B, N) 0 for an unknown object, else 1 + the row of the name in `spans`."""


class NameHead(nn.Module):
    leaves: Tensor
    first: Tensor
    end: Tensor
    rows: Tensor

    def __init__(
        self, leaves: Tensor, spans: Tensor, parameters: NameParameters, things_are_rivals: bool
    ) -> None:
        """`leaves` is (L, D). `spans` (names, 2) has the range of leaves under each name.

        With `things_are_rivals`, a thing that the tree leaves out is unknown, and does not get the
        nearest name that the tree has.
        """
        super().__init__()
        self.p, self.things_are_rivals = parameters, things_are_rivals
        self.register_buffer("leaves", leaves)
        self.register_buffer("first", spans[:, 0].contiguous())
        self.register_buffer("end", spans[:, 1].contiguous())
        self.register_buffer("rows", torch.arange(1.0, len(spans) + 1, device=leaves.device))

    def forward(self, boxes: BoxFeatures) -> Names:
        p, words = self.p, boxes.words
        rival = words.ordinary.maximum(words.thing) if self.things_are_rivals else words.ordinary
        unknown = (rival - p.rival_lead).clamp(min=p.unknown_logit)[..., None]
        logits = torch.cat([boxes.batch.logits(self.leaves), unknown], dim=-1)
        # The leaves under a name follow each other, so its share is a step in their running sum.
        sums = pad((p.sharpness * logits).softmax(-1).cumsum(-1), (1, 0))
        shares = sums.index_select(-1, self.end) - sums.index_select(-1, self.first)
        # A finer name comes after the names above it, so the last sure one is the finest.
        return Names(((shares > p.min_share) * self.rows).amax(-1))
