"""One box for each object: NMS, then a weighted mean of the boxes that saw the same object."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import areas, intersections, iou
from ovood_ros.geometry.nms import nms
from ovood_ros.parameters import Parameters, Range, Share


class VotingParameters(Parameters):
    vote_iou: float = Field(ge=0, lt=1)
    """A box votes on the edges of a kept box that it overlaps by more than this."""
    nested_share: Share
    """Two boxes are nested if they share more than this of the smaller one."""
    nested_area_ratios: Range
    """The worse of two nested boxes shows the same object if its area, over that of the better
    one, lies between these."""


class Voted(NamedTuple):
    """One entry for each object, best first."""

    rows: NDArray[np.intp]
    """Of the box that survived NMS."""
    boxes_xyxy: Floats
    voters: NDArray[np.bool_]
    """(objects, all boxes)"""


def vote(
    boxes_xyxy: Floats, scores: Floats, log_weights: Floats, nms_iou: float, p: VotingParameters
) -> Voted:
    rows = nms(boxes_xyxy, scores, nms_iou)
    voters = iou(boxes_xyxy[rows], boxes_xyxy) > p.vote_iou
    weights = voters * np.exp(log_weights, dtype=np.float64)
    totals = weights.sum(axis=1)
    kept = totals > 0  # A box with no area does not even vote for itself.
    voted = (weights @ boxes_xyxy)[kept] / totals[kept, None]
    return Voted(rows[kept], voted.astype(np.float32), voters[kept])


def is_nested_duplicate(boxes_xyxy: Floats, p: VotingParameters) -> NDArray[np.bool_]:
    """For boxes sorted best first: which show a part of a better box's object, or little more."""
    better = areas(boxes_xyxy)
    own, (least, most) = better[:, None], p.nested_area_ratios
    nested = intersections(boxes_xyxy, boxes_xyxy) > p.nested_share * np.minimum(own, better)
    same_object = nested & (least * better < own) & (own < most * better)
    return np.asarray(np.tril(same_object, -1).any(axis=1))
