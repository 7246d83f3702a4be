"""Is this box a hazard? The score of a learned prompt.

Two logits are combined as a soft maximum, so a box is a hazard if either says so:

- A small fitted network reads the box's embedding and features that hold for any kind of object,
  such as "compact, and surrounded by road". A hand-set prior is added to its logit.
- A hand-set rule asks whether the word for some thing describes the box well, and better than any
  word for an ordinary street. It finds kinds of object that the fit has not seen.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from ovood_ros.geometry.boxes import intersection_and_union
from ovood_ros.heads.box_shape import MIN_SIZE, BoxShape
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.road_context import RoadContext
from ovood_ros.heads.vocabulary import GROUPS, VocabularyMatch
from ovood_ros.parameters import Parameters, Positive, Share

FEATURES = len(GROUPS) + 13
HIDDEN_UNITS = 16


class PriorParameters(Parameters):
    """Added to the network's logit, since the training set is too small to teach these."""

    max_ordinary_penalty: float
    """A box loses as much as an ordinary word leads the best thing by, up to this."""
    thing_weight: float
    """A box gains this times the amount by which its best thing exceeds `usual_thing_logit`."""
    usual_thing_logit: float
    traffic_weight: float
    """A box loses this times the lead of vehicles and people over things. The lead counts from
    minus `traffic_margin`, and for at most `max_traffic_lead`."""
    traffic_margin: float
    max_traffic_lead: float
    tiny_bonus: float
    flat_penalty: float
    post_penalty: float


class RuleParameters(Parameters):
    min_thing_logit: float
    """The rule's logit is 0 where the best thing reaches this, and leads by `min_lead`."""
    min_lead: float
    sharpness: Positive
    network_weight: Share
    """The share of the network's logit, where that is negative, that the rule takes over."""
    flat_penalty: float


class HazardParameters(Parameters):
    neighbour_iou: Share
    """One feature compares a box's best word with that of the boxes that overlap it by this."""
    prior: PriorParameters
    rule: RuleParameters
    tightness_exponent: float
    """The probability of a hazard is multiplied by that of a tight box, to this power."""
    sharpness: Positive
    """The factor on the final logit."""
    vote_tightness_exponent: float
    """The same power in a box's weight in box voting."""


class BoxFeatures(NamedTuple):
    """What the heads that score boxes have in common as their input."""

    batch: PatchBatch
    shape: BoxShape
    words: VocabularyMatch
    road: RoadContext


class Hazard(NamedTuple):
    """Each (B, N)."""

    score: Tensor
    """In 0..1. The fit has chosen `offset` so that 0.5 gives its rate of false alarms."""
    log_vote_weight: Tensor
    """The box's weight when overlapping boxes are averaged."""


class HazardHead(nn.Module):
    feature_mean: Tensor
    feature_scale: Tensor
    offset: Tensor

    def __init__(self, width: int, parameters: HazardParameters) -> None:
        super().__init__()
        self.p = parameters
        self.register_buffer("feature_mean", torch.zeros(FEATURES))
        self.register_buffer("feature_scale", torch.ones(FEATURES))
        self.register_buffer("offset", torch.zeros(()))
        self.linear = nn.Linear(FEATURES, 2)
        self.mlp = nn.Sequential(
            nn.Linear(FEATURES, HIDDEN_UNITS), nn.SiLU(), nn.Linear(HIDDEN_UNITS, 2)
        )
        self.embedding = nn.Linear(width, 2, bias=False)

    def forward(self, boxes: BoxFeatures) -> Hazard:
        p = self.p
        fitted, tight = self.network(self.features(boxes), boxes.batch.embeddings).unbind(-1)
        fitted = fitted + self._prior(boxes)
        log_hazard = logsigmoid(torch.logaddexp(fitted, self._rule(boxes, fitted)))
        log_tight = logsigmoid(tight)
        logit = (log_hazard + p.tightness_exponent * log_tight).exp().logit(eps=1e-6)
        return Hazard(
            score=(p.sharpness * logit - self.offset).sigmoid(),
            log_vote_weight=log_hazard + p.vote_tightness_exponent * log_tight + boxes.words.best,
        )

    def features(self, boxes: BoxFeatures) -> Tensor:
        """(B, N, FEATURES): the network's input, beside the embedding."""
        batch, shape, words, road = boxes
        columns = [
            words.best,
            self._best_of_neighbours(batch.boxes_xyxy, words.best) - words.best,
            *shape.size.log().unbind(-1),
            road.below,
            road.both_sides,
            road.either_side,
            road.above,
            road.middle,
            road.far_below,
            road.similarity,
            batch.logit_scale.clamp(min=MIN_SIZE).log(),
            batch.logit_shift,
        ]
        return torch.cat([words.groups - words.best[..., None], torch.stack(columns, -1)], dim=-1)

    def network(self, features: Tensor, embeddings: Tensor) -> Tensor:
        """(..., 2): the logits that the box is on a hazard, and that it fits it tightly."""
        features = (features - self.feature_mean) * self.feature_scale
        logits: Tensor = self.linear(features) + self.mlp(features) + self.embedding(embeddings)
        return logits

    def _prior(self, boxes: BoxFeatures) -> Tensor:
        p, (_, shape, words, road) = self.p.prior, boxes
        traffic_lead = words.traffic - words.thing + p.traffic_margin
        traffic_lead = traffic_lead.clamp(0.0, p.max_traffic_lead)  # ONNX export fails on an int.
        return (
            (words.thing - words.ordinary).clamp(-p.max_ordinary_penalty, 0.0)
            + p.thing_weight * (words.thing - p.usual_thing_logit)
            - p.traffic_weight * traffic_lead * (1 - shape.tiny)
            + road.enclosure
            + p.tiny_bonus * shape.tiny
            - p.flat_penalty * road.flat
            - p.post_penalty * shape.post
        )

    def _rule(self, boxes: BoxFeatures, fitted: Tensor) -> Tensor:
        p, words = self.p.rule, boxes.words
        bar = (words.ordinary + p.min_lead).clamp(min=p.min_thing_logit)
        return (
            p.sharpness * (words.thing - bar)
            + p.network_weight * fitted.clamp(max=0)
            - p.flat_penalty * boxes.road.flat
        )

    def _best_of_neighbours(self, boxes_xyxy: Tensor, values: Tensor) -> Tensor:
        """(B, N): the highest value among each box and those that overlap it."""
        corners = boxes_xyxy.permute(2, 0, 1).contiguous()
        shared, union = intersection_and_union(corners[..., None], corners[:, :, None], torch)
        near = shared > self.p.neighbour_iou * union
        return torch.where(near, values[:, None], values[..., None]).amax(-1)
