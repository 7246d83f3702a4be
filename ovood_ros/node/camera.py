"""One camera's inputs: its newest frame, calibration and road mask, and the count of its frames."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from ovood_ros.config import Config
from ovood_ros.errors import OvoodError
from ovood_ros.frames import Road
from ovood_ros.node.conditions import ERROR, WARN, Conditions, Recent
from ovood_ros.node.inlet import CAMERA_INFO, IMAGES, PROFILE_HINT, Inlet
from ovood_ros.road.sources import road_from_mask
from ovood_ros.tracking.ground import Calibration
from ovood_ros.wire.images import decode_mask
from ovood_ros.wire.messages import stamp_ns
from ovood_ros.wire.topics import info_topic

POLL_S = 0.2
MAX_LOST_SHARE = 0.1
COUNTS = ("received", "processed", "dropped", "failed")


@dataclass(frozen=True)
class Arrival:
    message: Any
    at_s: float
    """On the steady clock."""


class Camera:
    """The executor's thread fills it, and the worker's thread takes from it."""

    def __init__(self, node: Node, config: Config, name: str, wake: Callable[[], None]) -> None:
        self.name = name
        self.conditions = Conditions()
        self.arrivals, self.latencies_ms = Recent(), Recent()
        self._node, self._limits, self._wake = node, config.node, wake
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._frame: Arrival | None = None
        self._mask: Arrival | None = None
        self._info: Any = None
        self._quiet_s = 0.0

        settings = config.of_camera(name)
        topic = f"{name}/image" if name and settings.image == "image" else settings.image
        self.image = Inlet(node, topic, IMAGES, self._on_image)
        info = settings.camera_info or info_topic(self.image.topic)
        self._inlets = [Inlet(node, info, CAMERA_INFO, self._on_info), self.image]
        self.takes_masks = settings.road.source == "mask" and bool(settings.road.mask_topic)
        if self.takes_masks:
            self._inlets.insert(0, Inlet(node, settings.road.mask_topic, IMAGES, self._on_mask))
        self.located = settings.mount.height_m > 0
        """Its height is known, so a calibration gives positions."""

    def poll(self) -> None:
        """Every POLL_S. Silence is counted in polls, so a busy executor is not a dead camera."""
        for inlet in self._inlets:
            inlet.follow()
        self._quiet_s += POLL_S
        silent = self._quiet_s > self._limits.frame_timeout_s + POLL_S / 2
        self.conditions.set("no_frames", ERROR, self.image.explain_silence() if silent else "")
        lost, arrived = round(sum(self.image.losses.values())), len(self.arrivals.values())
        text = f"{lost} of the last {lost + arrived} frames were lost on the way; {PROFILE_HINT}"
        lossy = lost > max(2, MAX_LOST_SHARE * (lost + arrived))
        self.conditions.set("transport", WARN, text if lossy else "")

    def close(self) -> None:
        for inlet in self._inlets:
            inlet.close()
        self.forget()
        self._quiet_s = 0.0
        self.conditions = Conditions()

    def forget(self) -> None:
        """What waits here belongs to a time that is over."""
        self._mask = None
        self._hold(None)

    def _hold(self, frame: Arrival | None) -> None:
        with self._lock:
            self._counts["received"] += frame is not None
            self._counts["dropped"] += self._frame is not None
            self._frame = frame

    def _on_image(self, message: Any) -> None:
        self._hold(Arrival(message, time.monotonic()))
        self._quiet_s = 0.0
        self.arrivals.add()
        self.conditions.set("clock", WARN, self._against_clock(stamp_ns(message.header)))
        self._wake()

    def _on_info(self, message: Any) -> None:
        self._info = message

    def _on_mask(self, message: Any) -> None:
        self._mask = Arrival(message, time.monotonic())

    def _against_clock(self, stamp: int) -> str:
        if not (now := self._node.get_clock().now().nanoseconds):
            return "use_sim_time is set, but there is no /clock"
        if abs(age_s := (now - stamp) / 1e9) <= self._limits.stamp_tolerance_s:
            return ""
        return f"odd stamp: {abs(age_s):.1f} s {'behind' if age_s > 0 else 'ahead of'} the clock"

    def take(self) -> Arrival | None:
        with self._lock:
            frame, self._frame = self._frame, None
        return frame

    def counts(self, outcome: str = "") -> dict[str, int]:
        """The counts, after booking a frame that was taken under `outcome`."""
        with self._lock:
            if outcome:
                self._counts[outcome] += 1
            return {name: self._counts[name] for name in COUNTS}

    def calibration(self) -> Calibration | None:
        calibration, reason = None, "no calibrated CameraInfo"
        try:
            if self._info is not None:
                calibration = Calibration.from_message(self._info, self.image.topic)
        except OvoodError as error:
            reason = str(error)
        missed = self.located and calibration is None
        self.conditions.set("calibration", WARN, f"no positions: {reason}" if missed else "")
        return calibration

    def road(self, frame: Arrival) -> Road | None:
        """The road of the newest mask, unless that is stale by its arrival or by its stamp."""
        road, reason = None, ""
        if (mask := self._mask) is None:
            reason = f"no mask on {self._inlets[0].topic}"
        else:
            stamps = stamp_ns(frame.message.header), stamp_ns(mask.message.header)
            apart_s = abs(stamps[0] - stamps[1]) / 1e9 if all(stamps) else 0.0
            if (age_s := max(apart_s, frame.at_s - mask.at_s)) > self._limits.mask_timeout_s:
                reason = f"the mask is stale by {age_s:.1f} s"
            else:
                try:
                    road = road_from_mask(decode_mask(mask.message))
                except OvoodError as error:
                    reason = f"bad mask: {error}"
        self.conditions.set("mask", WARN, reason)
        return road
