"""Fills the messages that carry detections, for rclpy and rosbags alike.

`types` maps a name such as `std_msgs/msg/Header` to its class: a rosbags `typestore.types`, or
`ovood_ros.node.types.ROS_TYPES`.
"""

import array
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ovood_ros.detections import NO_TRACK, STEP, Detections, Floats
from ovood_ros.frames import Result
from ovood_ros.geometry.vehicle import Mount

Types = Mapping[str, Any]

HAZARD = "hazard"
OPTICAL_TO_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], np.float32)
"""Takes a direction from a camera's optical frame to its body frame, which has x ahead and z up."""
_FLOAT32 = 7  # sensor_msgs/PointField


def make(types: Types, name: str, /, **fields: Any) -> Any:
    """A message from all of its fields, with NumPy arrays for arrays of numbers."""
    message_class = types[name.replace("/", "/msg/")]
    for key, value in fields.items():
        # rclpy holds an array of varying length as an `array.array`, and copies others one by one.
        if isinstance(value, np.ndarray) and _is_rclpy_sequence(message_class, key):
            fields[key] = array.array(value.dtype.char.replace("l", "q"))
            fields[key].frombytes(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    return message_class(**fields)


@functools.lru_cache(256)
def _is_rclpy_sequence(message_class: Any, key: str) -> bool:
    if dataclasses.is_dataclass(message_class):
        return False
    return bool(message_class.get_fields_and_field_types()[key].startswith("sequence"))


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def make_header(types: Types, stamp_ns: int, frame_id: str) -> Any:
    sec, nanosec = divmod(stamp_ns, 10**9)
    stamp = make(types, "builtin_interfaces/Time", sec=sec, nanosec=nanosec)
    return make(types, "std_msgs/Header", stamp=stamp, frame_id=frame_id)


def _pose(types: Types, position_m: Floats, covariance_m2: Floats) -> Any:
    x, y, z = position_m.tolist()
    covariance = np.zeros((6, 6))
    covariance[:3, :3] = covariance_m2
    # A point has no heading: its angles may lie anywhere on the circle.
    covariance[3:, 3:] = np.eye(3) * math.pi**2 / 3
    pose = make(
        types,
        "geometry_msgs/Pose",
        position=make(types, "geometry_msgs/Point", x=x, y=y, z=z),
        orientation=make(types, "geometry_msgs/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
    )
    return make(types, "geometry_msgs/PoseWithCovariance", pose=pose, covariance=covariance.ravel())


def hypotheses(types: Types, labels: list[str], name: str, score: float, pose: Any) -> list[Any]:
    """A detection's `results`: its labels, and then its names from coarse to fine."""
    fields = (
        {"class_id": str(class_id), "score": float(score)}
        for class_id in (*labels, *filter(None, name.split(STEP)))
    )
    return [
        make(
            types,
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=make(types, "vision_msgs/ObjectHypothesis", **own),
            pose=pose,
        )
        for own in fields
    ]


def _detection(types: Types, header: Any, found: Detections, row: int, first: list[str]) -> Any:
    x1, y1, x2, y2 = found.boxes_xyxy[row].tolist()
    centre = make(types, "vision_msgs/Point2D", x=(x1 + x2) / 2, y=(y1 + y2) / 2)
    centre = make(types, "vision_msgs/Pose2D", position=centre, theta=0.0)
    pose = _pose(types, found.positions_m[row], found.covariances_m2[row])
    score, track = float(found.scores[row]), int(found.track_ids[row])
    results = hypotheses(types, [*first, found.labels[row]], found.names[row], score, pose)
    return make(
        types,
        "vision_msgs/Detection2D",
        header=header,
        results=results,
        bbox=make(
            types, "vision_msgs/BoundingBox2D", center=centre, size_x=x2 - x1, size_y=y2 - y1
        ),
        id="" if track == NO_TRACK else str(track),
    )


def _detection_array(types: Types, header: Any, found: Detections, first: list[str]) -> Any:
    detections = [_detection(types, header, found, row, first) for row in range(len(found))]
    return make(types, "vision_msgs/Detection2DArray", header=header, detections=detections)


def in_image_frame(result: Result, mount: Mount | None) -> Result:
    """With its boxes' positions in the image's `frame_id`, even if that is no optical frame."""
    if not (mount and mount.body_frame):
        return result

    def turned(found: Detections) -> Detections:
        turn = OPTICAL_TO_BODY
        positions, covariances = found.positions_m @ turn.T, turn @ found.covariances_m2 @ turn.T
        return dataclasses.replace(found, positions_m=positions, covariances_m2=covariances)

    return dataclasses.replace(
        result, candidates=turned(result.candidates), road_users=turned(result.road_users)
    )


def hazards_message(types: Types, header: Any, result: Result) -> Any | None:
    """None where nothing may be published: an empty message would say that the road is clear."""
    if not result.publishable:
        return None
    return _detection_array(types, header, result.hazards, [HAZARD])


def road_users_message(types: Types, header: Any, result: Result) -> Any | None:
    """None where nothing may be published, as for hazards."""
    if not (result.trusted or len(result.road_users)):
        return None
    return _detection_array(types, header, result.road_users, [])


def cloud_message(types: Types, header: Any, points_m: Floats) -> Any:
    """A `PointCloud2` of (N, 3) points."""
    fields = [
        make(types, "sensor_msgs/PointField", name=name, offset=4 * i, datatype=_FLOAT32, count=1)
        for i, name in enumerate("xyz")
    ]
    return make(
        types,
        "sensor_msgs/PointCloud2",
        header=header,
        height=1,
        width=len(points_m),
        fields=fields,
        is_bigendian=False,
        point_step=12,
        row_step=12 * len(points_m),
        data=np.ascontiguousarray(points_m, "<f4").reshape(-1).view(np.uint8),
        is_dense=True,
    )


def image_message(types: Types, header: Any, pixels: Any) -> Any:
    """An `Image` of uint8 pixels: RGB, or grey for (height, width)."""
    return make(
        types,
        "sensor_msgs/Image",
        header=header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding="rgb8" if pixels.ndim == 3 else "mono8",
        is_bigendian=0,
        step=pixels[0].size,
        data=pixels.reshape(-1),
    )
