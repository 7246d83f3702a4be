"""Times the node as its users see it: from a camera's process to a planner's."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ovood_ros.config import Config
from ovood_ros.detections import Pixels
from ovood_ros.node.launching import NODE_NAME
from ovood_ros.node.session import COMMAND, Session, one_camera
from ovood_ros.node.transport import keep_large_blocks
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire.messages import image_message, make_header, stamp_ns

WARM_FRAMES = 3
FRAME_S = 600.0


@dataclass(frozen=True)
class Timing:
    sent_ms: float
    """When the image was published, on the system's clock."""
    age_ms: float
    """From just before the raw image is published until its hazards, or its status, arrive."""
    node_ms: float
    """The part of `age_ms` from the image's arrival in the node until its hazards are published."""
    pipeline_ms: float


def time_node(
    config: Config,
    frames: Sequence[Pixels],
    count: int,
    rate_hz: float = 0.0,
    command: Sequence[str] = COMMAND,
) -> list[Timing]:
    """Times `count` results. Frames are sent at `rate_hz`, or with 0 each after the last result."""
    keep_large_blocks()
    with Session() as session:
        from ovood_ros.node.outputs import TOPICS
        from ovood_ros.node.subscriber import newest_only

        session.start(one_camera(config, "", frames[0].shape[1::-1]), command)
        node, ages_ms, statuses = session.node, dict[int, float](), list[Any]()

        def received(message: Any) -> None:
            stamp = stamp_ns(message.header)
            ages_ms.setdefault(stamp, (time.time_ns() - stamp) / 1e6)

        def reported(status: Any) -> None:
            statuses.append(status)
            if not status.trusted:  # Such a frame may have no other message.
                received(status)

        for topic, callback in ("hazards", received), ("frame_status", reported):
            kind, qos = TOPICS[topic]
            node.create_subscription(ROS_TYPES[kind], f"{NODE_NAME}/{topic}", callback, qos)
        images = [image_message(ROS_TYPES, make_header(ROS_TYPES, 0, ""), rgb) for rgb in frames]
        publisher = node.create_publisher(type(images[0]), "image", newest_only(latched=True))
        session.describe()
        session.wait(publisher.get_subscription_count, "subscription", FRAME_S)
        sent, due_s, period_s = 0, time.monotonic(), 1 / rate_hz if rate_hz else 0.0

        def ready() -> bool:
            while rate_hz and (left_s := due_s - time.monotonic()) > 0:
                session.spin(left_s)
            return session.process.poll() is None if rate_hz else len(statuses) == sent

        while len(statuses) <= WARM_FRAMES + count:
            image = images[sent % len(images)]
            image.header = make_header(ROS_TYPES, time.time_ns(), "camera")
            publisher.publish(image)
            # On a busy machine the camera slows down, and leaves this process time to listen.
            sent, due_s = sent + 1, max(due_s + period_s, time.monotonic() + period_s / 2)
            session.wait(ready, "frame status", FRAME_S)
    return [
        Timing(
            stamp_ns(status.header) / 1e6,
            ages_ms.get(stamp_ns(status.header), math.nan),
            status.latency_ms,
            dict(zip(status.stages, status.stages_ms, strict=True)).get("total", math.nan),
        )
        for status in statuses[WARM_FRAMES : WARM_FRAMES + count]
    ]


def measure_node(config: Config, frames: Sequence[Pixels], count: int) -> list[float]:
    """Milliseconds from message in to message out, for each of `count` frames in lockstep."""
    return [timing.age_ms for timing in time_node(config, frames, count)]
