"""The camera model: from a `CameraInfo` to the ray through each pixel."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.errors import InputError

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

    @classmethod
    def usual(cls, size_wh: tuple[int, int]) -> Calibration:
        """A pinhole that sees 53° across, for tracking without a calibration. Not for metres."""
        width, height = size_wh
        return cls(size_wh, (width, width), ((width - 1) / 2, (height - 1) / 2))

    def rays(self, points_xy: Floats, size_wh: tuple[int, int]) -> Floats:
        """Returns the ray (N, 3), with z = 1, through each point.

        The frame may be a scaled copy of the calibrated one. A ray is NaN if the frame has another
        aspect ratio, or if the lens model has no solution.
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
        if self.fisheye:
            rays[:, :2] = cv2.fisheye.undistortPoints(pixels[None], *self._lens).reshape(-1, 2)
        else:
            ideal = cv2.undistortImagePoints(pixels[None], *self._lens, None, _UNTIL_CONVERGED)
            rays[:, :2] = (ideal.reshape(-1, 2) - self.centre_xy) / self.focal_xy
        back = self.pixels(rays, self.size_wh) - 0.5
        rays[np.abs(back - pixels).max(axis=1) > 0.5] = np.nan  # OpenCV fails without saying so.
        return rays

    def pixels(self, rays: Floats, size_wh: tuple[int, int]) -> Floats:
        """The point (N, 2) at which each ray, with z = 1, shows: the inverse of `rays`."""
        if self.distortion:
            project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
            points = project(rays[None], np.zeros(3), np.zeros(3), *self._lens)[0].reshape(-1, 2)
        else:
            points = rays[:, :2] * self.focal_xy + self.centre_xy
        return np.asarray((points + 0.5) * size_wh / self.size_wh)

    @property
    def _lens(self) -> tuple[Floats, Floats]:
        (fx, fy), (cx, cy) = self.focal_xy, self.centre_xy
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), np.array(self.distortion)
