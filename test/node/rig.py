"""A node in a process of its own, and the camera, planner and operator around it."""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from fakes import blob_config

from ovood_ros.config.keys import to_flat
from ovood_ros.node.session import Session
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.wire.messages import image_message, make, make_header, stamp_ns

BLOB_NODE = (sys.executable, str(Path(__file__).with_name("blob_node.py")))
SMALL = {"node.warm_up_width_px": 320, "node.warm_up_height_px": 180}
PATIENCE_S = 60
OK, WARN, ERROR = 0, 1, 2


def header(stamp=None):
    return make_header(ROS_TYPES, time.time_ns() if stamp is None else stamp, "optical")


def image(rgb, stamp=None):
    return image_message(ROS_TYPES, header(stamp), rgb)


def compressed(data, stamp=None):
    fields = {"header": header(stamp), "format": "jpeg", "data": np.frombuffer(data, np.uint8)}
    return make(ROS_TYPES, "sensor_msgs/CompressedImage", **fields)


def camera_info(size_wh=(320, 180), focal=300.0):
    info = ROS_TYPES["sensor_msgs/msg/CameraInfo"](width=size_wh[0], height=size_wh[1])
    info.k = [focal, 0.0, size_wh[0] / 2 - 0.5, 0.0, focal, size_wh[1] / 2 - 0.5, 0.0, 0.0, 1.0]
    return info


def boxes(array):
    return [
        [round(v) for v in (c.x - w / 2, c.y - h / 2, c.x + w / 2, c.y + h / 2)]
        for d in array.detections
        for c, w, h in [(d.bbox.center.position, d.bbox.size_x, d.bbox.size_y)]
    ]


class Rig(Session):
    def __init__(self, settings=None, arguments=(), command=BLOB_NODE):
        """With no `settings` the node gets only its `arguments`."""
        super().__init__()
        # Humble checks the type of each field that is set; Jazzy does only when asked.
        self._environment["ROS_PYTHON_CHECK_FIELDS"] = "1"
        self.heard, self.publishers, self.listeners = defaultdict(list), {}, {}
        self.clients = {}
        values = {} if settings is None else to_flat(blob_config({**SMALL, **settings}))
        self.start(values, command, arguments)
        self.listen("diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

    def until(self, done, what="change"):
        self.wait(done, what, PATIENCE_S)

    def idle(self, seconds):
        end_s = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end_s)

    def introduce(self):
        """Wait until the node knows every reader made so far: DDS announces them in order."""
        old = self._describe
        self._describe = self.node.create_client(old.srv_type, old.srv_name)
        self.describe()

    def listen(self, topic, kind=None):
        """The list that this topic's messages go to."""
        from rclpy.qos import DurabilityPolicy, QoSProfile

        from ovood_ros.node.outputs import TOPICS
        from ovood_ros.wire.scene import SCENE_TOPICS

        if topic not in self.listeners:
            leaf, qos = topic.rpartition("/")[2], QoSProfile(depth=100)
            if leaf == "frame_status":
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            kind = ROS_TYPES[kind or (TOPICS | SCENE_TOPICS)[leaf][0]]
            callback = self.heard[topic].append
            self.listeners[topic] = self.node.create_subscription(kind, topic, callback, qos)
            if leaf != "diagnostics":
                self.until(lambda: self.node.count_publishers(topic), f"publisher of {topic}")
                self.introduce()
        return self.heard[topic]

    def publish(self, topic, message, reliable=True, latched=False):
        from ovood_ros.node.subscriber import newest_only

        if topic not in self.publishers:
            qos = newest_only(reliable, latched)
            self.publishers[topic] = self.node.create_publisher(type(message), topic, qos)
            self.until(self.publishers[topic].get_subscription_count, f"subscription to {topic}")
        self.publishers[topic].publish(message)

    def unplug(self):
        """End every publisher."""
        while self.publishers:
            self.node.destroy_publisher(self.publishers.popitem()[1])

    def deliver(self, topic, message, **qos):
        """Publish, and wait until the node has taken the message."""
        from rclpy.duration import Duration

        self.publish(topic, message, **qos)
        self.until(lambda: self.publishers[topic].wait_for_all_acked(Duration(seconds=1)))
        self.describe()

    def reply(self, topic, message):
        """What was published on `topic` for this image, or None."""
        stamp = stamp_ns(message.header)
        return next((m for m in self.heard[topic][::-1] if stamp_ns(m.header) == stamp), None)

    def send(self, message, topic="image", out="ovood"):
        """The status and the hazards, if there are any, for one frame."""
        statuses, arrays = self.listen(f"{out}/frame_status"), self.listen(f"{out}/hazards")
        statuses.clear(), arrays.clear()
        self.publish(topic, message)
        self.until(lambda: self.reply(f"{out}/frame_status", message), "status")
        status = self.reply(f"{out}/frame_status", message)
        if status.trusted:
            self.until(lambda: self.reply(f"{out}/hazards", message), "hazards")
        else:
            self.idle(0.1)
        return status, self.reply(f"{out}/hazards", message)

    def ask(self, service, kind, **fields):
        kind = ROS_TYPES[kind]
        if service not in self.clients:
            self.clients[service] = self.node.create_client(kind, f"ovood/{service}")
            self.until(self.clients[service].service_is_ready, service)
            self.introduce()
        future = self.clients[service].call_async(kind.Request(**fields))
        self.until(future.done, f"reply from {service}")
        return future.result()

    def set(self, key, value):
        from rclpy.parameter import Parameter

        parameters = [Parameter(key, value=value).to_parameter_msg()]
        kind = "rcl_interfaces/srv/SetParameters"
        return self.ask("set_parameters", kind, parameters=parameters).results[0]

    def get(self, key):
        from rclpy.parameter import parameter_value_to_python

        reply = self.ask("get_parameters", "rcl_interfaces/srv/GetParameters", names=[key])
        return parameter_value_to_python(reply.values[0])

    def transition(self, name):
        kind = ROS_TYPES["lifecycle_msgs/msg/Transition"]
        transition = kind(id=getattr(kind, f"TRANSITION_{name.upper()}"))
        reply = self.ask("change_state", "lifecycle_msgs/srv/ChangeState", transition=transition)
        return reply.success

    def state(self):
        return self.ask("get_state", "lifecycle_msgs/srv/GetState").current_state.label

    def model_counts(self):
        return json.loads(self.describe()["weights_revision"])

    def diagnosis(self, part, text="", level=None, feed=None):
        """The next report on `part` that holds `text`. `feed` is called meanwhile, at 10 Hz."""
        reports, found, due_s = self.heard["diagnostics"], [], [0.0]
        reports.clear()

        def seen():
            if feed and time.monotonic() > due_s[0]:
                feed()
                due_s[0] = time.monotonic() + 0.1
            statuses = [s for r in reports for s in r.status if s.name.endswith(f": {part}")]
            found[:] = [s for s in statuses if text in s.message and level in (None, s.level[0])]
            return found

        self.until(seen, f"report of '{text}' on {part}")
        return found[0]


def values(status):
    return {pair.key: pair.value for pair in status.values}
