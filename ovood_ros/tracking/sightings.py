"""Boxes as the Kalman filter measures them: as directions and angular sizes, free of the lens."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import Ground

EDGE_SIGMA_PX = 1.0
EDGE_SIGMA = 0.04
"""The standard deviation of a box's edge is that many pixels, plus this share of its size."""
HIDDEN_FOOT_SIGMA_RAD = 0.1
"""Of a foot that the frame's edge or the bonnet hides."""

_ENDS = [0, 3, 0, 1, 0, 1, 2, 1], [2, 3, 2, 1, 0, 3, 2, 3]
"""The columns of the two ends of a box's lower, upper, left and right edge."""


class Sightings(NamedTuple):
    values: Floats
    """(N, 4): x/z and y/z of the middle of the lower edge, and the logarithms of width/z and
    height/z."""
    variances: Floats
    """(N, 4)"""
    inverse_depths: Floats
    """(N,) 1/z of that point on the road; NaN where it is on none."""

    def take(self, rows: NDArray[np.intp]) -> Sightings:
        return Sightings(*(column.take(rows, 0) for column in self))


def sight(
    boxes_xyxy: Floats,
    size_wh: tuple[int, int],
    calibration: Calibration | None,
    ground: Ground | None,
    ignored: Floats | None = None,
) -> Sightings:
    """`ignored` is the mask of the vehicle's own body, if there is one."""
    points = (boxes_xyxy[:, _ENDS[0]] + boxes_xyxy[:, _ENDS[1]]).reshape(-1, 2) / 2
    lens = calibration or Calibration.usual(size_wh)
    rays = lens.rays(points, size_wh).reshape(-1, 4, 3)
    inverse_depths = ground.inverse_depths(rays[:, 0]) if ground else np.full(len(rays), np.nan)
    if np.isnan(rays).any():  # The lens model has no solution there, but tracking needs none.
        usual = Calibration.usual(size_wh).rays(points, size_wh).reshape(-1, 4, 3)
        rays = np.where(np.isnan(rays), rays[:, :1] + usual - usual[:, :1], rays)
        rays = np.where(np.isnan(rays), usual, rays)

    sizes_px = np.maximum(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 1)
    sizes = np.maximum(np.abs(rays[:, [3, 0], [0, 1]] - rays[:, [2, 1], [0, 1]]), 1e-4)
    edges = EDGE_SIGMA_PX / sizes_px + EDGE_SIGMA
    sigmas = np.concatenate([edges * sizes, 1.5 * edges], axis=1)

    hidden = boxes_xyxy[:, 3] >= 0.995 * size_wh[1]
    if ignored is not None:
        below = (points[::4] / size_wh + (0, 0.005)).clip(0, 0.999) * ignored.shape[::-1]
        hidden |= ignored[below[:, 1].astype(int), below[:, 0].astype(int)] > 0.5
    sigmas[hidden, 1::2] = HIDDEN_FOOT_SIGMA_RAD, 1
    cut = (boxes_xyxy[:, 0] <= 0.005 * size_wh[0]) | (boxes_xyxy[:, 2] >= 0.995 * size_wh[0])
    sigmas[cut, ::2] *= 5
    return Sightings(np.hstack([rays[:, 0, :2], np.log(sizes)]), sigmas**2, inverse_depths)
