"""The flat road, in the camera's optical frame (x right, y down, z ahead)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ovood_ros.detections import Detections, Floats
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount

MAX_RANGE_M = 200.0
MAX_ROLL_RAD = np.pi / 4
"""Beyond it, the lower edge of a box is not where the object stands."""


@dataclass(frozen=True)
class Ground:
    """The road's plane, as the camera sees it in one frame."""

    mount: Mount
    """With the pitch of this moment."""
    pitch_sigma_rad: float
    slope_sigma_rad: float
    """Of the road where an object stands, against the road under the vehicle."""

    @cached_property
    def rotation(self) -> Floats:
        return self.mount.rotation

    @property
    def down(self) -> Floats:
        """The plane's normal."""
        return np.asarray(-self.rotation[2])

    def inverse_depths(self, rays: Floats) -> Floats:
        """1/z where each ray (N, 3), with z = 1, meets the road; NaN if it does not in range."""
        inverse = rays @ self.down / self.mount.height_m
        upright = abs(self.mount.roll_rad) <= MAX_ROLL_RAD
        return np.where(upright & (inverse > 1 / MAX_RANGE_M), inverse, np.nan)


def extents_m(
    found: Detections, calibration: Calibration | None, size_wh: tuple[int, int]
) -> Floats:
    """(N, 2) width and height; NaN where the position is unknown."""
    if calibration is None:
        return np.full((len(found), 2), np.nan, np.float32)
    corners = calibration.rays(found.boxes_xyxy.reshape(-1, 2), size_wh).reshape(-1, 2, 3)
    spans = np.nan_to_num(np.abs(corners[:, 1, :2] - corners[:, 0, :2]))
    return np.asarray(spans * found.positions_m[:, 2:], np.float32)
