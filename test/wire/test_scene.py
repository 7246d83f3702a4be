import math
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest

from bag_tools.bags.types import FOREIGN, typestore
from bag_tools.runs.record import FrameRecord
from ovood_ros.frames import Result
from ovood_ros.objects import VehicleObject
from ovood_ros.scene import Scene, SceneObject
from ovood_ros.wire.scene import SCENE_TOPICS
from ovood_ros.wire.tracks import object_of

LOST = VehicleObject(4, False, "red", "animal > dog", 0.75)
CAR = VehicleObject(
    *(4, True, "car", "", 0.5, 0, 2.0, 0.0),
    *((0.0, 10.0, -0.25), ((4.0, 0.5), (0.5, 1.0)), 2.0, 1.5),
    *((3.0, -1.0), ((0.25, 0.0), (0.0, 0.5)), -2.0, math.inf, False),
)


def sent(topic, *objects, complete=True, mounted=True):
    """The message after its way through CDR, or None."""
    own = tuple(SceneObject(str(n), ("front",), found) for n, found in enumerate(objects))
    store, (kind, fill) = typestore(), SCENE_TOPICS[topic]
    made = fill(store.types, Scene(10**9, "base_link", own, complete, mounted))
    return made and store.deserialize_cdr(store.serialize_cdr(made, kind), kind)


def xyz(vector):
    return pytest.approx((vector.x, vector.y, vector.z))


@pytest.mark.parametrize("topic", SCENE_TOPICS)
def test_a_blind_camera_never_gives_an_empty_list(topic):
    assert sent(topic).header.frame_id == "base_link"
    assert sent(topic, complete=False) is None and sent(topic, CAR, complete=False)


def test_a_box_stands_behind_the_measured_point_and_a_lost_object_is_nan():
    car, lost = sent("objects", CAR, LOST).detections
    assert xyz(car.bbox.center.position) == (0, 11, 0.5) and xyz(car.bbox.size) == (2, 2, 1.5)
    [result] = car.results
    assert xyz(result.pose.pose.position) == CAR.position_m
    assert result.pose.covariance[[0, 1, 6, 7]].tolist() == [4, 0.5, 0.5, 1]
    assert [own.hypothesis.class_id for own in lost.results] == ["hazard", "red", "animal", "dog"]
    assert np.isnan([lost.bbox.center.position.x, lost.bbox.size.x]).all()


def test_a_track_and_a_record_hold_the_whole_object():
    tracks = sent("tracks", CAR, LOST).tracks
    record = FrameRecord.from_line(FrameRecord("", 0, result=Result(objects=(CAR, LOST))).to_line())
    for objects in map(object_of, tracks), record.result.objects:
        np.testing.assert_equal(list(map(astuple, objects)), [astuple(CAR), astuple(LOST)])
    assert [bool(track.in_path) for track in tracks] == [False, True]


def test_autoware_gets_no_nan_and_no_empty_list_for_want_of_a_position():
    unmeasured = replace(CAR, road_user=False, velocity_mps=(math.nan, math.nan))
    message = sent("detected_objects", CAR, LOST, unmeasured)
    assert "nan" not in repr(message).replace("nanosec", "")
    car, hazard = message.objects
    assert [own.classification[0].label for own in message.objects] == [1, 0]
    assert car.kinematics.has_twist and not hazard.kinematics.has_twist
    assert xyz(car.kinematics.twist_with_covariance.twist.linear) == (3, -1, 0)
    assert sent("detected_objects", LOST) is sent("detected_objects", mounted=False) is None


def test_the_stand_ins_have_the_definitions_that_bags_are_written_with():
    paths = list(Path(__file__).parents[1].glob("stand_in/[av]*/msg/*.msg"))
    assert len(paths) == 15
    for path in paths:
        name = f"{path.parents[1].name}/msg/{path.stem}"
        assert "; ".join(path.read_text().splitlines()) == FOREIGN[name]
