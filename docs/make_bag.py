"""Renders the tutorial's recordings: `python docs/make_bag.py FOLDER`.

FOLDER/drive is a bag of one camera, tf and odometry, and FOLDER/labels/truth.json has its boxes.
FOLDER/monday and FOLDER/tuesday are two drives of a car with a rubber duck on its bonnet.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.drive import Drive, Obstacle
from bag_tools.synthetic.rendering import frames
from bag_tools.synthetic.scenarios import DEMO
from bag_tools.synthetic.things import Thing
from bag_tools.synthetic.truth import Moment
from ovood_ros.detections import Floats, Pixels

MONDAY = Drive(
    obstacles=(
        Obstacle("carton", 0.89, 0.57, (36, -0.8)),
        Obstacle("cone", 0.58, 0.77, (34, 2.0)),
    ),
    speed_mps=6,
    rate_hz=5,
    duration_s=4,
    seed=1,
)
TUESDAY = replace(
    MONDAY,
    obstacles=(Obstacle("ball", 0.5, 0.5, (24, 1.2)), Obstacle("cone", 0.58, 0.77, (26, 4.4))),
    yaw_rate_rps=0.04,
    duration_s=2.4,
    seed=2,
)
BONNET_RGB, STEM_RGB = (38, 46, 66), (170, 170, 175)
DUCK_BALLS = np.array(
    [
        (0, 0.13, 0.15),
        (-0.08, 0.14, 0.13),
        (-0.19, 0.22, 0.05),
        (0.07, 0.33, 0.1),
        (0.18, 0.31, 0.04),
    ]
)
"""The x, y and radius of its breast, back, tail, head and beak."""


def duck_distance(x: Floats, y: Floats, z: Floats) -> Floats:
    return np.min([np.hypot(np.hypot(x - a, y - b), z) - r for a, b, r in DUCK_BALLS], axis=0)


def duck_colour(x: Floats, y: Floats, z: Floats) -> Floats:
    eye, beak = np.hypot(x - 0.11, y - 0.36) < 0.015, x > 0.165
    return np.select([eye[:, None], beak[:, None]], [[0, 0, 0], [1, 0.4, 0]], [1, 0.85, 0.1])


def with_duck(drive: Drive) -> Iterator[tuple[Pixels, Moment]]:
    duck = Thing(0.26, 0.43, duck_distance, duck_colour).render() / 255
    area, alpha = np.s_[492 : 492 + duck.shape[0], 575 : 575 + duck.shape[1]], duck[..., 3:]
    for rgb, moment in frames(drive):
        cv2.ellipse(rgb, (640, 765), (760, 105), 0, 0, 360, BONNET_RGB, -1, cv2.LINE_AA)
        cv2.line(rgb, (640, 620), (640, 665), STEM_RGB, 4)
        rgb[area] = (1 - alpha) * rgb[area] + alpha * 255 * duck[..., :3]
        yield rgb, moment


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that does not exist")
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} exists already")
    (folder / "labels").mkdir(parents=True)
    write_bag(DEMO, folder / "drive").rename(folder / "labels/truth.json")
    for name, drive in {"monday": MONDAY, "tuesday": TUESDAY}.items():
        write_bag(drive, folder / name, pictures=with_duck(drive)).unlink()
