"""Is this box a road user, and could a road user around it account for its hazard score?"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ovood_ros.heads.hazard import BoxFeatures
from ovood_ros.heads.vocabulary import VocabularyMatch
from ovood_ros.parameters import Parameters, Positive, Share


class RoadUserParameters(Parameters):
    min_logit: float
    """The score is 0.5 where a road user's word reaches this, and leads by `min_lead`."""
    min_lead: float
    """Over the best word for a thing or for scenery."""
    flat_penalty: float
    sharpness: Positive
    vote_exponent: float
    """A box's vote weight is its odds to this power."""


class RoadUserPartParameters(Parameters):
    max_unclear_share: Share
    """What a road user can take from a box that is not clearly a thing. It is under a half, so
    that a sure hazard stays one inside a road user's box."""
    clear_thing_logit: float
    """At this logit of its best thing, a box loses half of that."""
    max_part_share: Share
    """What a road user can take from a box that looks like a part of one, such as a wheel."""
    part_margin: float
    """A box loses half of that when the best part is within this of the best thing."""
    min_thing_logit: float
    """In that comparison, the best thing counts as at least this."""
    sharpness: Positive


class RoadUsers(NamedTuple):
    """Each (B, N)."""

    score: Tensor
    kind: Tensor
    """The row of the best word."""
    log_vote_weight: Tensor


class RoadUserPart(NamedTuple):
    share: Tensor
    """(B, N) the share of its hazard score that the box loses inside a sure road user's box."""


class RoadUserHead(nn.Module):
    words: Tensor

    def __init__(self, words: Tensor, parameters: RoadUserParameters) -> None:
        """`words` (P, D) are the embeddings of the config's `road_users`."""
        super().__init__()
        self.p = parameters
        self.register_buffer("words", words)

    def forward(self, boxes: BoxFeatures) -> RoadUsers:
        p, (logit, kind) = self.p, boxes.batch.logits(self.words).max(-1)
        rival = torch.maximum(boxes.words.thing, boxes.words.scenery)
        bar = (rival + p.min_lead).clamp(min=p.min_logit) + p.flat_penalty * boxes.road.flat
        return RoadUsers((p.sharpness * (logit - bar)).sigmoid(), kind, p.vote_exponent * logit)


class RoadUserPartHead(nn.Module):
    def __init__(self, parameters: RoadUserPartParameters) -> None:
        super().__init__()
        self.p = parameters

    def forward(self, words: VocabularyMatch) -> RoadUserPart:
        p = self.p
        unclear = (p.sharpness * (p.clear_thing_logit - words.thing)).sigmoid()
        part_lead = words.part - words.thing.clamp(min=p.min_thing_logit) + p.part_margin
        part = (p.sharpness * part_lead).sigmoid()
        return RoadUserPart(torch.maximum(p.max_unclear_share * unclear, p.max_part_share * part))
