"""How well `ovood calibrate` finds the mount and the outline of generated drives.

    python benchmarks/calibrate.py [--data FOLDER] [--seeds FIRST STOP] [--keep FOLDER]

Each drive has odometry and no transform of the camera. Two in three have a bonnet, every other
has a clock, and every fourth follows a truck. It needs no model.
"""

import argparse
import math
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from bag_tools.calibrating.findings import findings
from bag_tools.calibrating.output import check_picture
from bag_tools.calibrating.survey import survey
from bag_tools.sources import find_sources
from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.drive import Drive, Obstacle
from bag_tools.synthetic.rendering import frames
from bag_tools.synthetic.scenarios import streets
from bag_tools.training.segmenter.bonnets import add_bonnet
from bag_tools.training.segmenter.canvas import Canvas
from ovood_ros.config import load_config
from ovood_ros.geometry.polygons import fill_polygons
from ovood_ros.geometry.vehicle import Mount

SIZE_WH = 1280, 720


def random_drive(seed, stills):
    random = np.random.default_rng(seed)
    speed, pitch = random.uniform(4, 20), math.radians(random.uniform(-2, 7))
    drive = Drive(
        stills[random.integers(len(stills))],
        speed_mps=speed,
        yaw_rate_rps=speed / 300 * random.choice([-1, 0, 0, 1]),
        pitching_deg=random.choice([0, 0.3, 1.5]),
        pitching_hz=random.uniform(0.8, 1.8),
        duration_s=6,
        mount=Mount(random.uniform(1.1, 2.2), pitch, yaw_rad=random.normal(0, 0.03)),
        seed=seed,
    )
    if seed % 4:
        return drive
    truck = Obstacle("carton", 2.5, 3, (random.uniform(8, 20), 0), (speed, 0))
    return replace(drive, yaw_rate_rps=0).with_obstacles(truck)


def with_own_parts(rgb, seed, time_s):
    """The bonnets are those of the segmenter's training, which mirror the scene."""
    if seed % 3:
        maps = [np.zeros(rgb.shape[:2], np.float32) for _ in range(4)]
        canvas = Canvas(rgb.astype(np.float32), *maps, 0, np.zeros((0, 4)), 0.7, 1, (0, 0, 0))
        add_bonnet(canvas, np.random.default_rng(seed))
        rgb = canvas.rgb.clip(0, 255).astype(np.uint8)
    if seed % 2:
        corner = [(30, 45), (800, 700), (420, 690)][seed // 2 % 3]
        text = f"2025-03-14 10:42:{17 + 5 * time_s:02.0f}"
        for colour, weight in ((0, 0, 0), 5), ((255, 255, 255), 2):
            cv2.putText(rgb, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 1, colour, weight)
    return rgb


def own_mask(seed):
    plain = np.full((*SIZE_WH[::-1], 3), (255, 0, 255), np.uint8)
    return (with_own_parts(plain.copy(), seed, 0) != plain).any(axis=2)


def measure(seed, stills, folder):
    drive = random_drive(seed, stills)
    pictures = ((with_own_parts(rgb, seed, at.time_s), at) for rgb, at in frames(drive))
    with tempfile.TemporaryDirectory() as scratch:
        write_bag(drive, bag := Path(scratch, "bag"), pictures=pictures, mounted=False)
        config = load_config()
        seen = survey(find_sources([bag], None, config)[0], config.vehicle, None)
    found = findings(seen)
    if folder:
        cv2.imwrite(str(folder / f"{seed}.png"), check_picture(seen, found)[..., ::-1])
    own, ignored = own_mask(seed), fill_polygons(found.polygons, SIZE_WH) > 0
    return (
        found.keys.get("mount.pitch_deg", math.nan) - math.degrees(drive.mount.pitch_rad),
        100 * (found.keys.get("mount.height_m", math.nan) / drive.mount.height_m - 1),
        100 * ignored[own].mean() if own.any() else math.nan,
        100 * ignored[~own].mean(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, nargs=2, default=(200, 216))
    parser.add_argument("--keep", type=Path, help="a folder for the check pictures")
    options = parser.parse_args()
    stills = streets(options.data / "streets/gtsdb")
    print("seed  pitch error (deg)  height error (%)  own parts covered (%)  the rest covered (%)")
    for seed in range(*options.seeds):
        row = measure(seed, stills, options.keep)
        print("{:4} {:18.2f} {:17.1f} {:22.1f} {:21.1f}".format(seed, *row), flush=True)


if __name__ == "__main__":
    main()
