"""A camera in a process of its own, sending large raw frames best-effort, as drivers do."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from ovood_ros.node.transport import PROFILE_VARIABLE, SHARED_MEMORY_PROFILE

pytestmark = pytest.mark.ros

CAMERA = """
import array, sys, time, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("camera")
publisher = node.create_publisher(Image, sys.argv[1], rclpy.qos.qos_profile_sensor_data)
sizes = [(3840, 2160)] * 2 + [(64, 36)]  # A loss shows only once a later frame arrives.
frames = [
    Image(width=w, height=h, step=3 * w, encoding="rgb8", data=array.array("B", bytes(3 * w * h)))
    for w, h in sizes
]
while rclpy.ok():
    for frame in frames:
        publisher.publish(frame)
        time.sleep(0.03)
"""


@contextmanager
def camera(rig, **variables):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("such a camera binds every interface; run under scripts/isolated")
    environment = {
        **os.environ,
        "ROS_DOMAIN_ID": str(rig.node.context.get_domain_id()),
        **variables,
    }
    command = [sys.executable, "-c", CAMERA, f"{rig.namespace}/image"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_frames_lost_on_the_way_are_reported_with_the_remedy(rig):
    with camera(rig):
        assert "shared-memory profile" in rig.diagnosis("camera", "lost on the way").message


def test_the_shared_memory_profile_gives_a_camera_room_for_ten_1080p_frames(rig):
    statuses = rig.listen("ovood/frame_status")
    statuses.clear()
    before = set(Path("/dev/shm").iterdir())
    with camera(rig, **{PROFILE_VARIABLE: str(SHARED_MEMORY_PROFILE)}):
        rig.until(lambda: len(statuses) > 10)
        sizes = [path.stat().st_size for path in set(Path("/dev/shm").iterdir()) - before]
    assert max(sizes) > 10 * 1920 * 1080 * 3
