"""Seeded random drives: an approach to an obstacle, and a clear street."""

import csv
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from bag_tools.files import visible
from bag_tools.folds import FOLDS, cut_out_fold, street_fold
from bag_tools.synthetic.drive import CAMERA, MOUNT, Drive, Obstacle
from bag_tools.synthetic.scenery import scenery
from bag_tools.synthetic.sprites import sprite
from bag_tools.synthetic.things import THINGS
from ovood_ros.detections import Floats
from ovood_ros.errors import InputError
from ovood_ros.geometry.vehicle import Mount

ASPECT_RANGE = (0.6, 1.7)
MIN_FILL = 0.5
"""An approach takes a cut-out that is neither long nor mostly air, so that its size is telling."""
OCCLUDER_M, OCCLUDER_AHEAD_M, OCCLUDER_MPS = 1.2, 5.0, 2.5

DEMO = Drive(
    obstacles=(
        Obstacle("carton", 0.89, 0.57, (22.5, -0.5)),
        Obstacle("cone", 0.58, 0.77, (20.5, 1.5)),
        Obstacle("ball", 0.5, 0.5, (25.5, 3.6)),
    ),
    duration_s=1.2,
    calibration=replace(CAMERA, centre_xy=(639.5, 269.5)),
    mount=Mount(1.4, x_m=1.5),
)
"""The drive of `make demo` and of the tutorial. Its camera is level, and it needs no files."""


def streets(folder: Path, folds: Collection[int] = range(FOLDS)) -> list[Path]:
    """The photographs of those folds, in a folder such as `streets/gtsdb`."""
    paths = [path for path in visible(folder) if path.suffix.lower() in (".jpg", ".png")]
    return [path for row, path in enumerate(paths) if street_fold(row, len(paths)) in folds]


def cut_outs(folder: Path, folds: Collection[int] = range(FOLDS)) -> list[Path]:
    """The cut-outs of those folds, in a folder whose `index.csv` has the column `file`."""
    with (folder / "index.csv").open(encoding="utf-8-sig", newline="") as file:
        names = [row["file"] for row in csv.DictReader(file)]
    return [folder / name for name in names if cut_out_fold(name) in folds]


def approach(
    seed: int,
    streets: Sequence[Path] = (),
    cut_outs: Sequence[Path] = (),
    *,
    size_m: float = 0.4,
    from_m: float = 55.0,
    to_m: float = 6.0,
    pitching_deg: float = 0.0,
    turn: bool = False,
    occlusion: bool = False,
    crossing_mps: float = 0.0,
    rate_hz: float = 10.0,
) -> Drive:
    """Drives at 8 to 15 m/s up to obstacle 0, whose width times its height is `size_m` squared.

    `from_m` and `to_m` count along the road from the camera. With `occlusion`, obstacle 1 crosses
    in front of it halfway. With `crossing_mps`, it moves to the left, and reaches the lane at the
    end. Without streets and cut-outs, the landscape and the things are rendered.
    """
    random = np.random.default_rng(seed)
    speed, radius_m = random.uniform(8, 15), random.choice([-1, 1]) * random.uniform(150, 400)
    drive = Drive(
        streets[int(random.integers(len(streets)))] if streets else None,
        speed_mps=speed,
        yaw_rate_rps=float(speed / radius_m) if turn else 0.0,
        pitching_deg=pitching_deg,
        pitching_hz=random.uniform(0.8, 1.8),
        pitching_phase_rad=random.uniform(0, math.tau),
        rate_hz=rate_hz,
        duration_s=(from_m - to_m) / speed,
        mount=replace(
            MOUNT, height_m=random.uniform(1.3, 1.7), pitch_rad=math.radians(random.uniform(1, 4))
        ),
        seed=seed,
    )
    pictures: Sequence[Path | str] = cut_outs or list(THINGS)
    ahead_m, left_m = from_m + drive.mount.x_m, random.uniform(-1.2, 1.2)
    place = np.array(drive.on_road(ahead_m, left_m))
    leftwards = drive.on_road(ahead_m, left_m + 1) - place
    target = _obstacle(pictures, size_m, random)
    drive = drive.with_obstacles(
        _passing(target, place, drive.duration_s, crossing_mps * leftwards)
    )
    if not occlusion:
        return drive
    time_s = drive.duration_s * random.uniform(0.45, 0.6)
    hidden = place + (time_s - drive.duration_s) * crossing_mps * leftwards
    sight = drive.pose(time_s).to_world(drive.mount.position_m[:2]) - hidden
    between = hidden + sight * min(OCCLUDER_AHEAD_M / np.linalg.norm(sight), 0.5)
    occluder = _obstacle(pictures, OCCLUDER_M, random)
    velocity = random.choice([-1, 1]) * OCCLUDER_MPS * leftwards
    return drive.with_obstacles(_passing(occluder, between, time_s, velocity))


def clear_drive(
    seed: int,
    street: Path | None,
    *,
    whole_street: bool = True,
    duration_s: float = 2.0,
    pitching_deg: float = 0.2,
    rate_hz: float = 10.0,
) -> Drive:
    """Drives 4 m into the photograph; without `whole_street`, at 8 to 15 m/s on the open road."""
    random = np.random.default_rng(seed)
    drive = Drive(
        street,
        speed_mps=random.uniform(8, 15),
        pitching_deg=pitching_deg,
        pitching_hz=random.uniform(0.8, 1.8),
        rate_hz=rate_hz,
        duration_s=duration_s,
        seed=seed,
    )
    if not (whole_street and street):
        return drive
    # The camera is aimed at the photograph's middle, and sees a little less than it shows.
    seen = scenery(street)
    size_wh = np.array(seen.rgb.shape[1::-1])
    right, down = np.arctan((size_wh / 2 - seen.vanishing_xy) / seen.focal_px).tolist()
    focal_px = 1.06 * seen.focal_px * float(max(CAMERA.size_wh / size_wh))
    return replace(
        drive,
        whole_street=True,
        speed_mps=4 / duration_s,
        calibration=replace(CAMERA, focal_xy=(focal_px, focal_px)),
        mount=replace(MOUNT, pitch_rad=down, yaw_rad=-right),
    )


def _obstacle(pictures: Sequence[Path | str], size_m: float, random: Generator) -> Obstacle:
    for row in random.permutation(len(pictures)):
        alpha = sprite(pictures[row])[..., 3]
        aspect = alpha.shape[1] / alpha.shape[0]
        if ASPECT_RANGE[0] <= aspect <= ASPECT_RANGE[1] and alpha.mean() >= 255 * MIN_FILL:
            return Obstacle(pictures[row], size_m * aspect**0.5, size_m / aspect**0.5, (0, 0))
    raise InputError("none of the cut-outs is compact enough for an approach")


def _passing(obstacle: Obstacle, place_m: Floats, time_s: float, velocity_mps: Floats) -> Obstacle:
    """The obstacle, moving so that it is at that place at that time."""
    (x, y), (vx, vy) = (place_m - time_s * velocity_mps).tolist(), velocity_mps.tolist()
    return replace(obstacle, place_m=(x, y), velocity_mps=(vx, vy))
