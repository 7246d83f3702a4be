"""Message types: those that a bag defines, and those that are known without a definition."""

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

import ovood_ros
from bag_tools.bags.storage import Topic
from ovood_ros.errors import InputError
from ovood_ros.wire.messages import make_header

FOREIGN = {
    "vision_msgs/msg/Point2D": "float64 x; float64 y",
    "vision_msgs/msg/Pose2D": "Point2D position; float64 theta",
    "vision_msgs/msg/BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "vision_msgs/msg/ObjectHypothesis": "string class_id; float64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/msg/Detection2D": (
        "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id"
    ),
    "vision_msgs/msg/Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "vision_msgs/msg/Detection3D": (
        "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id"
    ),
    "vision_msgs/msg/Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
    "autoware_perception_msgs/msg/ObjectClassification": "uint8 label; float32 probability",
    "autoware_perception_msgs/msg/Shape": (
        "uint8 type; geometry_msgs/Polygon footprint; geometry_msgs/Vector3 dimensions"
    ),
    "autoware_perception_msgs/msg/DetectedObjectKinematics": (
        "geometry_msgs/PoseWithCovariance pose_with_covariance; bool has_position_covariance;"
        " uint8 orientation_availability; geometry_msgs/TwistWithCovariance twist_with_covariance;"
        " bool has_twist; bool has_twist_covariance"
    ),
    "autoware_perception_msgs/msg/DetectedObject": (
        "float32 existence_probability; ObjectClassification[] classification;"
        " DetectedObjectKinematics kinematics; Shape shape"
    ),
    "autoware_perception_msgs/msg/DetectedObjects": (
        "std_msgs/Header header; DetectedObject[] objects"
    ),
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header; int32 width; int32 height; string encoding; uint64 pts;"
        " uint8 flags; bool is_bigendian; uint8[] data"
    ),
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; string format"
    ),
    "foxglove_msgs/msg/CompressedImage": (
        "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; string format"
    ),
    "foxglove_msgs/msg/RawImage": (
        "builtin_interfaces/Time timestamp; string frame_id; uint32 width; uint32 height;"
        " string encoding; uint32 step; uint8[] data"
    ),
    "foxglove_msgs/msg/CameraCalibration": (
        "builtin_interfaces/Time timestamp; string frame_id; uint32 width; uint32 height;"
        " string distortion_model; float64[] d; float64[9] k; float64[9] r; float64[12] p"
    ),
    "theora_image_transport/msg/Packet": (
        "std_msgs/Header header; uint8[] data; int32 b_o_s; int32 e_o_s; int64 granulepos;"
        " int64 packetno"
    ),
}
_FOXY_DETECTION = (
    "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox;"
    " sensor_msgs/Image source_img; bool is_tracking; string tracking_id"
)
"""`Detection2D` of vision_msgs 2. Its other types, and all of version 3, have version 4's bytes."""
_DTYPES = {"byte": "int8", "char": "uint8"}
_BLANKS = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


def own_definitions() -> dict[str, str]:
    """Both builds install `msg/` as `ovood_ros/interfaces`; a checkout has it at its root."""
    package = Path(ovood_ros.__file__).resolve().parent
    installed = package / "interfaces"
    folder = installed if installed.is_dir() else package.parent / "msg"
    return {f"ovood_ros/msg/{path.stem}": path.read_text("utf-8") for path in folder.glob("*.msg")}


@functools.cache
def typestore(detection_2d: str = "") -> Typestore:
    """The types that are known without a definition, optionally with an older `Detection2D`."""
    store = get_typestore(Stores.ROS2_JAZZY)
    known = FOREIGN | ({"vision_msgs/msg/Detection2D": detection_2d} if detection_2d else {})
    foreign = {name: fields.replace("; ", "\n") for name, fields in known.items()}
    for name, text in (foreign | own_definitions()).items():
        store.register(get_types_from_msg(text, name))
    return store


@functools.lru_cache(256)
def typestore_of(topic: Topic) -> Typestore:
    """The bag's own definition comes first, as types differ between ROS releases."""
    if topic.encoding not in ("cdr", "ros1"):
        raise InputError(
            f"{topic.name} holds {topic.msgtype} as {topic.encoding}, which cannot be read; record"
            " ROS messages, or Foxglove's images as protobuf or JSON"
        )
    if not topic.definition.strip():
        if topic.msgtype not in typestore().types:
            raise InputError(f"the bag does not define {topic.msgtype}, the type of {topic.name}")
        return typestore()
    store = get_typestore(Stores.EMPTY)
    try:
        if idl := re.split(r"={80}\nIDL: .*\n", topic.definition)[1:]:
            store.register({k: v for part in idl for k, v in get_types_from_idl(part).items()})
        else:
            store.register(get_types_from_msg(topic.definition, topic.msgtype))
    except TypesysError:
        raise InputError(f"the bag's definition of {topic.msgtype} cannot be parsed") from None
    return store


def typestores_of(topic: Topic) -> list[Typestore]:
    """Bags from before Iron define no types, and do not say which vision_msgs they hold."""
    if topic.msgtype.startswith("vision_msgs/") and not topic.definition.strip():
        return [typestore_of(topic), typestore(_FOXY_DETECTION)]
    return [typestore_of(topic)]


def message(msgtype: str, **values: Any) -> Any:
    """A message whose other fields are blank, as rclpy makes them."""
    store = typestore()
    fields = store.fielddefs[msgtype][1]
    blanks = {name: _blank(*kind) for name, kind in fields if name not in values}
    return store.types[msgtype](**blanks, **values)


def _blank(node: Nodetype, detail: Any) -> Any:
    if node == Nodetype.NAME:
        return message(detail)
    if node == Nodetype.BASE:
        return _BLANKS.get(detail[0], 0)
    (item_node, item), length = detail
    length = length if node == Nodetype.ARRAY else 0
    if item_node == Nodetype.BASE and item[0] != "string":
        return np.zeros(length, _DTYPES.get(item[0], item[0]))
    return [_blank(item_node, item) for _ in range(length)]


def header(stamp_ns: int, frame_id: str) -> Any:
    return make_header(typestore().types, stamp_ns, frame_id)
