"""A camera in a process of its own, sending large frames best-effort, as drivers do."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from node.rig import Rig

from ovood_ros.node.transport import PROFILE_VARIABLE, SHARED_MEMORY_PROFILE

pytestmark = pytest.mark.ros

CAMERA = """
import array, sys, time, rclpy
from sensor_msgs.msg import CompressedImage, Image
rclpy.init()
node = rclpy.create_node("camera")
sizes = [(3840, 2160)] * 2 + [(64, 36)]  # A loss shows only once a later frame arrives.
frames = [
    Image(width=w, height=h, step=3 * w, encoding="rgb8", data=array.array("B", bytes(3 * w * h)))
    for w, h in sizes
]
if sys.argv[2] == "jpeg":
    import cv2, numpy
    noise = [numpy.random.default_rng(0).integers(0, 256, (h, w, 3), "uint8") for w, h in sizes]
    files = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in noise]
    frames = [CompressedImage(format="jpeg", data=array.array("B", file)) for file in files]
publisher = node.create_publisher(type(frames[0]), sys.argv[1], rclpy.qos.qos_profile_sensor_data)
while rclpy.ok():
    for frame in frames:
        publisher.publish(frame)
        time.sleep(0.03)
"""


@contextmanager
def camera(rig, kind="raw", **variables):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("such a camera binds every interface; run under scripts/isolated")
    environment = {
        **os.environ,
        "ROS_DOMAIN_ID": str(rig.node.context.get_domain_id()),
        **variables,
    }
    command = [sys.executable, "-c", CAMERA, f"{rig.namespace}/image", kind]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.mark.parametrize("kind", ["raw", "jpeg"])
def test_frames_lost_on_the_way_are_reported_with_the_remedy(ros, kind):
    with Rig({}) as rig, camera(rig, kind):
        message = rig.diagnosis("camera", "lost on the way").message
    assert "raw or compressed, needs the shared-memory profile" in message


def test_the_shared_memory_profile_gives_a_camera_room_for_ten_1080p_frames(rig):
    statuses = rig.listen("ovood/frame_status")
    statuses.clear()
    before = set(Path("/dev/shm").iterdir())
    with camera(rig, **{PROFILE_VARIABLE: str(SHARED_MEMORY_PROFILE)}):
        rig.until(lambda: len(statuses) > 10)
        sizes = [path.stat().st_size for path in set(Path("/dev/shm").iterdir()) - before]
    assert max(sizes) > 10 * 1920 * 1080 * 3
