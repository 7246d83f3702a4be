"""What a generated drive consists of, and where the vehicle and its camera are at any time.

The world's frame is the vehicle's frame at the start: x ahead, y to the left, z up from the road.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.objects import Pair

CAMERA = Calibration((1280, 720), (1200.0, 1200.0), (639.5, 359.5))
MOUNT = Mount(1.4, math.radians(2), x_m=1.5)
START_NS = 1_000_000_000


@dataclass(frozen=True)
class Obstacle:
    """A flat picture that stands on the road and faces the camera."""

    picture: Path | str
    """An RGBA file, or the name of one of `things.THINGS`. It is stretched to the size."""
    width_m: float
    height_m: float
    place_m: Pair
    """In the world, at the start."""
    velocity_mps: Pair = (0.0, 0.0)
    painted: bool = False
    """It is paint on the road and no hazard: `height_m` is its length, and it has no truth."""

    @property
    def name(self) -> str:
        return Path(self.picture).stem


@dataclass(frozen=True)
class Pose:
    """Of the vehicle in the world."""

    x_m: float
    y_m: float
    heading_rad: float

    @property
    def rotation(self) -> Floats:
        """(2, 2), which takes a direction from the vehicle's frame to the world's."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return np.array([[cos, -sin], [sin, cos]])

    def to_world(self, points_xy: Floats) -> Floats:
        return np.asarray(points_xy @ self.rotation.T + (self.x_m, self.y_m))

    def to_vehicle(self, points_xy: Floats) -> Floats:
        return np.asarray((points_xy - (self.x_m, self.y_m)) @ self.rotation)


@dataclass(frozen=True)
class Drive:
    """A drive at a steady speed and yaw rate, on a flat road that bends with it."""

    street: Path | None = None
    """A photograph, which gives the scenery and the asphalt. None: a rendered landscape."""
    whole_street: bool = False
    """Drive into the photograph itself, with all that is in it. It stays sharp for about 4 m."""
    obstacles: tuple[Obstacle, ...] = ()
    speed_mps: float = 10.0
    yaw_rate_rps: float = 0.0
    pitching_deg: float = 0.0
    """The amplitude of a sine. The body pitches about the camera, which thus keeps its place."""
    pitching_hz: float = 1.2
    pitching_phase_rad: float = 0.0
    rate_hz: float = 10.0
    duration_s: float = 3.0
    calibration: Calibration = CAMERA
    """A pinhole, without distortion."""
    mount: Mount = MOUNT
    """At rest, in a vehicle frame that lies on the road."""
    seed: int = 0
    """Of the road's texture and the sensor's noise."""

    def __post_init__(self) -> None:
        if self.calibration.distortion or self.mount.road_z_m:
            raise ValueError("a drive needs a pinhole camera, and a vehicle frame on the road")
        if self.whole_street and self.street is None:
            raise ValueError("whole_street needs a street")

    def __len__(self) -> int:
        return max(1, round(self.duration_s * self.rate_hz))

    @property
    def curvature(self) -> float:
        """In radians a metre, to the left."""
        return self.yaw_rate_rps / self.speed_mps if self.speed_mps else 0.0

    def pose(self, time_s: float) -> Pose:
        turned = self.yaw_rate_rps * time_s
        chord_m = self.speed_mps * time_s * float(np.sinc(turned / 2 / math.pi))
        return Pose(chord_m * math.cos(turned / 2), chord_m * math.sin(turned / 2), turned)

    def on_road(self, ahead_m: float, left_m: float = 0.0) -> Pair:
        """The place in the world that is so far along the vehicle's path, and so far left of it."""
        x, y = self.pose(ahead_m / self.speed_mps).to_world(np.array([0, left_m])).tolist()
        return x, y

    def body_pitch_rad(self, time_s: float) -> float:
        """Nose down."""
        phase = math.tau * self.pitching_hz * time_s + self.pitching_phase_rad
        return math.radians(self.pitching_deg) * math.sin(phase)

    def body_rotation(self, time_s: float) -> Floats:
        """(3, 3), from the pitched body to the vehicle's frame, which stays level."""
        cos, sin = (f(self.body_pitch_rad(time_s)) for f in (math.cos, math.sin))
        return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])

    def true_mount(self, time_s: float) -> Mount:
        pose = np.column_stack(
            [self.body_rotation(time_s) @ self.mount.rotation, self.mount.position_m]
        )
        return Mount.of_pose(pose, self.mount.frame_id)

    def with_obstacles(self, *obstacles: Obstacle) -> "Drive":
        return replace(self, obstacles=(*self.obstacles, *obstacles))
