"""Foxglove's images and calibrations, in ROS, protobuf or JSON encoding, as ROS messages."""

import base64
import functools
import re
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import from_json

from bag_tools.bags.storage import DamageError, Topic
from bag_tools.bags.types import header, message
from ovood_ros.errors import InputError

ENCODINGS = ("protobuf", "json")
_ROS_TYPES = {
    "CompressedImage": "sensor_msgs/msg/CompressedImage",
    "CompressedVideo": "sensor_msgs/msg/CompressedImage",
    "RawImage": "sensor_msgs/msg/Image",
    "CameraCalibration": "sensor_msgs/msg/CameraInfo",
}
_NAME = re.compile(r"foxglove(?:\.|::|_msgs/msg/)(\w+)")


def _either(*names: str | AliasPath, default: Any = 0) -> Any:
    return Field(default, validation_alias=AliasChoices(*names))


def _as_bytes(value: Any) -> Any:
    """JSON holds bytes as base64 or as a list of numbers."""
    if isinstance(value, str):
        return base64.b64decode(value)
    return np.asarray(value, np.uint8).tobytes() if isinstance(value, list | np.ndarray) else value


class _Time(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    sec: int = _either("sec", "seconds", "secs")
    nanosec: int = _either("nsec", "nanos", "nanosec", "nsecs")


class _Fields(BaseModel):
    """The fields of all these types, under each encoding's spelling."""

    model_config = ConfigDict(from_attributes=True)

    stamp: _Time = _either("timestamp", AliasPath("header", "stamp"), default=_Time())
    frame_id: str = _either("frame_id", "frameId", AliasPath("header", "frame_id"), default="")
    data: Annotated[bytes, BeforeValidator(_as_bytes)] = b""
    format: str = ""
    encoding: str = ""
    width: int = 0
    height: int = 0
    step: int = 0
    is_bigendian: int = 0
    distortion_model: str = ""
    d: list[float] = _either("d", "D", default=[])
    k: list[float] = _either("k", "K", default=[])
    r: list[float] = _either("r", "R", default=[])
    p: list[float] = _either("p", "P", default=[])


def ros_type(topic: Topic) -> str:
    """The type that this topic's messages are converted to; empty if they are not converted."""
    if name := _NAME.fullmatch(topic.msgtype):
        return _ROS_TYPES.get(name[1], "")
    converted = topic.encoding == "json" and topic.msgtype in _ROS_TYPES.values()
    return topic.msgtype if converted else ""


def as_ros(topic: Topic, decoded: Any) -> Any:
    """Messages of other types pass unchanged. It raises ValueError for a field of a wrong type."""
    if not (kind := ros_type(topic)):
        return decoded
    own = _Fields.model_validate(decoded)
    values: dict[str, Any] = {"data": np.frombuffer(own.data, np.uint8), "format": own.format}
    if kind.endswith("/Image"):
        names = {"width", "height", "encoding", "step", "is_bigendian"}
        values = {"data": values["data"], **own.model_dump(include=names)}
    elif kind.endswith("/CameraInfo"):
        values = own.model_dump(include={"width", "height"})
        values["distortion_model"] = own.distortion_model.replace("kannala_brandt", "equidistant")
        values["d"] = np.array(own.d)
        for name, size in (("k", 9), ("r", 9), ("p", 12)):
            values[name] = np.reshape(getattr(own, name) or np.zeros(size), size)
    stamp_ns = own.stamp.sec * 10**9 + own.stamp.nanosec
    return message(kind, header=header(stamp_ns, own.frame_id), **values)


@functools.lru_cache(256)
def decoder_of(topic: Topic) -> Callable[[bytes], Any]:
    """For one of ENCODINGS. A protobuf message is read by the schema that the file holds."""
    if topic.encoding == "json":
        return from_json
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    from google.protobuf.message import DecodeError

    pool = descriptor_pool.DescriptorPool()
    try:
        files = {
            f.name: f for f in descriptor_pb2.FileDescriptorSet.FromString(topic.schema[2]).file
        }

        def add(name: str) -> None:
            """A file's imports must be in the pool before it."""
            if file := files.pop(name, None):
                for needed in file.dependency:
                    add(needed)
                pool.Add(file)

        for name in list(files):
            add(name)
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(topic.msgtype))
    except (DecodeError, KeyError, TypeError):
        raise InputError(f"the protobuf schema of {topic.name} is missing or damaged") from None

    def decode(data: bytes) -> Any:
        try:
            return _values(kind.FromString(data))
        except DecodeError as error:
            raise DamageError(str(error)) from None

    return decode


def _values(protobuf: Any) -> dict[str, Any]:
    """The library's own conversion would encode an image's bytes as base64."""
    return {
        field.name: _values(value) if hasattr(value, "ListFields") else value
        for field, value in protobuf.ListFields()
    }
