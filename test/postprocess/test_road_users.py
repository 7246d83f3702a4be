import numpy as np
import pytest
from fakes import blob_pipeline, scene
from head_inputs import P

from ovood_ros.config import Config
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Road
from ovood_ros.postprocess.filters import fallen
from ovood_ros.postprocess.road_users import enclosing_user_scores, lying_down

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


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ([10, 70, 30, 100], 0.7),
        ([60, 70, 80, 100], 0.9),
        ([10, 80, 30, 110], 0),
        ([-15, 70, 5, 100], 0),
    ],
    ids=["a wheel", "inside two", "in front", "beside"],
)
def test_a_box_may_be_a_part_of_the_best_road_user_that_it_is_level_with(box, expected):
    users = Detections.of([[0, 0, 100, 100], [50, 0, 150, 100]], [0.7, 0.9], ["car", "van"])
    found = enclosing_user_scores(np.float32([box]), users, P.suppression)
    assert found.tolist() == pytest.approx([expected])


def test_without_road_users_no_box_is_a_part_of_one():
    found = enclosing_user_scores(np.float32([LYING]), Detections.empty(), P.suppression)
    assert found.tolist() == [0]


def test_a_wide_box_with_a_person_standing_in_it_is_a_crowd():
    users = Detections.of([[0, 50, 100, 80], STANDING], [0.9, 0.9], ["Person", "person"])
    assert not len(lying_down(users, Config().fallen))
    assert list(lying_down(users[:1], Config().fallen).labels) == ["fallen Person"]
