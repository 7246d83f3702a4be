"""Camera files in the format of Cityscapes, which LostAndFound uses, as ROS messages."""

from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat, TypeAdapter

from bag_tools.bags.types import message
from bag_tools.datasets.dataset import Sample
from bag_tools.datasets.files import read_as
from ovood_ros.wire.images import image_size

BASE_FRAME = "base_link"
OPTICAL_AXES = [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
"""Right, down and forward, as columns in a frame that has x forward and z up."""


class _Intrinsic(BaseModel):
    fx: FiniteFloat
    fy: FiniteFloat
    u0: FiniteFloat
    v0: FiniteFloat


class _Extrinsic(BaseModel):
    """Metres and radians in the vehicle's frame; a positive pitch looks down."""

    x: FiniteFloat = 0
    y: FiniteFloat = 0
    z: FiniteFloat
    roll: FiniteFloat = 0
    pitch: FiniteFloat = 0
    yaw: FiniteFloat = 0


class _Camera(BaseModel):
    intrinsic: _Intrinsic
    extrinsic: _Extrinsic | None = None


_SHAPE = TypeAdapter(_Camera)


def camera_info(sample: Sample, header: Any) -> Any | None:
    """The images are rectified. It raises FrameError if the image is broken."""
    if sample.camera is None:
        return None
    lens = read_as(_SHAPE, sample.camera, "a camera file").intrinsic
    width, height = image_size(sample.image)
    projection = np.array([[lens.fx, 0, lens.u0, 0], [0, lens.fy, lens.v0, 0], [0, 0, 1, 0]])
    return message(
        "sensor_msgs/msg/CameraInfo",
        header=header,
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=projection[:, :3].flatten(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
    )


def camera_pose(sample: Sample, header: Any) -> Any | None:
    """A `/tf` message from the vehicle to the optical frame."""
    mount = read_as(_SHAPE, sample.camera, "a camera file").extrinsic if sample.camera else None
    if mount is None:
        return None
    from scipy.spatial.transform import Rotation  # Slow to import, and few datasets need it.

    body = Rotation.from_euler("xyz", [mount.roll, mount.pitch, mount.yaw])
    x, y, z, w = (body * Rotation.from_matrix(OPTICAL_AXES)).as_quat().tolist()
    pose = message("geometry_msgs/msg/TransformStamped", child_frame_id=header.frame_id)
    pose.header.stamp, pose.header.frame_id = header.stamp, BASE_FRAME
    pose.transform.rotation = message("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
    pose.transform.translation = message(
        "geometry_msgs/msg/Vector3", x=mount.x, y=mount.y, z=mount.z
    )
    return message("tf2_msgs/msg/TFMessage", transforms=[pose])
