from collections import Counter

import cv2
import numpy as np
import pytest

from ovood_ros.detections import NO_TRACK
from ovood_ros.frames import Frame
from ovood_ros.geometry.boxes import iou

pytestmark = [pytest.mark.accept, pytest.mark.weights]

DOG_XYXY = {  # Model-labelled key frames; the dog moves evenly between them.
    0: (568, 202, 616, 252),
    10: (758, 398, 822, 453),
    20: (951, 518, 1012, 581),
    24: (998, 555, 1071, 627),
    31: (1131, 601, 1198, 672),
    34: (1147, 608, 1225, 702),
    37: (1170, 620, 1278, 732),
    43: (1285, 646, 1400, 815),
    47: (1496, 677, 1708, 913),
    50: (1815, 767, 1918, 1028),
}
DEBRIS_FRAMES = range(190, 200)
"""Model-labelled: a clump passes on the right shoulder."""


def hazards_of(pipeline, path):
    video, stream = cv2.VideoCapture(str(path)), pipeline.stream()
    interval_ns, hazards = round(1e9 / video.get(cv2.CAP_PROP_FPS)), []
    while (bgr := video.read()[1]) is not None:
        frame = Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), len(hazards) * interval_ns)
        hazards.append(pipeline.process([(stream, frame)])[0].hazards)
    return hazards


def test_the_dog_keeps_one_id(data, default_pipeline):
    hazards = hazards_of(default_pipeline, data / "videos/dog_on_road.mp4")
    on_dog = Counter()
    for index, found in enumerate(hazards):
        edges = np.transpose(list(DOG_XYXY.values()))
        dog = np.array([[np.interp(index, list(DOG_XYXY), edge) for edge in edges]])
        on_dog.update(found.track_ids[iou(found.boxes_xyxy, dog)[:, 0] > 0.2].tolist())
    print(f"the dog is published in {on_dog.total()} frames")
    del on_dog[NO_TRACK]
    others = len({track for found in hazards for track in found.track_ids} - {NO_TRACK}) - 1
    print(f"the dog: one id in {max(on_dog.values())} frames; {others} other tracks")
    assert max(on_dog.values()) >= 30
    assert others <= 3


def test_the_debris_on_the_highway_s_shoulder_is_reported(data, default_pipeline):
    hazards = hazards_of(default_pipeline, data / "videos/highway.mp4")
    seen = [index for index, found in enumerate(hazards) if len(found)]
    print(f"hazards in frames {seen} of {len(hazards)}")
    assert len(set(seen) & set(DEBRIS_FRAMES)) >= 3
    for index in set(seen) & set(DEBRIS_FRAMES):
        assert (hazards[index].boxes_xyxy[:, :2] > (700, 350)).all()
