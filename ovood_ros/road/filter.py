"""Holds boxes against the road."""

from typing import Any

import cv2
import numpy as np

from ovood_ros.config.road import RoadConfig
from ovood_ros.detections import Detections, Fate, Floats
from ovood_ros.frames import Road
from ovood_ros.runtime.compiled import compiled

ESTIMATE_TRUST = 0.5
"""A road that is only estimated counts for less than one that is given."""

# The patches below a box, left of its foot and right of it: which of its edges, plus reaches.
_EDGES = np.array([[0, 3, 2, 3], [0, 3, 0, 3], [2, 3, 2, 3]])
_REACHES = np.array([[0, 0, 0, 1], [-1, -1, 0, 0], [0, -1, 1, 0]], np.float32)


@compiled
def _means(sums: Any, boxes: Any, width: int, height: int, means: Any) -> None:
    """`sums` is the mask's integral image. A box covers every cell that it touches, or one."""
    rows, columns = sums.shape[0] - 1, sums.shape[1] - 1
    for i in range(len(boxes)):
        x1 = int(min(max(0.0, np.floor(boxes[i, 0] * (columns / width))), columns - 1.0))
        y1 = int(min(max(0.0, np.floor(boxes[i, 1] * (rows / height))), rows - 1.0))
        x2 = int(min(max(x1 + 1.0, np.ceil(boxes[i, 2] * (columns / width))), columns + 0.0))
        y2 = int(min(max(y1 + 1.0, np.ceil(boxes[i, 3] * (rows / height))), rows + 0.0))
        total = sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]
        means[i] = total / ((x2 - x1) * (y2 - y1))


def mean_inside(mask: Floats, boxes_xyxy: Floats, size_wh: tuple[int, int]) -> Floats:
    """The mask's mean over each box's part of the frame. The mask spans the frame."""
    means, boxes = np.empty(len(boxes_xyxy)), np.ascontiguousarray(boxes_xyxy, np.float32)
    _means(cv2.integral(mask, sdepth=cv2.CV_64F), boxes, *size_wh, means)
    return means


def road_around(road: Road, boxes_xyxy: Floats, size_wh: tuple[int, int]) -> Floats:
    """(3, N) in 0..1: how much road there is below each box, left of its foot, and right of it."""
    x1, y1, x2, y2 = edges = boxes_xyxy.T
    reach = np.maximum(0.25 * np.minimum(x2 - x1, y2 - y1), 0.01 * size_wh[0])
    patches = (edges.take(_EDGES, 0) + _REACHES[..., None] * reach).swapaxes(1, 2)
    around = mean_inside(road.probability, patches.reshape(-1, 4), size_wh).reshape(3, -1)
    around[0][y2 + reach / 2 > size_wh[1]] = 1  # Its foot is out of sight, right before the car.
    return around


def filter_by_road(
    detections: Detections,
    road: Road | None,
    size_wh: tuple[int, int],
    config: RoadConfig,
    threshold: float,
) -> Detections:
    """Where the road is unknown, everything passes: a lost road must not hide a hazard."""
    if road is None:
        return detections
    if config.rule == "area":
        share = mean_inside(road.probability, detections.boxes_xyxy, size_wh)
        return detections.scaled(share >= config.min_share, threshold, Fate.OFF_ROAD)
    away = 1 - np.minimum(2 * road_around(road, detections.boxes_xyxy, size_wh).max(axis=0), 1)
    trust = road.confidence * (ESTIMATE_TRUST if config.source == "learned" else 1)
    factors = 1 - (1 - config.off_road_factor) * trust * away
    return detections.scaled(factors, threshold, Fate.OFF_ROAD)
