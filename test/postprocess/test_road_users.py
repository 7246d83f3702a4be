import numpy as np
import pytest
from fakes import blob_pipeline, scene

from ovood_ros.config import Config
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Road
from ovood_ros.postprocess.filters import fallen

LYING, STANDING, ASIDE = [40, 70, 70, 80], [50, 50, 60, 78], [40, 10, 70, 20]


@pytest.mark.parametrize(
    ("users", "expected"),
    [
        ([("person", LYING, 0.6)], ["fallen person"]),
        ([("bicycle", LYING, 0.9)], ["fallen bicycle"]),
        ([("person", STANDING, 0.9), ("car", LYING, 0.9)], []),
        ([("bicycle", LYING, 0.9), ("person", STANDING, 0.9)], []),
        ([("bicycle", LYING, 0.6)], []),
        ([("person", ASIDE, 0.9)], []),
    ],
)
def test_only_who_lies_in_the_lane_has_fallen(users, expected):
    labels, boxes, scores = zip(*users, strict=True)
    road = Road(np.float32(np.mgrid[:100, :100][0] >= 50))
    down = fallen(Detections.of(boxes, scores, labels), road, (100, 100), Config(), Config())
    assert list(down.labels) == expected


def test_a_road_user_is_reported_apart_and_its_box_is_kept_with_that_fate():
    pipeline = blob_pipeline({"prompts": ["red", "green"], "road_users": ["green car"]})
    result = pipeline(scene(((10, 90, 40, 120), 0.6), ((200, 90, 260, 130), 0.8, "green")))
    assert list(result.road_users.labels) == ["green car"]
    assert list(result.candidates.fates) == [Fate.PUBLISHED, Fate.ROAD_USER]
