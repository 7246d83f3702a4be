"""Takes given boxes through the stages that follow the filter, with no model."""

import numpy as np

from ovood_ros import stages
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.detections import Detections, Fate, Objects
from ovood_ros.frames import Frame, Result
from ovood_ros.stream import Masks, Stream

GREY = np.full((1080, 1920, 3), 128, np.uint8)
"""It shows no motion of the camera."""
DEFAULT = load_config()


def boxes(corners, scores=None, threshold=0.5, label="thing", **columns):
    scores = [0.95] * len(corners) if scores is None else scores
    found = Detections.of(corners, scores, [label] * len(corners), **columns)
    return found.marked(found.scores < threshold, Fate.BELOW_THRESHOLD)


class Follower:
    def __init__(self, settings=None, still=False):
        self.config = changed(DEFAULT, settings or {})
        self.stream = Stream.start(self.config, "", Masks.of(self.config), still)

    def __call__(self, hazards, time_s=0.0, users=None, rgb=GREY, anomaly_map=None, **inputs):
        frame, config = Frame(rgb, round(time_s * 1e9), **inputs), self.config
        objects = Objects(hazards, users or Detections.empty())
        pose = stages.follow_camera(self.stream, frame, config)
        tracked = stages.track(self.stream, frame, objects, anomaly_map, pose, frozenset(), config)
        objects, in_metres = stages.locate(frame, tracked, pose, config)
        return Result(*objects, objects=in_metres)
