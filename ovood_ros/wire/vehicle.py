"""Reads a camera's mount and the vehicle's motion from tf and odometry messages of ROS 1 or 2.

The node and the offline tool both feed a `VehicleReader`, and ask it at each image's stamp.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.errors import InputError
from ovood_ros.geometry.odometry import Sample, odometry_at
from ovood_ros.geometry.series import Series
from ovood_ros.geometry.transforms import IDENTITY, TransformTree
from ovood_ros.geometry.vehicle import Mount, Odometry
from ovood_ros.wire.messages import OPTICAL_TO_BODY, stamp_ns

T = TypeVar("T")

VEHICLE_FRAMES = ("base_footprint", "base_link")
ODOMETRY_FRAMES = ("odom", "odom_combined")
MIN_HEIGHT_M = 0.02
MAX_HEIGHT_M = 50.0
NO_TF = "no positions: there is no tf, and mount.height_m is not set"
NO_ODOMETRY = "no velocities: there is no odometry, or vehicle.odometry must choose among several"


class Channel(Enum):
    """Each value is the usual name of its topic."""

    STATIC = "tf_static"
    MOVING = "tf"
    ODOMETRY = "odom"

    @property
    def types(self) -> tuple[str, ...]:
        if self is Channel.ODOMETRY:
            return ("nav_msgs/msg/Odometry",)
        return ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")


@dataclass(frozen=True)
class VehicleState:
    """At one image's stamp. What the vehicle does not publish at all is None, with no problem."""

    mount: Mount | None = None
    mount_problem: str = ""
    odometry: Odometry | None = None
    odometry_problem: str = ""
    origin: Mount = Mount(0.0)  # noqa: RUF009
    """The vehicle's frame and the road's height in it, for a mount that the config gives."""


class VehicleReader:
    def __init__(self, config: VehicleConfig) -> None:
        self._config, self._tree = config, TransformTree()
        self._frame = _name(config.frame)
        self._odometry = Series[Sample]("the odometry")
        self._odometry_frame: str | None = None
        """The child frame of the odometry, once there is any."""

    def add(self, channel: Channel, message: Any) -> None:
        if channel is Channel.ODOMETRY:
            self._add_odometry(message)
            return
        for stamped in message.transforms:
            header, transform = stamped.header, stamped.transform
            pose = (*_xyz(transform.translation), *_xyz(transform.rotation), transform.rotation.w)
            stamp = None if channel is Channel.STATIC else stamp_ns(header)
            self._tree.add(_name(header.frame_id), _name(stamped.child_frame_id), pose, stamp)

    def _add_odometry(self, message: Any) -> None:
        if (child := _name(message.child_frame_id)) != self._odometry_frame:
            self._odometry_frame = child
            self._odometry.clear()
        pose, twist = message.pose.pose, message.twist.twist
        place = (*_xyz(pose.position), *_xyz(pose.orientation), pose.orientation.w)
        sample = (*place, *_xyz(twist.linear), *_xyz(twist.angular))
        self._odometry.add(stamp_ns(message.header), sample)

    def forget_motion(self) -> None:
        """For when the clock has jumped back. Static transforms are not sent again, and stay."""
        self._tree.forget_motion()
        self._odometry.clear()

    def state(self, frame_id: str, stamp: int) -> VehicleState:
        """For an image with this header."""
        camera = _name(frame_id)
        vehicle, loop = _attempt(lambda: self._vehicle_frame(camera))
        if vehicle is None:
            return VehicleState(None, loop, None, loop)
        return VehicleState(
            *_attempt(lambda: self._mount(vehicle, camera, stamp)),
            *_attempt(lambda: self._motion(vehicle, stamp)),
            Mount(0.0, road_z_m=0 - self._config.frame_height_m, frame_id=vehicle),
        )

    def _vehicle_frame(self, camera: str) -> str:
        """Of several vehicles in one tree, such as `car_2/base_link`, the camera's own."""
        if self._frame or not self._tree.links:
            return self._frame or VEHICLE_FRAMES[0]
        above = (f for f in self._tree.ancestors(camera) if _leaf(f) in VEHICLE_FRAMES)
        prefix = "".join(next(above, "").rpartition("/")[:2])
        names = [prefix + name for name in VEHICLE_FRAMES]
        connected = (name for name in names if self._tree.connects(name, camera))
        known = (name for name in names if name in self._tree.links)
        return next(connected, None) or next(known, names[-1])

    def _mount(self, vehicle: str, camera: str, stamp: int) -> Mount | None:
        if not (self._tree.links or self._frame):
            return None
        if not camera:
            raise InputError("the image has no frame_id to look up in tf")
        config = self._config
        pose = self._tree.lookup(vehicle, camera, stamp, config.timeout_s)
        # An optical frame whose z pointed up would look at the sky.
        if body_frame := bool(pose[2, 2] > 0.5 and "optical" not in camera):
            pose = pose.copy()
            pose[:3, :3] = pose[:3, :3] @ OPTICAL_TO_BODY
        right, down, ahead = np.degrees(np.arcsin(pose[2, :3].clip(-1, 1))).tolist()
        if abs(right) > 45 or max(down, ahead) > 30:
            raise InputError(f"by tf, '{camera}' looks up, lies on its side or is upside down")
        mount = Mount.of_pose(pose, vehicle, 0 - config.frame_height_m)
        if not MIN_HEIGHT_M <= mount.height_m <= MAX_HEIGHT_M:
            raise InputError(
                f"by tf, '{camera}' is {mount.height_m:.2f} m above the road; "
                f"if {vehicle} is not on the road, set vehicle.frame_height_m"
            )
        return replace(mount, body_frame=True) if body_frame else mount

    def _motion(self, vehicle: str, stamp: int) -> Odometry | None:
        tree, topic, timeout_s = self._tree, self._config.odometry, self._config.timeout_s
        if topic == "none":
            return None
        samples, child = self._odometry, self._odometry_frame
        if child is None:
            if topic:
                raise InputError(f"no odometry on {topic}")
            if not (child := self._frame_in_odom(vehicle)):
                return None
            samples = tree.links[child].poses
        if not tree.connects(vehicle, child) and _leaf(child) in ("", *VEHICLE_FRAMES):
            return odometry_at(samples, IDENTITY, stamp, timeout_s)
        return odometry_at(samples, tree.lookup(vehicle, child, stamp, timeout_s), stamp, timeout_s)

    def _frame_in_odom(self, vehicle: str) -> str:
        """The vehicle's frame, or the one above it, that tf moves in `odom`; else empty."""
        for frame in self._tree.ancestors(vehicle)[:-1]:
            link = self._tree.links[frame]
            if _leaf(link.parent) in ODOMETRY_FRAMES and not link.fixed:
                return frame
        return ""


def _attempt(find: Callable[[], T | None]) -> tuple[T | None, str]:
    try:
        return find(), ""
    except InputError as error:
        return None, str(error)


def _name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash."""
    return frame_id.lstrip("/")


def _leaf(frame: str) -> str:
    return frame.rpartition("/")[2]


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z
