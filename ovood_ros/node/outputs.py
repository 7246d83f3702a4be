"""One camera's publishers. Visualisations are made only while somebody subscribes."""

import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ovood_ros.config.node import NodeConfig
from ovood_ros.detections import Floats
from ovood_ros.drawing import annotate_result
from ovood_ros.frames import FAILURES, Fault, Frame, Notice, Result
from ovood_ros.node.camera import Arrival, Camera
from ovood_ros.node.conditions import ERROR, WARN
from ovood_ros.node.markers import marker_array
from ovood_ros.node.surroundings import Surroundings
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire import messages
from ovood_ros.wire.status import status_message

DEBUG_WIDTH_PX = 960
STATUS_QOS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS: dict[str, tuple[str, Any]] = {
    "hazards": ("vision_msgs/msg/Detection2DArray", 10),
    "road_users": ("vision_msgs/msg/Detection2DArray", 10),
    "hazard_points": ("sensor_msgs/msg/PointCloud2", 10),
    "clearing_points": ("sensor_msgs/msg/PointCloud2", 10),
    "frame_status": ("ovood_ros/msg/FrameStatus", STATUS_QOS),
    "markers": ("visualization_msgs/msg/MarkerArray", 1),
    "debug_image": ("sensor_msgs/msg/Image", 1),
    "road_mask": ("sensor_msgs/msg/Image", 1),
    "anomaly_map": ("sensor_msgs/msg/Image", 1),
}
NO_POINTS = np.empty((0, 3))
PICTURES = ("debug_image", "road_mask", "anomaly_map")


class Outputs:
    """Only the worker's thread may call it."""

    def __init__(self, node: Node, camera: Camera, config: NodeConfig) -> None:
        self._node, self._camera, self._config = node, camera, config
        folder = f"~/{camera.name}/" if camera.name else "~/"
        self._publishers = {
            topic: node.create_publisher(ROS_TYPES[kind], folder + topic, qos)
            for topic, (kind, qos) in TOPICS.items()
        }
        # Pictures have a thread of their own, so that a slow viewer cannot hold up a hazard.
        self._drawing_thread = ThreadPoolExecutor(1)
        self._drawing: Future[None] | None = None

    def close(self) -> None:
        self._drawing_thread.shutdown()
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def _send(self, topic: str, message: Any | None) -> None:
        if message is not None:
            self._publishers[topic].publish(message)

    def _wanted(self, topic: str) -> bool:
        return bool(self._publishers[topic].get_subscription_count())

    def publish(
        self, arrival: Arrival, frame: Frame | None, result: Result, error: str = ""
    ) -> None:
        """Publishes a frame's status, and its detections if they may be published."""
        header = arrival.message.header
        boxes = messages.in_image_frame(result, frame.mount if frame else None)
        self._send("hazards", messages.hazards_message(ROS_TYPES, header, boxes))
        latency_s = time.monotonic() - arrival.at_s
        self._send("road_users", messages.road_users_message(ROS_TYPES, header, boxes))
        counts = self._camera.counts("failed" if FAILURES & set(result.faults) else "processed")
        del counts["received"]
        rest = {"header": header, "error": error, "latency_ms": 1e3 * latency_s, **counts}
        self._send(
            "frame_status", status_message(ROS_TYPES, result, self._config.full_status, **rest)
        )
        self._diagnose(result, error, frame.problems if frame else {}, latency_s)

    def _diagnose(
        self, result: Result, error: str, problems: Mapping[Notice, str], latency_s: float
    ) -> None:
        conditions, deadline_s = self._camera.conditions, self._config.deadline_s
        self._camera.latencies_ms.add(1e3 * latency_s)
        for fault in Fault:
            text = f"{fault.value}: {error or fault.meaning}"
            if fault is Fault.OBSCURED and result.hidden_part:
                text += f" ({result.hidden_part})"
            conditions.set(fault.value, ERROR, text if fault in result.faults else "")
        for notice in Notice:
            text = problems.get(notice, notice.meaning)
            conditions.set(notice.value, WARN, text if notice in result.notices else "")
        text = f"missed deadline: a result took {latency_s:.2f} s, over {deadline_s:g} s"
        conditions.set("deadline", WARN, text if latency_s > deadline_s else "")

    def show(self, header: Any, frame: Frame | None, result: Result) -> None:
        """Publishes those of a frame's points, markers and pictures that have a subscriber."""
        around = None
        if frame and any(map(self._wanted, ("hazard_points", "clearing_points", "markers"))):
            around = Surroundings.of(frame, result, self._camera.settings.mount)
        self._send_points(header, around, result.trusted)
        if frame is None:
            return
        if self._wanted("markers"):
            self._send("markers", marker_array(header, around, 2 * self._config.deadline_s))
        if any(map(self._wanted, PICTURES)):
            if self._drawing and not self._drawing.done():
                return
            if self._drawing and (error := self._drawing.exception()):
                self._node.get_logger().error(f"cannot draw: {error!r}", throttle_duration_sec=10)
            self._drawing = self._drawing_thread.submit(self._draw, header, frame, result)

    def _send_points(self, header: Any, around: Surroundings | None, trusted: bool) -> None:
        clear = around if trusted and around and around.all_located else None
        if self._wanted("clearing_points"):
            # A costmap goes on clearing with its last cloud, so a blind frame sends an empty one.
            points_m = clear.clearing_points() if clear else NO_POINTS
            self._send("clearing_points", messages.cloud_message(ROS_TYPES, header, points_m))
        if around and (around.obstacles or clear) and self._wanted("hazard_points"):
            points_m = around.marking_points()
            self._send("hazard_points", messages.cloud_message(ROS_TYPES, header, points_m))

    def _draw(self, header: Any, frame: Frame, result: Result) -> None:
        if self._wanted("debug_image"):
            picture = annotate_result(frame.rgb, result, max_width_px=DEBUG_WIDTH_PX)
            self._send("debug_image", messages.image_message(ROS_TYPES, header, picture))
        if self._wanted("road_mask"):
            road = result.road.probability if result.road else np.zeros((1, 1))
            self._send("road_mask", probability_image(header, road, frame.size_wh))
        # A black picture would say that nothing is anomalous, so without a map none is sent.
        if self._wanted("anomaly_map") and result.anomaly_map is not None:
            self._send("anomaly_map", probability_image(header, result.anomaly_map, frame.size_wh))


def probability_image(header: Any, probability: Floats, size_wh: tuple[int, int]) -> Any:
    """A `mono8` image of the frame's size, in which 255 stands for probability 1."""
    grey = cv2.resize(np.round(255 * probability).astype(np.uint8), size_wh)
    return messages.image_message(ROS_TYPES, header, grey)
