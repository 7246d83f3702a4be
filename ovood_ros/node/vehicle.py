"""The node's subscriptions to tf and odometry, which all its cameras share."""

import threading
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.node.subscriber import Subscriber, newest_only
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire.topics import nearest_topic
from ovood_ros.wire.vehicle import Channel, VehicleReader, VehicleState

QUEUE_DEPTH = 400
"""The queues are emptied for each frame and each poll, so this is enough for 2,000 Hz."""


class _Unserved(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: Any) -> bool:
        return False


class Queue(Subscriber):
    """Leaves its messages in DDS until they are taken: waking the executor for each costs more."""

    def __init__(self, node: Node, topic: str, channel: Channel) -> None:
        super().__init__(node, topic, channel.types[:1], lambda _: None)
        if channel is Channel.STATIC:  # One volatile publisher must not hide the latched ones.
            self._enough = any

    def _subscribe(self, topic: str, kind: str, reliable: bool, latched: bool) -> Any:
        qos = newest_only(reliable, latched, QUEUE_DEPTH)
        return self._node.create_subscription(
            ROS_TYPES[kind], topic, self._callback, qos, callback_group=_Unserved()
        )

    def take(self) -> Iterator[Any]:
        for _ in range(QUEUE_DEPTH if (subscription := self._subscription) else 0):
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, False)
            if taken is None:
                return
            yield taken[0]


class Vehicle:
    """It is thread-safe."""

    def __init__(self, node: Node, config: VehicleConfig) -> None:
        self._node, self._config = node, config
        self._lock = threading.Lock()
        self._reader = VehicleReader(config)
        self._queues: dict[Channel, Queue] = {}
        self._open = [c for c in Channel if c is not Channel.ODOMETRY or not config.odometry]
        """The channels whose topics are to be found in the graph."""
        if config.odometry not in ("", "none"):
            self._queues[Channel.ODOMETRY] = Queue(node, config.odometry, Channel.ODOMETRY)

    def poll(self, image_topic: str) -> None:
        node = self._node
        beside = image_topic if node.get_namespace() == "/" else node.get_fully_qualified_name()
        graph = node.get_topic_names_and_types() if self._open else []
        chosen = {channel: self._choose(channel, graph, beside) for channel in self._open}
        with self._lock:
            self._take()
            for channel, topic in chosen.items():
                old = self._queues.get(channel)
                if topic and not (old and old.topic == topic):
                    if old:
                        old.close()
                    self._queues[channel] = Queue(node, topic, channel)
                    node.get_logger().info(f"reading {topic}")
            for queue in self._queues.values():
                queue.follow()

    def _choose(self, channel: Channel, graph: list[tuple[str, list[str]]], beside: str) -> str:
        usual = channel.value if channel is Channel.ODOMETRY else f"/{channel.value}"
        expanded = self._node.resolve_topic_name(usual, only_expand=True)
        if (remapped := self._node.resolve_topic_name(usual)) != expanded:
            return str(remapped)
        current = self._queues[channel].topic if channel in self._queues else ""
        topics = [
            topic
            for topic, kinds in graph
            if channel.types[0] in kinds
            and (topic == current or self._node.count_publishers(topic))
        ]
        if channel is not Channel.ODOMETRY:  # The tf of another namespace is another vehicle's.
            topics = [
                topic
                for topic in topics
                if topic.endswith(usual) and beside.startswith(topic.removesuffix(channel.value))
            ]
        return nearest_topic(topics, channel.value, beside)

    def _take(self) -> None:
        for channel in Channel:
            for message in self._queues[channel].take() if channel in self._queues else ():
                self._reader.add(channel, message)

    def state(self, frame_id: str, stamp_ns: int) -> VehicleState:
        with self._lock:
            self._take()
            return self._reader.state(frame_id, stamp_ns)

    def forget_motion(self) -> None:
        with self._lock:
            self._take()
            self._reader.forget_motion()

    def close(self) -> None:
        """Latched transforms come again with the next `poll`."""
        with self._lock:
            for queue in self._queues.values():
                queue.close()
            self._reader.forget_motion()
