"""A subscription that takes the type and the QoS of whoever publishes."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from ovood_ros.errors import ConfigError
from ovood_ros.node.conditions import Recent
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire.topics import COMPRESSED

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = ("sensor_msgs/msg/CameraInfo",)
PROFILE_HINT = "a publisher of large images, raw or compressed, needs the shared-memory profile"


def newest_only(reliable: bool = True, latched: bool = False) -> QoSProfile:
    return QoSProfile(
        depth=1,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class Subscriber:
    """Belongs to the executor's thread."""

    def __init__(
        self, node: Node, topic: str, kinds: Sequence[str], callback: Callable[[Any], None]
    ) -> None:
        try:
            self.topic: str = node.resolve_topic_name(topic)
        except Exception:  # rclpy's class for this is private.
            raise ConfigError(f"'{topic}' is not a valid topic name") from None
        self._node, self._kinds, self._callback = node, kinds, callback
        self.losses = Recent()
        """Messages that were sent but never arrived, as far as DDS can tell."""
        self._subscription: Any = None
        self._taken: tuple[str, str, bool, bool] | None = None

    def _offer(self) -> tuple[str, str, bool, bool] | None:
        """Topic, type, and the strongest QoS that all its publishers serve. Raw comes first."""
        for topic in [self.topic] + [self.topic + COMPRESSED] * (self._kinds == IMAGES):
            publishers = self._node.get_publishers_info_by_topic(topic)
            for kind in self._kinds:
                if offers := [p.qos_profile for p in publishers if p.topic_type == kind]:
                    reliable = all(q.reliability == ReliabilityPolicy.RELIABLE for q in offers)
                    latched = all(q.durability == DurabilityPolicy.TRANSIENT_LOCAL for q in offers)
                    return topic, kind, reliable, latched
        return None

    def follow(self) -> None:
        """Call this often. With no publisher the subscription stays, for one that comes back."""
        offer = self._offer()
        if offer is None or offer == self._taken:
            return
        if self._taken:
            # DDS allows a new type only once the executor has let go of the old subscription.
            self.close()
            return
        topic, kind, reliable, latched = self._taken = offer
        wanted = ROS_TYPES[kind], topic, self._callback, newest_only(reliable, latched)
        events = SubscriptionEventCallbacks(
            message_lost=lambda event: self.losses.add(event.total_count_change)
        )
        try:
            self._subscription = self._node.create_subscription(*wanted, event_callbacks=events)
        except RuntimeError:  # Not every RMW reports losses.
            self._subscription = self._node.create_subscription(*wanted)

    def close(self) -> None:
        if self._taken:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._taken = None

    def explain_silence(self) -> str:
        if self._offer() and self._taken:
            return f"no frames on {self._taken[0]}, which has a publisher; {PROFILE_HINT}"
        topics = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if set(kinds) & set(self._kinds)
            and not topic.startswith(self._node.resolve_topic_name("~", only_expand=True) + "/")
            and self._node.count_publishers(topic)
        ]
        return f"no frames: waiting on {self.topic}; image topics: {', '.join(topics) or 'none'}"
