"""One camera's inputs: its newest frame, calibration and road mask, and the count of its frames."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node

from ovood_ros.config import Config
from ovood_ros.frames import Frame
from ovood_ros.node.conditions import ERROR, WARN, Conditions, Recent
from ovood_ros.node.subscriber import CAMERA, CAMERA_INFO, IMAGES, PROFILE_HINT, Subscriber
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.node.vehicle import Vehicle
from ovood_ros.node.video_input import Picture, VideoInput
from ovood_ros.preparation import SideInputs, prepare_frame
from ovood_ros.wire.depth import BitDepth
from ovood_ros.wire.images import decode_message
from ovood_ros.wire.messages import make, stamp_ns
from ovood_ros.wire.topics import info_topics
from ovood_ros.wire.vehicle import NO_ODOMETRY, NO_TF
from ovood_ros.wire.video import codec_of

POLL_S = 0.2
MAX_LOST_SHARE = 0.1
PATIENCE_S = 1.0
"""For tf and odometry to turn up after the first frame, before the log says that there is none."""
COUNTS = ("received", "processed", "dropped", "failed")


@dataclass(frozen=True)
class Arrival:
    message: Any
    at_s: float
    """On the steady clock."""


class Camera:
    """The executor's thread fills it, and the worker's thread takes from it."""

    def __init__(
        self, node: Node, config: Config, name: str, vehicle: Vehicle, wake: Callable[[], None]
    ) -> None:
        self.name, self._vehicle = name, vehicle
        self.has_mount = self.has_odometry = False
        """For the last frame."""
        self._lacks = ""
        """What the results lack because the vehicle does not publish it at all."""
        self._lacking_s = 0.0
        self.conditions = Conditions()
        self.arrivals, self.latencies_ms = Recent(), Recent()
        self._node, self._limits, self._wake = node, config.node, wake
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._frame: Arrival | None = None
        self._mask: Arrival | None = None
        self._info: Any = None
        self._video: VideoInput | None = None
        self._quiet_s = 0.0

        settings = self.settings = config.of_camera(name)
        topic = f"{name}/image" if name and settings.image == "image" else settings.image
        self.image = Subscriber(node, topic, CAMERA, self._on_image, on_gap=self._on_gap)
        info, *others = (
            [settings.camera_info] if settings.camera_info else info_topics(self.image.topic)
        )
        self._subscribers = [Subscriber(node, info, CAMERA_INFO, self._on_info, others), self.image]
        if settings.road.takes_masks:
            self._subscribers.insert(
                0, Subscriber(node, settings.road.mask_topic, IMAGES, self._on_mask)
            )

    def poll(self) -> None:
        """Every POLL_S. Silence is counted in polls, so a busy executor is not a dead camera."""
        for subscriber in self._subscribers:
            subscriber.follow()
        self._quiet_s += POLL_S
        silent = self._quiet_s > self._limits.frame_timeout_s + POLL_S / 2
        self.conditions.set("no_frames", ERROR, self.image.explain_silence() if silent else "")
        lost, arrived = round(sum(self.image.losses.values())), len(self.arrivals.values())
        text = f"{lost} of the last {lost + arrived} frames were lost on the way; {PROFILE_HINT}"
        lossy = lost > max(2, MAX_LOST_SHARE * (lost + arrived))
        self.conditions.set("transport", WARN, text if lossy else "")
        self._lacking_s += POLL_S if self._lacks else 0
        if self._lacking_s >= PATIENCE_S:
            self._lacking_s = -math.inf  # It is said once.
            self._node.get_logger().warning(f"{f'camera {self.name}'.strip()}: {self._lacks}")

    def close(self) -> None:
        for subscriber in self._subscribers:
            subscriber.close()
        if self._video:
            self._video.close()
            self._video = None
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
        at_s = time.monotonic()
        if hasattr(message, "header"):
            header = message.header
        else:  # Foxglove's messages have its two fields instead.
            fields = {"stamp": message.timestamp, "frame_id": message.frame_id}
            header = make(ROS_TYPES, "std_msgs/Header", **fields)
        self._quiet_s = 0.0
        self.arrivals.add()
        self.conditions.set("clock", WARN, self._against_clock(stamp_ns(header)))
        if codec_of(message):
            self._video = self._video or VideoInput(self._on_picture)
            self._video.put(message, header, at_s)
        elif hasattr(message, "header"):
            self._on_picture(message, at_s)
        else:
            self._on_picture(Picture(header, partial(decode_message, message)), at_s)

    def _on_picture(self, message: Any, at_s: float) -> None:
        self._hold(Arrival(message, at_s))
        self._wake()

    def _on_gap(self) -> None:
        if self._video:
            self._video.note_loss()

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

    def prepare(self, arrival: Arrival, depth: BitDepth) -> Frame:
        """Decodes an image, and joins the calibration, road mask, mount and odometry to it."""
        mask, mask_age_s = None, 0.0
        if newest := self._mask:
            mask, mask_age_s = newest.message, arrival.at_s - newest.at_s
        message = arrival.message
        rgb = message.decode() if isinstance(message, Picture) else decode_message(message, depth)
        stamp = stamp_ns(message.header)
        vehicle = self._vehicle.state(message.header.frame_id, stamp)
        if not (vehicle.mount or vehicle.mount_problem or self.settings.mount.height_m):
            self._lacks = NO_TF
        else:
            self._lacks = "" if vehicle.odometry or vehicle.odometry_problem else NO_ODOMETRY
        inputs = SideInputs(self.image.topic, self._info, mask, mask_age_s, vehicle)
        frame = prepare_frame(rgb, stamp, inputs, self.settings, self._limits.mask_timeout_s)
        self.has_mount, self.has_odometry = bool(frame.mount), bool(frame.odometry)
        return frame
