"""Where the camera is above the road in each frame, and how it has moved since the last one."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ovood_ros.config.vehicle import MountConfig
from ovood_ros.detections import Floats
from ovood_ros.frames import Frame
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import Ground
from ovood_ros.geometry.vehicle import Mount, Odometry
from ovood_ros.tracking.picture_shift import PictureShift
from ovood_ros.tracking.pitch import PitchFilter

USUAL_INTERVAL_S = 0.1
"""The time that is assumed between frames whose stamps do not advance."""
MEASURED_SIGMA_RAD = math.radians(0.03)
"""Of a turn between two frames, by the picture or by odometry."""
PICTURE_SHARE_SIGMA = 0.1
"""The picture's measure is also off by this share of the turn, through parallax."""
TURN_SIGMA_RPS = 0.1
"""How fast the camera may turn where nothing measures it."""
LEVEL = Mount(height_m=0.0)
"""Stands in for an unknown mount, so that the picture's shift can be taken for a turn."""


@dataclass(frozen=True)
class Step:
    """The camera's motion between two frames. Vectors are in the later optical frame."""

    duration_s: float = USUAL_INTERVAL_S
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    """(3, 3), which takes a direction from the earlier optical frame to the later."""
    turn_sigmas_rad: tuple[float, float] = (TURN_SIGMA_RPS * USUAL_INTERVAL_S,) * 2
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
    given: dict[str, float] = {key: value for key, value in keys.items() if value}
    if config.height_m:
        given = {"height_m": config.height_m, "pitch_rad": 0.0, "roll_rad": 0.0, **given}
        mount = mount or LEVEL
    return replace(mount, **given) if mount and given else mount  # type: ignore[arg-type]


def unfollowed(frame: Frame, config: MountConfig) -> Ground | None:
    """The road as the mount alone gives it, if the frame has what positions need."""
    if not (frame.calibration and (mount := overridden(frame.mount, config))):
        return None
    return Ground(mount, math.radians(math.hypot(config.pitch_sigma_deg, config.slope_sigma_deg)))


@dataclass
class CameraMotion:
    pitch: PitchFilter
    picture: PictureShift = field(default_factory=PictureShift)
    stamp_ns: int | None = None
    mount: Mount | None = None
    odometry: Odometry | None = None
    """These three are the last frame's."""
    pitch_source: str = "picture"
    """`tf` or `odometry`, once it has shown a change of pitch. Most never do."""

    @classmethod
    def of(cls, config: MountConfig) -> "CameraMotion":
        return cls(PitchFilter(math.radians(config.pitch_sigma_deg)))

    def update(
        self, frame: Frame, config: MountConfig, far_road_y: float
    ) -> tuple[Ground | None, Step]:
        elapsed_s = 0 if self.stamp_ns is None else (frame.stamp_ns - self.stamp_ns) / 1e9
        step_s, self.stamp_ns = elapsed_s if elapsed_s > 0 else USUAL_INTERVAL_S, frame.stamp_ns
        ground = unfollowed(frame, config)
        mount, odometry = (ground.mount, frame.odometry) if ground else (None, None)
        now = mount or LEVEL
        before = self.mount if mount and self.mount else now
        earlier, self.mount, self.odometry = self.odometry, mount, odometry
        both = (earlier, odometry) if earlier and odometry else None
        if now.pitch_rad != before.pitch_rad:
            self.pitch_source = "tf"
        elif both and both[0].pitch_rad != both[1].pitch_rad and self.pitch_source != "tf":
            self.pitch_source = "odometry"

        # The turns of the vehicle's body, each with its standard deviation.
        yaw, pitch = (
            (None, None)
            if both and self.pitch_source != "picture"
            else self._turn_in_picture(frame, mount, far_road_y)
        )
        if both:
            yaw = (both[0].yaw_rate_rps + both[1].yaw_rate_rps) / 2 * step_s, MEASURED_SIGMA_RAD
        if mount and self.pitch_source == "tf":
            pitch = 0.0, MEASURED_SIGMA_RAD
        elif both and self.pitch_source == "odometry":
            nose_down = both[1].pitch_rad - both[0].pitch_rad
            pitch = nose_down * math.cos(now.yaw_rad), MEASURED_SIGMA_RAD
        unknown = 0.0, TURN_SIGMA_RPS * min(step_s, 0.5)
        (yaw_rad, yaw_sigma), (pitch_rad, pitch_sigma) = yaw or unknown, pitch or unknown

        self.pitch.update(pitch_rad if pitch else None, pitch_sigma, step_s)
        turned = replace(now, yaw_rad=now.yaw_rad + yaw_rad, pitch_rad=now.pitch_rad + pitch_rad)
        rotation = turned.rotation.T @ before.rotation
        if ground:
            followed = replace(now, pitch_rad=now.pitch_rad + self.pitch.pitch_rad)
            sigma_rad = 0.0 if self.pitch_source == "tf" else self.pitch.sigma_rad
            ground = Ground(followed, math.hypot(sigma_rad, math.radians(config.slope_sigma_deg)))
        velocity = change = None
        if ground and odometry:
            velocity = _velocity_mps(ground.mount, odometry)
            if earlier:
                last = replace(ground.mount, pitch_rad=ground.mount.pitch_rad - pitch_rad)
                change = velocity - rotation @ _velocity_mps(last, earlier)
        return ground, Step(step_s, rotation, (yaw_sigma, pitch_sigma), velocity, change)

    def _turn_in_picture(
        self, frame: Frame, mount: Mount | None, far_road_y: float
    ) -> tuple[tuple[float, float], tuple[float, float]] | tuple[None, None]:
        lens = frame.calibration or Calibration.usual(frame.size_wh)
        horizon_y = far_road_y
        if mount:
            above_px = lens.focal_xy[1] * math.tan(min(mount.pitch_rad, 1.5))
            horizon_y = (lens.centre_xy[1] - above_px) / lens.size_wh[1]
        # Where the horizon is out of view, driving moves all of the picture.
        shift = self.picture.measure(frame.rgb, horizon_y) if 0 < horizon_y < 1 else None
        if shift is None:
            return None, None
        squeeze = math.cos(mount.pitch_rad) ** 2 if mount else 1.0
        yaw = shift[0] * lens.size_wh[0] / lens.focal_xy[0]
        pitch = -shift[1] * lens.size_wh[0] / lens.focal_xy[1] * squeeze
        return (
            (yaw, math.hypot(MEASURED_SIGMA_RAD, 3 * PICTURE_SHARE_SIGMA * yaw)),
            (pitch, math.hypot(MEASURED_SIGMA_RAD, PICTURE_SHARE_SIGMA * pitch)),
        )


def _velocity_mps(mount: Mount, odometry: Odometry) -> Floats:
    """Of the camera over the ground, in its optical frame."""
    (ahead, left), turn = odometry.velocity_mps, odometry.yaw_rate_rps
    return np.array([ahead - turn * mount.y_m, left + turn * mount.x_m, 0.0]) @ mount.rotation
