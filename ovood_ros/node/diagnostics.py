"""Publishes `/diagnostics`, and logs each condition as it appears."""

import math
import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ovood_ros.node.camera import Camera
from ovood_ros.node.conditions import ERROR, OK, Condition

PERIOD_S = 0.5
RELOG_S = 10.0
"""A condition is logged at most this often: an error while it lasts, a warning if it changes."""


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[tuple[str, str], tuple[float, str]] = {}

    def publish(
        self, model: Sequence[Condition], facts: Mapping[str, Any], cameras: Sequence[Camera]
    ) -> None:
        statuses = [self._status("model", str(facts.get("device", "")), model, facts)]
        for camera in cameras:
            latencies_ms = camera.latencies_ms.values() or [math.nan]
            values = {
                "input_hz": f"{camera.arrivals.rate_hz():.1f}",
                "output_hz": f"{camera.latencies_ms.rate_hz():.1f}",
                "latency_median_ms": f"{statistics.median(latencies_ms):.1f}",
                "latency_max_ms": f"{max(latencies_ms):.1f}",
                **camera.counts(),
                "has_mount": int(camera.has_mount),
                "has_odometry": int(camera.has_odometry),
            }
            part = f"camera {camera.name}".strip()
            conditions = camera.conditions.current()
            statuses.append(self._status(part, camera.image.topic, conditions, values))
        array = DiagnosticArray(status=statuses)
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

    def _status(
        self, part: str, hardware: str, conditions: Sequence[Condition], values: Mapping[str, Any]
    ) -> Any:
        conditions = sorted(conditions, reverse=True)
        for condition in conditions:
            self._log(part, condition)
        return DiagnosticStatus(
            level=bytes([conditions[0].level if conditions else OK]),
            name=f"{self._node.get_fully_qualified_name()[1:]}: {part}",
            message="; ".join(condition.text for condition in conditions) or "OK",
            hardware_id=hardware,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _log(self, part: str, condition: Condition) -> None:
        key, now_s, text = (part, condition.name), time.monotonic(), f"{part}: {condition.text}"
        last_s, last_text = self._logged.get(key, (-math.inf, ""))
        if now_s < last_s + RELOG_S or (text == last_text and condition.level != ERROR):
            return
        self._logged[key] = now_s, text
        # rclpy allows only one severity for each logging call in the source.
        if condition.level == ERROR:
            self._node.get_logger().error(text)
        else:
            self._node.get_logger().warning(text)
