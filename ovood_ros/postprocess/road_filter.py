"""Scores down the boxes that do not stand on the road."""

import numpy as np

from ovood_ros.config.road import RoadConfig
from ovood_ros.detections import Detections, Fate, Floats
from ovood_ros.frames import Road
from ovood_ros.geometry.masks import mean_inside


def road_around(
    road: Road, boxes_xyxy: Floats, size_wh: tuple[int, int], config: RoadConfig
) -> Floats:
    """(3, N) in 0..1: how much road there is below each box, left of its foot, and right of it."""
    x1, y1, x2, y2 = boxes_xyxy.T
    reach = np.maximum(config.reach * np.minimum(x2 - x1, y2 - y1), config.min_reach * size_wh[0])
    below = x1, y2, x2, y2 + reach
    left = x1 - reach, y2 - reach, x1, y2
    right = x2, y2 - reach, x2 + reach, y2
    strips = np.concatenate([below, left, right], axis=1).T
    around = mean_inside(road.probability, strips, size_wh).reshape(3, -1)
    # The foot of a box at the frame's lower edge is out of sight, right in front of the vehicle.
    around[0][y2 + reach / 2 > size_wh[1]] = 1
    return around


def filter_by_road(
    found: Detections,
    road: Road | None,
    size_wh: tuple[int, int],
    config: RoadConfig,
    threshold: float,
) -> Detections:
    """Where the road is unknown, everything passes: a lost road must not hide a hazard."""
    if road is None:
        return found
    if config.rule == "area":
        share = mean_inside(road.probability, found.boxes_xyxy, size_wh)
        return found.scaled(share >= config.min_share, threshold, Fate.OFF_ROAD)
    most_road = road_around(road, found.boxes_xyxy, size_wh, config).max(axis=0)
    off_road = 1 - np.minimum(most_road / config.footprint_share, 1)
    weight = road.confidence * (config.estimate_weight if road.estimated else 1)
    factors = 1 - (1 - config.off_road_factor) * weight * off_road
    return found.scaled(factors, threshold, Fate.OFF_ROAD)
