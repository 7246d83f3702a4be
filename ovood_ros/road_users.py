"""Road users are no hazard, unless they have fallen."""

from dataclasses import replace

import numpy as np

from ovood_ros.boxes import inside, intersections, nms
from ovood_ros.detections import Detections
from ovood_ros.frames import Road
from ovood_ros.road.filter import road_around

PEOPLE = frozenset({"person", "pedestrian", "child", "man", "woman"})
RIDERS = PEOPLE | {"cyclist", "motorcyclist", "rider"}
CYCLES = frozenset({"bicycle", "bike", "motorcycle", "motorbike", "scooter"})
LYING_ASPECT = 1.4
"""Width over height."""
MIN_ROAD = 0.6
MIN_CYCLE_SCORE = 0.75
"""The bicycles painted on cycle lanes score less."""


def fallen(users: Detections, road: Road | None, size_wh: tuple[int, int]) -> Detections:
    """People who lie in the lane, and cycles that lie there without a rider."""
    if not len(users):
        return users
    boxes = users.boxes_xyxy
    wide = boxes[:, 2] - boxes[:, 0] > LYING_ASPECT * (boxes[:, 3] - boxes[:, 1])
    names = [label.lower() for label in users.labels]
    rows = [
        row
        for row in np.flatnonzero(wide).tolist()
        if names[row] in PEOPLE or (names[row] in CYCLES and users.scores[row] >= MIN_CYCLE_SCORE)
    ]
    if not rows:
        return users[:0]
    upright = boxes[~wide & np.array([name in RIDERS for name in names])]
    down = users[rows]
    # A wide box with people standing in it is a crowd, or the cycle under its rider.
    ridden = intersections(down.boxes_xyxy, upright).any(axis=1) & np.array(
        [names[row] in CYCLES for row in rows]
    )
    crowd = (inside(upright, down.boxes_xyxy) > 0.7).any(axis=0)
    down = down[~ridden & ~crowd]
    if road is not None:
        down = down[np.median(road_around(road, down.boxes_xyxy, size_wh), axis=0) >= MIN_ROAD]
    return replace(down, labels=np.array([f"fallen {label}" for label in down.labels], object))


def with_fallen(
    found: Detections, down: Detections, threshold: float, max_iou: float
) -> Detections:
    if not len(down) or not len(down := down[down.scores >= threshold]):
        return found
    both = Detections.concatenate([down, found])
    return both[nms(both.boxes_xyxy, both.scores, max_iou)]
