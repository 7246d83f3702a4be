"""Where a box stands on a flat road, in the camera's optical frame (x right, y down, z ahead)."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ovood_ros.config.vehicle import MountConfig
from ovood_ros.detections import Detections, Floats
from ovood_ros.errors import InputError

MAX_RANGE_M = 200.0
EDGE_SIGMA = 0.03
"""Of a box's edge, as a share of its size, on top of one pixel."""
HEIGHT_SIGMA = 0.02
CUT_OFF_SIGMA = 0.5
"""Of the distance, as a share, where the frame's lower edge hides the foot of the object."""
POINT_SPACING_M = 0.05

_COEFFICIENTS = {
    "plumb_bob": (4, 5, 8),
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
    "fisheye": (4,),
}
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 0.01)


@dataclass(frozen=True)
class Calibration:
    size_wh: tuple[int, int]
    focal_xy: tuple[float, float]
    centre_xy: tuple[float, float]
    distortion: tuple[float, ...] = ()
    """OpenCV's coefficients."""
    fisheye: bool = False

    @classmethod
    def from_message(cls, info: Any, image_topic: str = "") -> Calibration | None:
        """From a `CameraInfo` of ROS 1 or 2; None if it says that the camera is uncalibrated.

        As is usual in ROS, a topic named like `image_rect` carries undistorted pictures.
        """
        k, p, d = (getattr(info, name if hasattr(info, "k") else name.upper()) for name in "kpd")
        model, distortion = info.distortion_model.strip().lower(), tuple(map(float, d))
        pinhole = np.array([[k[0], k[4]], [k[2], k[5]]], float)
        if re.search(r"(^|[/_])rect(ified)?($|[/_])", image_topic) and p[0] > 0:
            pinhole, model, distortion = np.array([[p[0], p[5]], [p[2], p[6]]], float), "", ()
        roi = info.roi
        size = np.array([roi.width or info.width, roi.height or info.height], int)
        if not (min(*pinhole[0], *size) > 0 and np.isfinite([*pinhole.flat, *distortion]).all()):
            return None
        fisheye = model in ("equidistant", "fisheye")
        if fisheye and not any(distortion[4:]):
            distortion = (*distortion, 0.0, 0.0, 0.0, 0.0)[:4]
        if not (fisheye or any(distortion)):
            distortion = ()
        elif len(distortion) not in _COEFFICIENTS.get(model, ()):
            raise InputError(
                f"CameraInfo: the distortion model '{model}' with {len(distortion)} coefficients "
                "is not supported; use plumb_bob, rational_polynomial or equidistant"
            )
        binning = np.maximum([info.binning_x, info.binning_y], 1)
        centre = (pinhole[1] - [roi.x_offset, roi.y_offset] + 0.5) / binning - 0.5
        size_wh, focal_xy, centre_xy = (
            tuple(pair.tolist()) for pair in (size // binning, pinhole[0] / binning, centre)
        )
        return cls(size_wh, focal_xy, centre_xy, distortion, fisheye)

    def rays(self, points_xy: Floats, size_wh: tuple[int, int]) -> Floats:
        """(N, 3) with z = 1, for points of a frame that may be a scaled copy of the calibrated one.

        NaN where the frame has another shape, or where the lens model has no answer.
        """
        rays = np.ones((len(points_xy), 3))
        scale_x, scale_y = self.size_wh[0] / size_wh[0], self.size_wh[1] / size_wh[1]
        if abs(scale_x / scale_y - 1) > 0.01:
            return rays * np.nan
        # A calibration counts from the middle of the first pixel, a box from its corner.
        pixels = points_xy * np.array([scale_x, scale_y]) - 0.5
        if not (self.distortion and len(pixels)):
            rays[:, :2] = (pixels - self.centre_xy) / self.focal_xy
            return rays
        (fx, fy), (cx, cy) = self.focal_xy, self.centre_xy
        lens = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(self.distortion)
        if self.fisheye:
            rays[:, :2] = cv2.fisheye.undistortPoints(pixels[None], *lens).reshape(-1, 2)
        else:
            ideal = cv2.undistortImagePoints(pixels[None], *lens, None, _UNTIL_CONVERGED)
            rays[:, :2] = (ideal.reshape(-1, 2) - self.centre_xy) / self.focal_xy
        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        back = project(rays[None], np.zeros(3), np.zeros(3), *lens)[0].reshape(-1, 2)
        rays[np.abs(back - pixels).max(axis=1) > 0.5] = np.nan  # OpenCV fails without saying so.
        return rays


def locate(
    boxes_xyxy: Floats, calibration: Calibration, mount: MountConfig, size_wh: tuple[int, int]
) -> tuple[Floats, Floats]:
    """The middle of each box's lower edge: (N, 3) and its covariance (N, 3, 3), NaN if unknown."""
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
