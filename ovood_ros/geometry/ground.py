"""Where a box stands on a flat road, in the camera's optical frame (x right, y down, z ahead)."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from ovood_ros.detections import Detections, Fate, Floats
from ovood_ros.geometry.camera import Calibration

MAX_RANGE_M = 200.0
EDGE_SIGMA = 0.03
"""The standard deviation of a box's edge, as a share of its size. One pixel is added to it."""
HEIGHT_SIGMA = 0.02
CUT_OFF_SIGMA = 0.5
"""The standard deviation as a share of the distance, if the frame's edge hides the object's
foot."""
POINT_SPACING_M = 0.05


class Mount(Protocol):
    """How the camera sits above the road. The config's `mount` section has these fields."""

    @property
    def height_m(self) -> float: ...
    @property
    def pitch_deg(self) -> float: ...
    @property
    def roll_deg(self) -> float: ...
    @property
    def pitch_sigma_deg(self) -> float: ...


def with_positions(
    found: Detections, calibration: Calibration, mount: Mount, size_wh: tuple[int, int]
) -> Detections:
    """Fills in the position and covariance of each published box."""
    rows = found.fates == Fate.PUBLISHED
    if not rows.any():
        return found
    positions, covariances = found.positions_m.copy(), found.covariances_m2.copy()
    positions[rows], covariances[rows] = locate(found.boxes_xyxy[rows], calibration, mount, size_wh)
    return replace(found, positions_m=positions, covariances_m2=covariances)


def locate(
    boxes_xyxy: Floats, calibration: Calibration, mount: Mount, size_wh: tuple[int, int]
) -> tuple[Floats, Floats]:
    """Projects the middle of each box's lower edge onto the road.

    Returns the positions (N, 3) and their covariances (N, 3, 3), which are NaN where unknown.
    """
    feet = boxes_xyxy[:, 2:].astype(float)
    sizes = feet - boxes_xyxy[:, :2]
    feet[:, 0] -= sizes[:, 0] / 2
    cut_off = feet[:, 1] >= 0.995 * size_wh[1]
    rays = calibration.rays(feet, size_wh)

    pitch, roll = math.radians(mount.pitch_deg), math.radians(mount.roll_deg)
    across = np.array([math.sin(roll), math.cos(roll)])
    down = np.array([*across * math.cos(pitch), math.sin(pitch)])
    ahead = np.array([*across * -math.sin(pitch), math.cos(pitch)])
    descent = rays @ down
    descent[~(descent * MAX_RANGE_M > mount.height_m)] = np.nan
    depth = mount.height_m / descent
    positions = rays * depth[:, None]

    # Errors of pitch and height move the point along its ray, those of the edges along the road.
    stretch = math.radians(mount.pitch_sigma_deg) * (rays @ ahead) / descent
    stretch = np.hypot(stretch, np.where(cut_off, CUT_OFF_SIGMA, HEIGHT_SIGMA))
    focal_px = calibration.focal_xy[0] * size_wh[0] / calibration.size_wh[0]
    edge_m = (1 + EDGE_SIGMA * sizes) * (depth / focal_px)[:, None]
    errors = np.eye(3) - (rays / descent[:, None])[:, :, None] * down
    errors[:, :, :2] *= edge_m[:, None]
    errors[:, :, 2] = positions * stretch[:, None]
    return positions.astype(np.float32), (errors @ errors.transpose(0, 2, 1)).astype(np.float32)


def extents_m(
    found: Detections, calibration: Calibration | None, size_wh: tuple[int, int]
) -> Floats:
    """(N, 2) width and height; NaN where the position is unknown."""
    if calibration is None:
        return np.full((len(found), 2), np.nan, np.float32)
    corners = calibration.rays(found.boxes_xyxy.reshape(-1, 2), size_wh).reshape(-1, 2, 3)
    spans = np.nan_to_num(np.abs(corners[:, 1, :2] - corners[:, 0, :2]))
    return np.asarray(spans * found.positions_m[:, 2:], np.float32)


def footprint_points(
    found: Detections, calibration: Calibration | None, size_wh: tuple[int, int]
) -> Floats:
    """(M, 3): a small upright wall of points for each located object.

    It starts above the road and is at least 0.3 m high, since costmaps drop low points as ground.
    """
    walls = [np.empty((0, 3))]
    for foot, (width, height) in zip(
        found.positions_m, extents_m(found, calibration, size_wh), strict=True
    ):
        if np.isfinite(width):
            across = np.linspace(-width / 2, width / 2, min(2 + int(width / POINT_SPACING_M), 200))
            x, y = np.meshgrid(across, -np.linspace(0.1, np.clip(height, 0.3, 2), 3))
            walls.append(foot + np.stack([x, y, 0 * x], axis=-1).reshape(-1, 3))
    return np.concatenate(walls).astype(np.float32)
