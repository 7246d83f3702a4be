"""One frame's obstacles and free road, as the points with which a costmap marks and clears."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ovood_ros.config.vehicle import MountConfig
from ovood_ros.detections import NO_TRACK, Fate, Floats
from ovood_ros.frames import Frame, Result
from ovood_ros.geometry.ground import extents_m
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.objects import VehicleObject
from ovood_ros.tracking.camera_motion import overridden
from ovood_ros.wire.messages import OPTICAL_TO_BODY

POINT_SPACING_M = 0.04
MAX_WALL_POINTS = 400
RAY_STEP_RAD = 0.0008
"""So a ray ends in each 5 cm cell on the edge of a 60 m costmap, and none inside is missed."""
RAY_LENGTH_M = 100.0
OPAQUE_HEIGHT_M = 1.0
"""An obstacle this high hides the road behind it."""


@dataclass(frozen=True)
class Surroundings:
    obstacles: list[VehicleObject]
    """Those with a position: every published box, and the tracks that are out of sight."""
    all_located: bool
    mount: Mount
    """By which a subscriber will bring the image's frame back to the vehicle's."""
    frame: Frame

    @classmethod
    def of(cls, frame: Frame, result: Result, config: MountConfig) -> Surroundings | None:
        """None if the frame has no positions."""
        if not (frame.calibration and (mount := overridden(frame.mount, config))):
            return None
        every = [*result.objects, *_unconfirmed(frame, result, mount)]
        located = [found for found in every if found.located]
        return cls(located, len(located) == len(every), frame.mount or mount, frame)

    @property
    def rotation(self) -> Floats:
        """(3, 3), which takes a direction from the vehicle's frame to the image's."""
        to_optical = self.mount.rotation.T
        return OPTICAL_TO_BODY @ to_optical if self.mount.body_frame else to_optical

    def in_image_frame(self, points_m: Floats) -> Floats:
        return (points_m - self.mount.position_m) @ self.rotation.T

    def marking_points(self) -> Floats:
        """(N, 3): for each obstacle an upright wall that faces the camera.

        It starts above the road and is at least 0.3 m high, since costmaps drop low points.
        """
        walls = [np.empty((0, 3))]
        for found in self.obstacles:
            bearing, _ = self._polar(found)
            count = min(2 + int(found.width_m / POINT_SPACING_M), MAX_WALL_POINTS)
            across = (np.arange(count) / (count - 1) - 0.5) * found.width_m
            top_m = min(max(found.height_m, 0.3), 2.0)
            row = across[:, None] * (-math.sin(bearing), math.cos(bearing), 0) + found.position_m
            walls += [np.add(row, (0, 0, z)) for z in (0.1, (0.1 + top_m) / 2, top_m)]
        return self.in_image_frame(np.concatenate(walls))

    def clearing_points(self) -> Floats:
        """(N, 3): the ends of rays over the road in view. They stop at what hides the road."""
        low, high = self._field_of_view()
        bearings = np.arange(low, high, RAY_STEP_RAD)
        cos, sin, lengths = np.cos(bearings), np.sin(bearings), np.full(len(bearings), RAY_LENGTH_M)
        for found in self.obstacles:
            if found.height_m >= OPAQUE_HEIGHT_M:
                bearing, range_m = self._polar(found)
                along = cos * math.cos(bearing) + sin * math.sin(bearing)
                behind = along >= math.cos(math.atan2(found.width_m / 2, range_m))
                lengths[behind] = np.minimum(lengths[behind], range_m)
        ends = np.column_stack([lengths * cos, lengths * sin, 0 * cos - self.mount.height_m])
        return self.in_image_frame(ends + self.mount.position_m)

    def _polar(self, found: VehicleObject) -> tuple[float, float]:
        """Its bearing and range on the road, from the camera."""
        x, y = found.position_m[0] - self.mount.x_m, found.position_m[1] - self.mount.y_m
        return math.atan2(y, x), math.hypot(x, y)

    def _field_of_view(self) -> tuple[float, float]:
        """The bearings that the picture spans at its middle height, where its lens model holds."""
        (width, height), calibration = self.frame.size_wh, self.frame.calibration
        assert calibration
        pixels = np.column_stack([np.linspace(0, width, 17), np.full(17, height / 2)])
        sides = calibration.rays(pixels, (width, height))[:, 0]
        turns = -np.arctan(sides[np.isfinite(sides)]) + self.mount.yaw_rad
        return (turns.min(), turns.max()) if len(turns) else (0.0, 0.0)


def _unconfirmed(frame: Frame, result: Result, mount: Mount) -> list[VehicleObject]:
    """The published hazards that are not yet among the result's objects."""
    published = result.candidates.fates == Fate.PUBLISHED.value
    published[[own.row for own in result.objects if not own.road_user and own.row >= 0]] = False
    if not published.any():
        return []
    found = result.candidates[published]
    feet = found.positions_m @ mount.rotation.T + mount.position_m
    sizes = extents_m(found, frame.calibration, frame.size_wh)
    columns = found.labels, found.names, found.scores.tolist(), feet.tolist(), sizes.tolist()
    return [
        VehicleObject(
            *(NO_TRACK, False, label, name, score),
            position_m=(x, y, mount.road_z_m),
            width_m=width_m,
            height_m=height_m,
        )
        for label, name, score, (x, y, _), (width_m, height_m) in zip(*columns, strict=True)
    ]
