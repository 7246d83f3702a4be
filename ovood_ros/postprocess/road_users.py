"""Road users and their parts are no hazard, unless they have fallen."""

from dataclasses import replace

import numpy as np

from ovood_ros.config.postprocess import FallenConfig
from ovood_ros.detections import Detections, Floats
from ovood_ros.geometry.boxes import inside, intersections
from ovood_ros.parameters import Parameters, Share

PEOPLE = frozenset({"person", "pedestrian", "child", "man", "woman"})
RIDERS = PEOPLE | {"cyclist", "motorcyclist", "rider"}
CYCLES = frozenset({"bicycle", "bike", "motorcycle", "motorbike", "scooter"})


class SuppressionParameters(Parameters):
    published_score: Share
    """A road user is published from this score."""
    min_score: Share
    """From this score, it lowers the scores of the hazards inside its box."""
    inside_share: Share
    """A hazard is inside if more than this share of its box is."""
    in_front_share: float
    """It stands in front of the road user, and keeps its score, if it reaches lower in the picture
    by this share of the road user's height."""


def enclosing_user_scores(
    boxes_xyxy: Floats, users: Detections, p: SuppressionParameters
) -> Floats:
    """For each box, the score of the best road user that it may be a part of, or 0."""
    _, top, _, bottom = users.boxes_xyxy.T
    level = boxes_xyxy[:, 3:] < bottom + p.in_front_share * (bottom - top)
    within = inside(boxes_xyxy, users.boxes_xyxy) > p.inside_share
    return np.asarray(((within & level) * users.scores).max(axis=1, initial=0))


def lying_down(users: Detections, config: FallenConfig) -> Detections:
    """People who lie, and cycles that lie without a rider, labelled `fallen person` and so on."""
    boxes = users.boxes_xyxy
    wide = boxes[:, 2] - boxes[:, 0] > config.min_aspect * (boxes[:, 3] - boxes[:, 1])
    person, rider, cycle = (
        np.array([label.lower() in kinds for label in users.labels], bool)
        for kinds in (PEOPLE, RIDERS, CYCLES)
    )
    lying = wide & (person | (cycle & (users.scores >= config.min_cycle_score)))
    if lying.any():
        # A wide box with people standing in it is a crowd, or the cycle under its rider.
        upright = boxes[rider & ~wide]
        ridden = cycle & intersections(boxes, upright).any(axis=1)
        lying &= ~ridden & ~(inside(upright, boxes) > config.crowd_share).any(axis=0)
    down = users[lying]
    return replace(down, labels=np.array([f"fallen {label}" for label in down.labels], object))
