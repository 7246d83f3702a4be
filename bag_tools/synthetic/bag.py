"""Writes a drive as a vehicle would have recorded it, with its truth beside it."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.spatial.transform import Rotation

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.files import atomic
from bag_tools.synthetic.drive import START_NS, Drive
from bag_tools.synthetic.rendering import frames
from bag_tools.synthetic.truth import Moment, TrueObject
from ovood_ros.detections import Floats, Pixels
from ovood_ros.errors import InputError
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.wire.images import encode_jpeg

IMAGE_TOPIC = "/camera/image/compressed"
OPTICAL = "camera_optical"
BASE_LINK_M = np.array([0, 0, 0.3])
JPEG_QUALITY = 95
MIN_VISIBLE = 0.5
"""An object that shows less of itself counts neither as found nor as missed."""

Motion = Literal["planar", "odometry_pitch", "tf_pitch", "none"]
"""What the vehicle publishes of its motion: level odometry, odometry that has the body's pitch,
level odometry and the body's pitch in `/tf`, or nothing."""


def write_bag(
    drive: Drive,
    path: Path,
    motion: Motion = "planar",
    pictures: Iterable[tuple[Pixels, Moment]] | None = None,
    mounted: bool = True,
) -> Path:
    """Returns the path of the truth, `PATH.truth.json`. `pictures` replace `frames(drive)`.

    Unless it is `mounted`, there is no `/tf_static`, and so no transform of the camera.
    """
    if (truth := path.with_name(f"{path.name}.truth.json")).exists():
        raise InputError(f"{truth} exists already; nothing was overwritten")
    moments = []
    with BagWriter(path) as bag:
        if mounted:
            bag.write("/tf_static", START_NS, _static_transforms(drive.mount, motion))
        for rgb, moment in pictures or frames(drive):
            for topic, entry in (_motion(drive, moment, motion) | _camera(rgb, moment)).items():
                bag.write(topic, moment.stamp_ns, entry)
            moments.append(moment)
    with atomic(truth) as scratch:
        scratch.write_text(json.dumps(coco_truth(moments), allow_nan=False))
    return truth


def coco_truth(moments: Sequence[Moment]) -> dict[str, Any]:
    """An image's id is its frame's index."""
    found = [(index, each) for index, moment in enumerate(moments) for each in moment.objects]
    names = sorted({each.name for _, each in found})
    images = [
        dict(zip(("width", "height"), moment.calibration.size_wh, strict=True))
        | {"id": index, "stamp_ns": moment.stamp_ns, "pitch_rad": moment.true_mount.pitch_rad}
        for index, moment in enumerate(moments)
    ]
    annotations = [
        {"id": number, "image_id": index, "category_id": names.index(each.name), **_labels(each)}
        for number, (index, each) in enumerate(found, 1)
    ]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    return {"images": images, "annotations": annotations, "categories": categories}


def _labels(found: TrueObject) -> dict[str, Any]:
    left, top, right, bottom = found.box_xyxy
    contact_s = found.time_to_contact_s
    metres = "position_m", "range_m", "width_m", "height_m", "velocity_mps", "closing_speed_mps"
    return {
        "bbox": [left, top, right - left, bottom - top],
        "ignore": found.visible < MIN_VISIBLE,
        "corner_case": True,
        "track_id": found.id,
        "visible": found.visible,
        **{name: getattr(found, name) for name in metres},
        "time_to_contact_s": contact_s if math.isfinite(contact_s) else None,
    }


def _camera(rgb: Pixels, moment: Moment) -> dict[str, Any]:
    head = header(moment.stamp_ns, OPTICAL)
    data = np.frombuffer(encode_jpeg(rgb, JPEG_QUALITY), np.uint8)
    image = message("sensor_msgs/msg/CompressedImage", header=head, format="jpeg", data=data)
    return {"/camera/camera_info": _camera_info(moment.calibration, head), IMAGE_TOPIC: image}


def _camera_info(calibration: Calibration, head: Any) -> Any:
    (fx, fy), (cx, cy) = calibration.focal_xy, calibration.centre_xy
    projection = np.array([[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0]], float)
    return message(
        "sensor_msgs/msg/CameraInfo",
        header=head,
        width=calibration.size_wh[0],
        height=calibration.size_wh[1],
        distortion_model="plumb_bob",
        d=np.array(calibration.distortion or (0,) * 5, float),
        k=projection[:, :3].flatten(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
    )


def _static_transforms(mount: Mount, motion: Motion) -> Any:
    to_optical = Mount(0).rotation
    camera = mount.position_m - BASE_LINK_M, mount.rotation @ to_optical.T
    links = [
        _transform(START_NS, mount.frame_id, "base_link", BASE_LINK_M, np.eye(3)),
        _transform(START_NS, "base_link", "camera_link", *camera),
        _transform(START_NS, "camera_link", OPTICAL, np.zeros(3), to_optical),
    ]
    return message("tf2_msgs/msg/TFMessage", transforms=links[motion == "tf_pitch" :])


def _motion(drive: Drive, moment: Moment, motion: Motion) -> dict[str, Any]:
    if motion == "none":
        return {}
    pose, mount, stamp_ns = moment.pose, drive.mount, moment.stamp_ns
    place = np.array([pose.x_m, pose.y_m, 0])
    heading = Rotation.from_euler("z", pose.heading_rad).as_matrix()
    body = drive.body_rotation(moment.time_s)
    links = [_transform(stamp_ns, "odom", mount.frame_id, place, heading)]
    if motion == "tf_pitch":
        base_link = mount.position_m + body @ (BASE_LINK_M - mount.position_m)
        links.append(_transform(stamp_ns, mount.frame_id, "base_link", base_link, body))

    odometry = message(
        "nav_msgs/msg/Odometry", header=header(stamp_ns, "odom"), child_frame_id=mount.frame_id
    )
    attitude = heading @ body if motion == "odometry_pitch" else heading
    odometry.pose.pose.position = _vector(place, "Point")
    odometry.pose.pose.orientation = _quaternion(attitude)
    odometry.twist.twist.linear.x = float(drive.speed_mps)
    odometry.twist.twist.angular.z = float(drive.yaw_rate_rps)
    return {"/tf": message("tf2_msgs/msg/TFMessage", transforms=links), "/odom": odometry}


def _transform(stamp_ns: int, parent: str, child: str, place: Floats, rotation: Floats) -> Any:
    transform = message(
        "geometry_msgs/msg/Transform", translation=_vector(place), rotation=_quaternion(rotation)
    )
    return message(
        "geometry_msgs/msg/TransformStamped",
        header=header(stamp_ns, parent),
        child_frame_id=child,
        transform=transform,
    )


def _vector(xyz: Floats, kind: str = "Vector3") -> Any:
    return message(f"geometry_msgs/msg/{kind}", **dict(zip("xyz", map(float, xyz), strict=True)))


def _quaternion(rotation: Floats) -> Any:
    xyzw = Rotation.from_matrix(rotation).as_quat().tolist()
    return message("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", xyzw, strict=True)))
