"""Sends frames through a real node in lockstep, so that each is processed and a replay repeats."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from ovood_ros.config import Config
from ovood_ros.frames import MIN_SIDE_PX, Frame, Result
from ovood_ros.node.launching import NODE_NAME
from ovood_ros.node.session import COMMAND, Session, one_camera
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire.messages import image_message, make, make_header, stamp_ns
from ovood_ros.wire.status import result_of
from ovood_ros.wire.vehicle import Channel

FRAME_S = 600.0
"""The node gives up on a stuck model long before this."""
_IMAGE_FIELDS = ("height", "width", "encoding", "is_bigendian", "step")
_NO_ROAD = np.zeros((MIN_SIDE_PX, MIN_SIDE_PX), np.uint8)


def _image(source: Any, header: Any) -> Any:
    """An rclpy copy of an `Image` or a `CompressedImage` from any library."""
    data = np.frombuffer(source.data, np.uint8)
    if not hasattr(source, "encoding"):
        fields = {"header": header, "format": source.format, "data": data}
        return make(ROS_TYPES, "sensor_msgs/CompressedImage", **fields)
    fields = {name: getattr(source, name) for name in _IMAGE_FIELDS}
    return make(ROS_TYPES, "sensor_msgs/Image", header=header, data=data, **fields)


def _camera_info(source: Any | None) -> Any:
    """An rclpy copy of a ROS 1 or ROS 2 `CameraInfo`; with no source, an uncalibrated one."""
    info = ROS_TYPES["sensor_msgs/msg/CameraInfo"]()
    if source is not None:
        for name in ("height", "width", "distortion_model", "binning_x", "binning_y"):
            setattr(info, name, getattr(source, name))
        for name in "dkrp":
            values = getattr(source, name if hasattr(source, name) else name.upper())
            setattr(info, name, [float(value) for value in values])
        for name in info.roi.get_fields_and_field_types():
            setattr(info.roi, name, getattr(source.roi, name))
    return info


def _copy(source: Any, into: Any) -> Any:
    """Fills an rclpy message with the numbers and strings of its like from any library."""
    for name in into.get_fields_and_field_types():
        value, own = getattr(source, name), getattr(into, name)
        if hasattr(own, "get_fields_and_field_types"):
            _copy(value, own)
        elif isinstance(own, int | float | str):
            setattr(into, name, value)
    return into


def as_ros(source: Any) -> Any:
    """An rclpy copy of a `TFMessage` or an `Odometry`, without its covariances."""
    if not hasattr(source, "transforms"):
        return _copy(source, ROS_TYPES["nav_msgs/msg/Odometry"]())
    stamped = ROS_TYPES["geometry_msgs/msg/TransformStamped"]
    transforms = [_copy(transform, stamped()) for transform in source.transforms]
    return ROS_TYPES["tf2_msgs/msg/TFMessage"](transforms=transforms)


class LiveNode:
    def __init__(self, session: Session, image_topic: str, takes_masks: bool) -> None:
        from ovood_ros.node.subscriber import newest_only
        from ovood_ros.node.vehicle import QUEUE_DEPTH

        self._session, self._image_topic, self._takes_masks = session, image_topic, takes_masks
        # Latched both ways, so that nothing is lost while DDS is still matching the two sides.
        self._qos = newest_only(latched=True)
        self._queued_qos = newest_only(latched=True, depth=QUEUE_DEPTH)
        self._publishers: dict[str, Any] = {}
        self._statuses: list[Any] = []
        self._info = _camera_info(None)
        status, topic = ROS_TYPES["ovood_ros/msg/FrameStatus"], f"{NODE_NAME}/frame_status"
        session.node.create_subscription(status, topic, self._statuses.append, self._qos)
        self.facts = session.describe()
        """The facts of the node's pipeline, with its `seen_frames`."""

    def _publish(self, topic: str, message: Any) -> Any:
        node, publisher = self._session.node, self._publishers.get(topic)
        if publisher is None or publisher.msg_type is not type(message):
            if publisher is not None:
                node.destroy_publisher(publisher)
            queued = topic in (channel.value for channel in Channel)
            qos = self._queued_qos if queued else self._qos
            publisher = node.create_publisher(type(message), topic, qos)
            self._publishers[topic] = publisher
        publisher.publish(message)
        return publisher

    def _deliver(self, topic: str, *messages: Any) -> None:
        """Return once the node has the messages, so that the next image cannot overtake them."""
        from rclpy.duration import Duration

        for message in messages:
            publisher = self._publish(topic, message)
        self._session.wait(publisher.get_subscription_count, "subscription", FRAME_S)
        acknowledged = lambda: publisher.wait_for_all_acked(Duration(seconds=1))  # noqa: E731
        self._session.wait(acknowledged, "acknowledgement", FRAME_S)
        self._session.describe()

    def tell(self, messages: Sequence[tuple[Channel, Any]]) -> None:
        """Sends the tf and odometry that came before the next frame."""
        for channel in Channel:
            if not (own := [message for kind, message in messages if kind is channel]):
                continue
            if channel is not Channel.ODOMETRY:  # As one message, which cannot overrun a queue.
                own = [SimpleNamespace(transforms=[t for each in own for t in each.transforms])]
            self._deliver(channel.value, *map(as_ros, own[-self._queued_qos.depth :]))

    def process(
        self,
        image: Any,
        camera_info: Any | None = None,
        road_mask: Any | None = None,
        frame_id: str = "camera",
    ) -> tuple[Result, str]:
        """The node's result for a `Frame` or an image message, and why it failed if it did.

        `camera_info` and `road_mask` are the messages that hold for this frame. `frame_id` is for a
        `Frame`, which has none.
        """
        if isinstance(image, Frame):
            header = make_header(ROS_TYPES, image.stamp_ns, frame_id)
            message = image_message(ROS_TYPES, header, image.rgb)
        else:
            header = make_header(ROS_TYPES, stamp_ns(image.header), image.header.frame_id)
            message = _image(image, header)
        info = _camera_info(camera_info)
        if repr(info) != repr(self._info):
            self._info = info
            self._deliver("camera_info", info)
        if self._takes_masks:
            lost = image_message(ROS_TYPES, header, _NO_ROAD)
            self._deliver("mask", lost if road_mask is None else _image(road_mask, header))
        self._publish(self._image_topic, message)
        self._session.wait(lambda: self._statuses, "frame status", FRAME_S)
        status = self._statuses.pop()
        return result_of(status), status.error


@contextmanager
def live_node(
    config: Config,
    still: bool,
    camera: str = "",
    size_wh: tuple[int, int] = (1920, 1080),
    image_topic: str = "",
    command: Sequence[str] = COMMAND,
) -> Iterator[LiveNode]:
    """Start the node, warm for frames of `size_wh`, on a network that cannot reach a vehicle."""
    # The words of the recorded topic stay, since they tell whether its images are rectified.
    topic = "_".join(["image", *re.findall("[A-Za-z0-9]+", image_topic)])
    values = one_camera(config, camera, size_wh) | {
        "image": topic,
        "node.stills": still,
        "node.full_status": True,
        "node.mask_timeout_s": FRAME_S,
    }
    if config.vehicle.odometry not in ("", "none"):
        values["vehicle.odometry"] = Channel.ODOMETRY.value
    with Session() as session:
        session.start(values, command)
        yield LiveNode(session, topic, bool(values["road.mask_topic"]))
