"""What the stages without a model add to a 1080p frame, and what decoding takes."""

import time
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np

from ovood_ros import stages
from ovood_ros.config import load_config
from ovood_ros.detections import Detections, Fate, Findings
from ovood_ros.frames import Frame
from ovood_ros.geometry.camera import Calibration
from ovood_ros.stream import Masks, Stream
from ovood_ros.wire.images import decode_message

ON_A_VEHICLE = {"mount.height_m": 1.5, "ignore": ["0,0.9 1,0.9 1,1 0,1"]}
NEAREST = cv2.INTER_NEAREST
RANDOM = np.random.default_rng(0)
# More pictures than a processor's cache holds or the freeze detector remembers; all are healthy.
PICTURES = [
    cv2.resize(RANDOM.integers(0, 240, (54, 96, 3), np.uint8), (1920, 1080), interpolation=NEAREST)
    + RANDOM.integers(0, 9, (1080, 1920, 1), np.uint8)
    for _ in range(40)
]


def median_ms(calls):
    times_ms = []
    for call in calls:
        start = time.perf_counter()
        call()
        times_ms.append(1000 * (time.perf_counter() - start))
    return np.median(times_ms)


def boxes(count, good):
    corners = RANDOM.uniform((0, 600), (1800, 900), (count, 2))
    scores = np.where(np.arange(count) < good, 0.9, 0.01)
    found = Detections.of(np.hstack([corners, corners + 40]), scores, ["thing"] * count)
    return found.marked(scores < 0.5, Fate.BELOW_THRESHOLD)


def stream_ms(hazards, users, settings):
    config = load_config(settings=settings)
    stream = Stream.start(config, "", Masks.of(config), still=False)
    lens = Calibration((1920, 1080), (1500, 1500), (960, 540), (-0.2, 0.05, 0, 0, 0))
    found = Findings(boxes(100, hazards), np.ones(100), np.ones(100), boxes(users, users))

    def step(index):
        frame = Frame(PICTURES[index % len(PICTURES)], index * 33_000_000, lens)
        health = stages.check_health(stream, frame, config)
        objects = stages.filter_objects(stream, frame, found, None, health, config)
        pose = stages.follow_camera(stream, frame, config)
        tracked = stages.track(stream, frame, objects, None, pose, frozenset(), config)
        stages.locate(frame, tracked, pose, config)

    return median_ms(partial(step, index) for index in range(500))


def decode_ms(encoding, bytes_a_pixel):
    size = {"width": 1920, "height": 1080, "step": 1920 * int(bytes_a_pixel), "is_bigendian": 0}
    length = int(1920 * 1080 * bytes_a_pixel)
    images = [SimpleNamespace(encoding=encoding, data=p.ravel()[:length], **size) for p in PICTURES]
    return median_ms(partial(decode_message, image) for image in images * 2)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for hazards, users in ((0, 0), (2, 5), (100, 50)):
        plain, full = (stream_ms(hazards, users, settings) for settings in ({}, ON_A_VEHICLE))
        print(f"{hazards} hazards, {users} road users: {plain:.2f} ms; on a vehicle {full:.2f} ms")
    for layout in {
        "rgb8": 3,
        "bgr8": 3,
        "bayer_rggb8": 1,
        "yuyv": 2,
        "nv12": 1.5,
        "mono16": 2,
    }.items():
        print(f"decode {layout[0]}: {decode_ms(*layout):.2f} ms")
