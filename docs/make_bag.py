"""Renders the tutorial's recording: `python docs/make_bag.py FOLDER`.

FOLDER/drive is a bag of one calibrated camera, and FOLDER/labels/truth.json has its boxes.
"""

import argparse
from pathlib import Path

import numpy as np

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.synthetic.country import FOCAL_PX, HEIGHT, HORIZON, WIDTH, write_drive

FRAMES = 12
START_NS, INTERVAL_NS = 1_000_000_000, 100_000_000
# The camera is level, so the horizon passes through the principal point.
PROJECTION = np.array([[FOCAL_PX, 0, WIDTH / 2, 0], [0, FOCAL_PX, HORIZON, 0], [0, 0, 1, 0]])


def write_bag(folder: Path) -> None:
    write_drive(folder / "labels", FRAMES)
    with BagWriter(folder / "drive") as bag:
        for index, path in enumerate(sorted((folder / "labels/images").iterdir())):
            stamp_ns = START_NS + index * INTERVAL_NS
            head = header(stamp_ns, "camera_optical")
            info = message(
                "sensor_msgs/msg/CameraInfo",
                header=head,
                width=WIDTH,
                height=HEIGHT,
                distortion_model="plumb_bob",
                d=np.zeros(5),
                k=PROJECTION[:, :3].flatten(),
                r=np.eye(3).ravel(),
                p=PROJECTION.ravel(),
            )
            data = np.frombuffer(path.read_bytes(), np.uint8)
            image = message(
                "sensor_msgs/msg/CompressedImage", header=head, format="jpeg", data=data
            )
            bag.write("/camera/camera_info", stamp_ns, info)
            bag.write("/camera/image/compressed", stamp_ns, image)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists already")
    write_bag(folder)
