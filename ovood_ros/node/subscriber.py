"""A subscription that takes the type and the QoS of whoever publishes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from ovood_ros.errors import ConfigError
from ovood_ros.node.conditions import Recent
from ovood_ros.node.types import ROS_TYPES, is_installed
from ovood_ros.wire.topics import transport_topics
from ovood_ros.wire.video import PACKET_TYPES

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA = (*IMAGES, *PACKET_TYPES)
CAMERA_INFO = ("sensor_msgs/msg/CameraInfo",)
PROFILE_HINT = "a publisher of large images, raw or compressed, needs the shared-memory profile"
STREAM_DEPTH = 30
"""A camera's compressed messages queue up, since a video's decoder needs every one of them."""


def newest_only(reliable: bool = True, latched: bool = False, depth: int = 1) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class Subscriber:
    """Belongs to the executor's thread."""

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: Sequence[str],
        callback: Callable[[Any], None],
        fallbacks: Sequence[str] = (),
        on_gap: Callable[[], None] = lambda: None,
    ) -> None:
        """`fallbacks` are resolved names to try next. `on_gap` hears that messages are missing."""
        try:
            self.topic: str = node.resolve_topic_name(topic)
        except Exception:  # rclpy's class for this is private.
            raise ConfigError(f"'{topic}' is not a valid topic name") from None
        self._node, self._kinds, self._callback = node, kinds, callback
        images = IMAGES[0] in kinds
        self._topics = transport_topics(self.topic) if images else [self.topic, *fallbacks]
        self._on_gap = on_gap
        self._enough: Callable[[Iterable[bool]], bool] = all
        """How many of the publishers must offer a QoS for it to be asked for."""
        self._lacking = ""
        """Why a publisher that is there cannot be listened to."""
        self.losses = Recent()
        """Messages that were sent but never arrived, as far as DDS can tell."""
        self._subscription: Any = None
        self._taken: tuple[str, str, bool, bool] | None = None

    def _offer(self) -> tuple[str, str, bool, bool] | None:
        """Topic, type, and the strongest QoS that all its publishers serve. Raw comes first."""
        self._lacking = ""
        for topic in self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            for kind in self._kinds:
                if offers := [p.qos_profile for p in publishers if p.topic_type == kind]:
                    if not is_installed(kind):
                        package = kind.partition("/")[0]
                        self._lacking = f"{topic} carries {kind}; install {package} and restart"
                        continue
                    reliable = (q.reliability == ReliabilityPolicy.RELIABLE for q in offers)
                    latched = (q.durability == DurabilityPolicy.TRANSIENT_LOCAL for q in offers)
                    return topic, kind, self._enough(reliable), self._enough(latched)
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
        self._taken, self._subscription = offer, self._subscribe(*offer)

    def _subscribe(self, topic: str, kind: str, reliable: bool, latched: bool) -> Any:
        depth = STREAM_DEPTH if self._kinds == CAMERA and kind != IMAGES[0] else 1
        wanted = ROS_TYPES[kind], topic, self._callback, newest_only(reliable, latched, depth)
        events = SubscriptionEventCallbacks(message_lost=self._on_lost)
        self._on_gap()
        try:
            return self._node.create_subscription(*wanted, event_callbacks=events)
        except RuntimeError:  # Not every RMW reports losses.
            return self._node.create_subscription(*wanted)

    def _on_lost(self, event: Any) -> None:
        self.losses.add(event.total_count_change)
        self._on_gap()

    def close(self) -> None:
        if self._taken:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._taken = None

    def explain_silence(self) -> str:
        if self._offer() and self._taken:
            return f"no frames on {self._taken[0]}, which has a publisher; {PROFILE_HINT}"
        if self._lacking:
            return f"no frames: {self._lacking}"
        topics = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if set(kinds) & set(self._kinds)
            and not topic.startswith(self._node.resolve_topic_name("~", only_expand=True) + "/")
            and self._node.count_publishers(topic)
        ]
        return f"no frames: waiting on {self.topic}; image topics: {', '.join(topics) or 'none'}"
