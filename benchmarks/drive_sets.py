"""The generated drives that the tracker is tuned and tested on, with the model's outputs cached.

The segmenter's decoder has seen none of their streets or cut-outs, and the two sets share none.
"""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from bag_tools.folds import LEFT_OUT
from bag_tools.synthetic.drive import Drive
from bag_tools.synthetic.rendering import frames
from bag_tools.synthetic.scenarios import approach, clear_drive, cut_outs, streets
from ovood_ros import Pipeline, stages
from ovood_ros.config import Config, load_config
from ovood_ros.detections import Objects
from ovood_ros.frames import Frame, Result
from ovood_ros.stream import Masks, Stream

INPUTS = ("odometry with pitch", "planar odometry", "no odometry")


def drives(data: Path, tuning: bool) -> dict[str, Drive]:
    """Approaches are named a0, a1 and so on, and clear drives c0, c1 and so on."""
    places = streets(data / "streets/gtsdb", [LEFT_OUT])
    things = cut_outs(data / "cutouts", [LEFT_OUT])[not tuning :: 2]
    places, seeds = (places[:60], range(16)) if tuning else (places[60:], range(1000, 1040))
    found = {
        f"a{seed}": approach(
            seed,
            places,
            things,
            pitching_deg=1.5 * (seed % 4 == 1),
            turn=seed % 4 == 2,
            occlusion=seed % 8 == 3,
            crossing_mps=1.4 * (seed % 8 == 7),
        )
        for seed in seeds
    }
    for seed, place in enumerate(places, seeds[0]):
        found[f"c{seed}"] = clear_drive(seed, place, duration_s=1 if tuning else 2)
        if not tuning:
            found[f"o{seed}"] = clear_drive(seed, place, whole_street=False, duration_s=3)
    return found


@cache
def _untracked() -> Pipeline:
    return Pipeline(load_config(settings={"tracking.enabled": False}))


def outputs(drive: Drive, path: Path) -> list[tuple]:
    """What the default preset gives for each frame, before tracking."""
    if not path.exists():
        stream, rows = _untracked().stream(), []
        for rgb, moment in frames(drive):
            [result] = _untracked().process([(stream, Frame(rgb, moment.stamp_ns))])
            png = cv2.imencode(".png", (255 * result.anomaly_map).round().astype(np.uint8))[1]
            far_road_xy = stream.state.far_road_xy
            rows.append((result.candidates, result.road_users, result.faults, far_road_xy, png))
        path.write_bytes(pickle.dumps(rows))
    return pickle.loads(path.read_bytes())


def replay(rendered: list[tuple], cached: list[tuple], inputs: str, config: Config) -> Iterator:
    """Tracks the cached boxes, and yields each frame's result and truth."""
    stream = Stream.start(config, "", Masks.of(config), still=False)
    for (rgb, moment), (found, users, faults, far_xy, png) in zip(rendered, cached, strict=True):
        odometry = {
            "odometry with pitch": moment.odometry,
            "planar odometry": replace(moment.odometry, pitch_rad=0.0),
        }.get(inputs)
        frame = Frame(
            rgb, moment.stamp_ns, moment.calibration, mount=moment.mount, odometry=odometry
        )
        stream.state.far_road_xy = far_xy
        anomaly_map = cv2.imdecode(png, cv2.IMREAD_GRAYSCALE) / np.float32(255)
        pose = stages.follow_camera(stream, frame, config)
        objects = Objects(found, users)
        tracked = stages.track(stream, frame, objects, anomaly_map, pose, frozenset(), config)
        objects, in_metres = stages.locate(frame, tracked, pose, config)
        yield Result(*objects, faults=faults, objects=in_metres), moment
