"""Where a camera sits on the vehicle, and how the vehicle moves.

The vehicle's frame is that of REP 103: x ahead, y to the left, z up. A camera's optical frame has
x to the right, y down and z ahead.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ovood_ros.detections import Floats


@dataclass(frozen=True)
class Mount:
    """A camera's pose in the vehicle's frame, at one moment."""

    height_m: float
    """Above the road."""
    pitch_rad: float = 0.0
    """By how much it looks down."""
    roll_rad: float = 0.0
    """By how much its right side hangs down."""
    yaw_rad: float = 0.0
    """By how much it looks to the left."""
    x_m: float = 0.0
    y_m: float = 0.0
    road_z_m: float = 0.0
    """Of the road in the vehicle's frame: negative if that frame is above the ground."""
    frame_id: str = "base_footprint"
    """The name of the vehicle's frame."""
    body_frame: bool = False
    """The image's `frame_id` has x ahead and z up, unlike an optical frame."""

    @classmethod
    def of_pose(cls, pose: Floats, frame_id: str, road_z_m: float = 0.0) -> Mount:
        """`pose` (4, 4) takes a point from the optical frame to the vehicle's."""
        right, down, ahead, (x, y, z) = pose[:3].T.tolist()
        pitch = math.atan2(-ahead[2], math.hypot(ahead[0], ahead[1]))
        if math.hypot(ahead[0], ahead[1]) < 1e-6:  # Looking straight down, roll is the same as yaw.
            yaw, roll = math.atan2(right[0], -right[1]), 0.0
        else:
            yaw, roll = math.atan2(ahead[1], ahead[0]), math.atan2(-right[2], -down[2])
        return cls(z - road_z_m, pitch, roll, yaw, x, y, road_z_m, frame_id)

    @property
    def position_m(self) -> Floats:
        return np.array([self.x_m, self.y_m, self.road_z_m + self.height_m])

    @property
    def rotation(self) -> Floats:
        """(3, 3), which takes a direction from the optical frame to the vehicle's."""
        angles = self.yaw_rad, self.pitch_rad, self.roll_rad
        (cy, sy), (cp, sp), (cr, sr) = ((math.cos(a), math.sin(a)) for a in angles)
        return np.array(
            [
                [sy * cr - cy * sp * sr, -sy * sr - cy * sp * cr, cy * cp],
                [-cy * cr - sy * sp * sr, cy * sr - sy * sp * cr, sy * cp],
                [-cp * sr, -cp * cr, -sp],
            ]
        )


@dataclass(frozen=True)
class Odometry:
    """The motion of the vehicle's frame over the ground, at one moment."""

    velocity_mps: tuple[float, float]
    """Ahead and to the left."""
    yaw_rate_rps: float = 0.0
    """In radians a second, to the left."""
    pitch_rad: float = 0.0
    """Nose down, against any fixed level: only its changes count. Planar odometry gives 0."""
