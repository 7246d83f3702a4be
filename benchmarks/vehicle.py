"""The processor time that tf, odometry and the planner's topics cost.

scripts/isolated python benchmarks/vehicle.py
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from fakes import blob_config
from node.rig import Rig
from vehicles import CAMERA_XYZ, OPTICAL, at, link, odometry, tf

from ovood_ros.frames import Result
from ovood_ros.node.replay import as_ros
from ovood_ros.node.types import ROS_TYPES
from ovood_ros.objects import VehicleObject
from ovood_ros.tracking.cameras import CameraMerger, CameraView
from ovood_ros.wire.scene import SCENE_TOPICS
from ovood_ros.wire.vehicle import Channel, VehicleReader

OBJECTS = 3
RATE_HZ, DURATION_S = 200, 10


def report(name: str, work: Callable[[], object], repeats: int = 2000) -> None:
    work()
    start_s = time.process_time()
    for _ in range(repeats):
        work()
    print(f"{name}: {1e3 * (time.process_time() - start_s) / repeats:.3f} ms")


def per_frame() -> None:
    config = blob_config()
    reader = VehicleReader(config.vehicle)
    lens = link("camera_link", "camera", quaternion=OPTICAL)
    reader.add(Channel.STATIC, tf(link("base_link", "camera_link", CAMERA_XYZ), lens))
    for step in range(100):
        reader.add(Channel.ODOMETRY, odometry(step / 50, (5, 0, 0)))
    stamps = (at(1) + step for step in range(10**9))
    report("mount and odometry", lambda: reader.state("camera", next(stamps)))

    place = {"covariance_m2": ((1.0, 0.0), (0.0, 0.1)), "width_m": 1.0, "height_m": 1.0}
    objects = tuple(
        VehicleObject(n, False, "box", "box", 0.9, position_m=(9.0, 3.0 * n, 0.0), **place)
        for n in range(OBJECTS)
    )
    view = CameraView.of(Result(objects=objects, vehicle_frame="base_link"), 0, 0, None)
    for cameras in ["a", "b"], [""]:
        merger = CameraMerger(cameras, config)
        merger.update(dict.fromkeys(cameras, view))
        report(f"merging {OBJECTS} objects, cameras: {len(cameras)}", merger.scene)
    for topic, (_, fill) in SCENE_TOPICS.items():
        report(f"filling ~/{topic}", partial(fill, ROS_TYPES, merger.scene()))


def processor_s(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def in_the_node() -> None:
    with Rig({}) as rig:
        rig.describe()
        for count in 0, RATE_HZ * DURATION_S:
            before_s, start_s = processor_s(rig.process.pid), time.monotonic()
            for step in range(count):
                moved = tf(link("odom", "base_link", time_s=step / RATE_HZ))
                rig.publish("tf", as_ros(moved), reliable=False)
                time.sleep(max(start_s + step / RATE_HZ - time.monotonic(), 0))
            rig.idle(start_s + DURATION_S - time.monotonic())
            share = (processor_s(rig.process.pid) - before_s) / DURATION_S
            print(f"the node, with /tf at {count // DURATION_S} Hz: {share:.1%} of a core")


if __name__ == "__main__":
    per_frame()
    in_the_node()
