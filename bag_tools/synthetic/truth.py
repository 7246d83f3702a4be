"""The exact truth of each frame of a drive. It needs no rendering."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from bag_tools.synthetic.drive import START_NS, Drive, Obstacle, Pose
from bag_tools.synthetic.pinhole import project
from bag_tools.synthetic.sprites import sprite
from ovood_ros.detections import Floats
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount, Odometry
from ovood_ros.objects import Pair

MIN_DEPTH_M = 0.5
SAMPLES = 32
"""Along each side of an object, to measure its visible share."""
UNIT_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


@dataclass(frozen=True)
class TrueObject:
    id: int
    """Its place in `Drive.obstacles`."""
    name: str
    box_xyxy: tuple[float, float, float, float]
    """With its hidden parts, but cut at the picture's edge."""
    visible: float
    """The share of it that is in the picture and not behind another."""
    position_m: tuple[float, float, float]
    """In the vehicle's frame: on the road, under the middle of the side that faces the camera."""
    width_m: float
    height_m: float
    velocity_mps: Pair
    """Over the ground, along the vehicle's x and y."""
    closing_speed_mps: float
    """Along the camera's heading."""
    time_to_contact_s: float
    """Until it is level with the camera; infinite if it does not come closer."""

    @property
    def range_m(self) -> float:
        return math.hypot(*self.position_m[:2])


@dataclass(frozen=True)
class Moment:
    """All that is true at one frame."""

    time_s: float
    stamp_ns: int
    calibration: Calibration
    mount: Mount
    """At rest, as `/tf_static` has it."""
    true_mount: Mount
    """With the body's pitch. Its `pitch_rad` is the camera's true pitch."""
    odometry: Odometry
    """With the body's pitch."""
    pose: Pose
    objects: tuple[TrueObject, ...]
    """Those that reach into the picture, hidden or not."""


@dataclass(frozen=True)
class Placed:
    """An obstacle as the camera sees it."""

    id: int
    obstacle: Obstacle
    foot_xy: Floats
    corners_px: Floats
    """(4, 2), in the order of `UNIT_CORNERS`."""

    @property
    def to_pixels(self) -> Floats:
        """The homography from the unit square."""
        corners = self.corners_px.astype(np.float32)
        return np.asarray(cv2.getPerspectiveTransform(UNIT_CORNERS, corners))

    def covers(self, pixels: Floats) -> Floats:
        """Its opacity, from 0 to 1, at each of the pixels (N, 2)."""
        unit = cv2.perspectiveTransform(pixels[None], np.linalg.inv(self.to_pixels))[0]
        alpha = sprite(self.obstacle.picture)[..., 3]
        x, y = (unit.clip(0, 0.9999) * alpha.shape[::-1]).astype(int).T
        return np.asarray(alpha[y, x] / 255 * ((unit >= 0) & (unit <= 1)).all(axis=1))


def moments(drive: Drive) -> list[Moment]:
    return [moment(drive, index / drive.rate_hz) for index in range(len(drive))]


def moment(drive: Drive, time_s: float) -> Moment:
    standing = [placed for placed in in_view(drive, time_s) if not placed.obstacle.painted]
    objects = [
        _true_object(drive, time_s, placed, standing[row + 1 :])
        for row, placed in enumerate(standing)
    ]
    return Moment(
        time_s,
        START_NS + round(time_s * 1e9),
        drive.calibration,
        drive.mount,
        drive.true_mount(time_s),
        Odometry((drive.speed_mps, 0.0), drive.yaw_rate_rps, drive.body_pitch_rad(time_s)),
        drive.pose(time_s),
        tuple(sorted(objects, key=lambda found: found.id)),
    )


def in_view(drive: Drive, time_s: float) -> list[Placed]:
    """In the order of drawing: paint first, and then from far to near."""
    pose, mount, found = drive.pose(time_s), drive.true_mount(time_s), []
    for number, obstacle in enumerate(drive.obstacles):
        foot = pose.to_vehicle(obstacle.place_m + time_s * np.array(obstacle.velocity_mps))
        yaw = -pose.heading_rad if obstacle.painted else drive.mount.yaw_rad
        right = np.array([math.sin(yaw), -math.cos(yaw), 0]) * obstacle.width_m
        up = np.array([math.cos(yaw), math.sin(yaw), 0] if obstacle.painted else [0, 0, 1])
        corners = (*foot, 0) + (UNIT_CORNERS - (0.5, 1)) @ [right, -up * obstacle.height_m]
        pixels, depths = project(corners, drive.calibration, mount)
        inside = (pixels.max(axis=0) > 0) & (pixels.min(axis=0) < drive.calibration.size_wh)
        if depths.min() > MIN_DEPTH_M and inside.all():
            placed = Placed(number, obstacle, foot, pixels)
            found.append(((not obstacle.painted, -depths[-1], number), placed))
    return [placed for _, placed in sorted(found)]


def _true_object(
    drive: Drive, time_s: float, placed: Placed, nearer: Sequence[Placed]
) -> TrueObject:
    obstacle, mount, size_wh = placed.obstacle, drive.mount, drive.calibration.size_wh
    corners, (x, y) = placed.corners_px.clip(0, size_wh), placed.foot_xy.tolist()
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    vx, vy = (obstacle.velocity_mps @ drive.pose(time_s).rotation).tolist()
    heading = np.array([math.cos(mount.yaw_rad), math.sin(mount.yaw_rad)])
    turning = drive.yaw_rate_rps
    closing = float(heading @ (drive.speed_mps - vx - turning * y, turning * x - vy))
    gap_m = float(heading @ (x - mount.x_m, y - mount.y_m))
    return TrueObject(
        placed.id,
        obstacle.name,
        (left, top, right, bottom),
        _visible_share(placed, nearer, size_wh),
        (x, y, 0.0),
        obstacle.width_m,
        obstacle.height_m,
        (vx, vy),
        closing,
        gap_m / closing if closing > 0 else math.inf,
    )


def _visible_share(placed: Placed, nearer: Sequence[Placed], size_wh: tuple[int, int]) -> float:
    unit = (np.indices((SAMPLES, SAMPLES)).reshape(2, -1).T + 0.5) / SAMPLES
    pixels = cv2.perspectiveTransform(unit[None], placed.to_pixels)[0].astype(float)
    whole = placed.covers(pixels)
    seen = whole * ((pixels >= 0) & (pixels < size_wh)).all(axis=1)
    for other in nearer:
        seen *= 1 - other.covers(pixels)
    return float(seen.sum() / max(whole.sum(), 1e-9))
