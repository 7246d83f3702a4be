"""Where the camera is above the road in each frame, and how it has moved since the last one."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ovood_ros.config.vehicle import MountConfig
from ovood_ros.detections import Floats
from ovood_ros.frames import Frame
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import Ground
from ovood_ros.geometry.vehicle import Mount, Odometry
from ovood_ros.tracking.clock import USUAL_INTERVAL_S, FrameClock
from ovood_ros.tracking.picture_shift import PictureShift
from ovood_ros.tracking.pitch import PitchFilter

MEASURED_SIGMA_RAD = math.radians(0.03)
"""Of a turn between two frames, by the picture or by odometry."""
PARALLAX_SIGMAS = 0.3, 0.02
"""The picture's yaw and pitch are also off by these shares, since the scenery is not all far."""
TURN_SIGMA_RPS = 0.1
"""How fast the camera may turn where nothing measures it."""
LEAST_PITCHING_RPS = math.radians(0.4)
SOURCE_SHARE = 0.5
SOURCE_S = 1.0
"""Most vehicles' odometry and tf are planar, or nearly. They give the pitch only while, over about
that long, they show this share of the pitching in the picture, and of the least that counts."""
LEVEL = Mount(height_m=0.0)
"""Stands in for an unknown mount, so that the picture's shift can be taken for a turn."""


class Turn(NamedTuple):
    angle_rad: float
    sigma_rad: float = MEASURED_SIGMA_RAD


@dataclass(frozen=True)
class Step:
    """The camera's motion between two frames. Vectors are in the later optical frame."""

    duration_s: float = USUAL_INTERVAL_S
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    """(3, 3), which takes a direction from the earlier optical frame to the later."""
    turn_sigmas_rad: tuple[float, float] = (0.0, 0.0)
    """Of its yaw and its pitch."""
    velocity_mps: Floats | None = None
    """(3,) over the ground; None without odometry or a mount."""
    velocity_change_mps: Floats | None = None
    """(3,); None unless both frames have a velocity."""


def overridden(mount: Mount | None, config: MountConfig) -> Mount | None:
    """Lays the config's keys over what tf says."""
    angles = {"pitch": config.pitch_deg, "roll": config.roll_deg, "yaw": config.yaw_deg}
    keys = {f"{name}_rad": math.radians(angle) for name, angle in angles.items()}
    keys |= {"x_m": config.x_m, "y_m": config.y_m}
    given: dict[str, Any] = {key: value for key, value in keys.items() if value}
    if config.height_m:
        given = {"height_m": config.height_m, "pitch_rad": 0.0, "roll_rad": 0.0, **given}
        mount = mount or LEVEL
    return replace(mount, **given) if mount and given else mount


def ground_at_rest(frame: Frame, config: MountConfig) -> Ground | None:
    """The road as the mount alone gives it, if the frame has what positions need."""
    if not (frame.calibration and (mount := overridden(frame.mount, config))):
        return None
    return Ground(mount, math.radians(config.pitch_sigma_deg), math.radians(config.slope_sigma_deg))


@dataclass
class CameraMotion:
    pitch: PitchFilter
    picture: PictureShift = field(default_factory=PictureShift)
    clock: FrameClock = field(default_factory=FrameClock)
    pitching: dict[str, float] = field(default_factory=dict)
    """The mean square of the recent changes of pitch, by their source."""
    mount: Mount | None = None
    odometry: Odometry | None = None
    """These two are the last frame's."""

    @classmethod
    def of(cls, config: MountConfig) -> CameraMotion:
        return cls(PitchFilter(math.radians(config.pitch_sigma_deg)))

    @property
    def pitch_source(self) -> str:
        """tf comes first, since it gives the pitch against the road and not against the world."""
        least = SOURCE_SHARE**2 * self.pitching.get("picture", 0)
        return next((s for s in ("tf", "odometry") if self.pitching.get(s, 0) > least), "picture")

    def update(
        self, frame: Frame, config: MountConfig, far_road_y: float
    ) -> tuple[Ground | None, Step]:
        step_s, ground = self.clock.step_s(frame.stamp_ns), ground_at_rest(frame, config)
        mount, odometry = (ground.mount, frame.odometry) if ground else (None, None)
        yaw, pitch = self._measure_turns(frame, mount, odometry, step_s, far_road_y)
        unknown = Turn(0.0, TURN_SIGMA_RPS * min(step_s, 0.5))
        if pitch and self.pitch_source != "tf":
            slowed_mps = 0.0
            if odometry and self.odometry:
                slowed_mps = self.odometry.velocity_mps[0] - odometry.velocity_mps[0]
            self.pitch.update(*pitch, step_s, slowed_mps)
        else:
            self.pitch.reset()
        yaw, pitch = yaw or unknown, pitch or unknown

        # Both poses are in the vehicle's frame of this moment, with the road level.
        now = _turned(mount or LEVEL, 0, self.pitch.pitch_rad)
        earlier = self.mount if mount and self.mount else mount or LEVEL
        before = _turned(earlier, 0, self.pitch.pitch_rad - pitch.angle_rad)
        rotation = _turned(now, yaw.angle_rad, 0).rotation.T @ before.rotation
        velocity = change = None
        if odometry:
            velocity = _velocity_mps(now, odometry)
            if self.odometry:
                change = velocity - rotation @ _velocity_mps(before, self.odometry)
        if ground:
            sigma_rad = MEASURED_SIGMA_RAD if self.pitch_source == "tf" else self.pitch.sigma_rad
            ground = Ground(
                now, sigma_rad, math.hypot(ground.slope_sigma_rad, self.pitch.grade_rad)
            )
        self.mount, self.odometry = mount, odometry
        return ground, Step(step_s, rotation, (yaw.sigma_rad, pitch.sigma_rad), velocity, change)

    def _measure_turns(
        self,
        frame: Frame,
        mount: Mount | None,
        odometry: Odometry | None,
        step_s: float,
        far_road_y: float,
    ) -> tuple[Turn | None, Turn | None]:
        """The yaw to the left and the pitch down since the last frame, beyond the mount's own."""
        yaw, seen = self._turns_in_picture(frame, mount, far_road_y)
        least_rad = LEAST_PITCHING_RPS * min(step_s, 0.2)
        changes = {"picture": max(abs(seen.angle_rad) if seen else 0, least_rad)}
        if mount and self.mount:
            changes["tf"] = mount.pitch_rad - self.mount.pitch_rad
        if mount and odometry and self.odometry:
            yaw = Turn((self.odometry.yaw_rate_rps + odometry.yaw_rate_rps) / 2 * step_s)
            nose_down = odometry.pitch_rad - self.odometry.pitch_rad
            changes["odometry"] = nose_down * math.cos(mount.yaw_rad)
        kept = math.exp(-step_s / SOURCE_S)
        self.pitching = {
            source: kept * self.pitching.get(source, 0) + (1 - kept) * change**2
            for source, change in changes.items()
        }
        if self.pitch_source == "tf":
            return yaw, Turn(0.0)
        if self.pitch_source == "odometry":
            return yaw, Turn(changes["odometry"])
        return yaw, seen and Turn(seen.angle_rad - changes.get("tf", 0), seen.sigma_rad)

    def _turns_in_picture(
        self, frame: Frame, mount: Mount | None, far_road_y: float
    ) -> tuple[Turn | None, Turn | None]:
        lens = frame.calibration or Calibration.usual(frame.size_wh)
        (width, height), (focal_x, focal_y) = lens.size_wh, lens.focal_xy
        tilt = min(mount.pitch_rad, 1.5) if mount else 0.0
        horizon_y = (lens.centre_xy[1] - focal_y * math.tan(tilt)) / height if mount else far_road_y
        # Where the horizon is out of view, driving moves all of the picture.
        if not (shift := 0 < horizon_y < 1 and self.picture.measure(frame.rgb, horizon_y)):
            return None, None
        right, down = shift[0] * width / focal_x, shift[1] * width / focal_y
        angles = right * math.cos(tilt), -down * math.cos(tilt) ** 2
        yaw, pitch = (
            Turn(angle, math.hypot(MEASURED_SIGMA_RAD, share * angle))
            for angle, share in zip(angles, PARALLAX_SIGMAS, strict=True)
        )
        return yaw, pitch


def _turned(mount: Mount, yaw_rad: float, pitch_rad: float) -> Mount:
    return replace(mount, yaw_rad=mount.yaw_rad + yaw_rad, pitch_rad=mount.pitch_rad + pitch_rad)


def _velocity_mps(mount: Mount, odometry: Odometry) -> Floats:
    """Of the camera over the ground, in its optical frame."""
    (ahead, left), turn = odometry.velocity_mps, odometry.yaw_rate_rps
    level = np.array([ahead - turn * mount.y_m, left + turn * mount.x_m, 0.0])
    return np.asarray(level @ mount.rotation)
