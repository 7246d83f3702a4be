"""The publishers that a node's cameras share. A message is made only while somebody subscribes."""

from collections.abc import Mapping, Sequence

from rclpy.node import Node

from ovood_ros.config import Config
from ovood_ros.node.camera import Camera
from ovood_ros.node.conditions import WARN
from ovood_ros.node.types import ROS_TYPES, is_installed
from ovood_ros.scene import Scene
from ovood_ros.tracking.cameras import CameraMerger, CameraView
from ovood_ros.wire.scene import SCENE_TOPICS


class SceneOutputs:
    """Only the worker's thread may call it."""

    def __init__(self, node: Node, cameras: Sequence[Camera], config: Config) -> None:
        self.merger = CameraMerger([camera.name for camera in cameras], config)
        self._node, self._cameras = node, cameras
        self._publishers = {
            topic: node.create_publisher(ROS_TYPES[kind], f"~/{topic}", 10)
            for topic, (kind, _) in SCENE_TOPICS.items()
            if is_installed(kind)
        }

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, views: Mapping[str, CameraView]) -> None:
        """Takes the frames of one batch, by their cameras' names."""
        if not self.merger.update(views):
            return
        wanted = {t: own for t, own in self._publishers.items() if own.get_subscription_count()}
        scene = self.merger.scene() if wanted else None
        for topic, publisher in wanted.items():
            if scene and (message := SCENE_TOPICS[topic][1](ROS_TYPES, scene)) is not None:
                publisher.publish(message)
        self._report_left_out(scene if "detected_objects" in wanted else None)

    def _report_left_out(self, scene: Scene | None) -> None:
        objects = scene.objects if scene else ()
        names = {"".join(own.cameras) for own in objects if not own.found.located}
        text = "an object has no position, and so is missing from ~/detected_objects"
        for camera in self._cameras:
            camera.conditions.set("left_out", WARN, text if camera.name in names else "")
