"""Holds boxes against the road."""

import cv2
import numpy as np

from ovood_ros.config.road import RoadConfig
from ovood_ros.detections import Detections, Fate, Floats
from ovood_ros.frames import Road

ESTIMATE_TRUST = 0.5
"""A road that is only estimated counts for less than one that is given."""


def mean_inside(mask: Floats, boxes_xyxy: Floats, size_wh: tuple[int, int]) -> Floats:
    """The mask's mean over each box's part of the frame. The mask spans the frame."""
    cells = np.array(mask.shape[::-1] * 2)
    scaled = boxes_xyxy * (cells / (size_wh * 2))
    x1, y1 = np.clip(np.floor(scaled[:, :2]), 0, cells[:2] - 1).astype(int).T
    x2, y2 = np.clip(np.ceil(scaled[:, 2:]), np.stack([x1, y1], 1) + 1, cells[:2]).astype(int).T
    sums = cv2.integral(mask)
    means: Floats = (sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]) / (
        (x2 - x1) * (y2 - y1)
    )
    return means


def road_around(road: Road, boxes_xyxy: Floats, size_wh: tuple[int, int]) -> Floats:
    """(3, N) in 0..1: how much road there is below each box, left of its foot, and right of it."""
    x1, y1, x2, y2 = boxes_xyxy.T
    reach = np.maximum(0.25 * np.minimum(x2 - x1, y2 - y1), 0.01 * size_wh[0])
    patches = [
        (x1, y2, x2, y2 + reach),
        (x1 - reach, y2 - reach, x1, y2),
        (x2, y2 - reach, x2 + reach, y2),
    ]
    boxes = np.concatenate([np.stack(patch, axis=1) for patch in patches])
    around = mean_inside(road.probability, boxes, size_wh).reshape(3, -1)
    around[0, y2 + reach / 2 > size_wh[1]] = 1  # Its foot is out of sight, right before the car.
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
