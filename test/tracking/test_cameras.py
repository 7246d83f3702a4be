import math
from dataclasses import replace

import pytest
from fakes import blob_config

from ovood_ros.frames import Fault, Result
from ovood_ros.geometry.vehicle import Odometry
from ovood_ros.objects import VehicleObject
from ovood_ros.tracking.cameras import CameraMerger, CameraView


def thing(track_id, x=10.0, y=0.0, sigma=0.3, road_user=False, **rest):
    place = {"position_m": (x, y, 0.0), "covariance_m2": ((sigma**2, 0.0), (0.0, 0.01))}
    size = {"width_m": 0.5, "height_m": 0.5, "in_path": False}
    return VehicleObject(track_id, road_user, "box", "", 0.9, **place | size | rest)


def view(*objects, time_s=0.0, faults=(), odometry=None, arrival_s=None):
    result = Result(objects=objects, faults=faults, vehicle_frame="base_link")
    arrival_s = time_s if arrival_s is None else arrival_s
    return CameraView.of(result, round(time_s * 1e9), arrival_s, odometry)


@pytest.fixture
def see():
    merger = CameraMerger(["a", "b"], blob_config())

    def scene(**views):
        merger.update(views)
        return merger.scene()

    return scene


def ids(scene):
    return sorted(own.id for own in scene.objects)


def test_an_only_cameras_hazard_has_its_own_id_and_a_road_user_another():
    merger = CameraMerger([""], blob_config())
    merger.update({"": view(thing(1), thing(1, road_user=True), thing(-1), thing(-1))})
    assert ids(merger.scene()) == ["", "", "1", "user_1"]


def test_what_two_cameras_see_is_one_object_with_the_surer_place_and_the_worse_danger(see):
    vague = thing(1, 11, sigma=1, age_s=2, in_path=True, time_to_contact_s=2)
    [one] = see(a=view(vague), b=view(thing(7, time_to_contact_s=math.inf))).objects
    assert (one.id, one.cameras, one.found.position_m[0]) == ("a/1", ("b", "a"), 10)
    assert (one.found.in_path, one.found.time_to_contact_s) == (True, 2)


def test_neighbours_are_paired_each_with_its_own(see):
    scene = see(a=view(thing(1), thing(2, y=0.7)), b=view(thing(1, y=1.0), thing(2, y=0.3)))
    assert ids(scene) == ["a/1", "a/2"]
    assert ids(see(a=view(), b=view(thing(1, y=1.0)))) == ["a/2"]


@pytest.mark.parametrize(
    "other", [thing(1, y=3), thing(1, road_user=True), VehicleObject(1, False, "box", "", 0.9)]
)
def test_what_is_elsewhere_of_another_kind_or_without_a_position_stays_apart(see, other):
    assert len(set(ids(see(a=view(thing(1)), b=view(other))))) == 2


def test_an_id_survives_the_way_from_one_camera_to_the_next_and_is_never_doubled(see):
    old, new = thing(1, age_s=3), thing(5)
    assert ids(see(a=view(old), b=view())) == ids(see(b=view(new))) == ["a/1"]
    assert ids(see(b=view(thing(5, y=2)))) == ["a/1"]
    assert ids(see(b=view(thing(5, y=5)))) == ["a/1", "b/5"]
    assert ids(see(b=view(new))) == ids(see(a=view())) == ["a/1"]
    assert len(set(ids(see(a=view(replace(old, position_m=(30, 0, 0), age_s=0)))))) == 2


def test_an_earlier_frames_objects_are_moved_by_the_vehicles_motion(see):
    turning = Odometry((10.0, 0.0), 0.1)
    scene = see(a=view(thing(1, 20, time_to_contact_s=2), odometry=turning), b=view(time_s=0.5))
    found = scene.objects[0].found
    assert found.position_m == pytest.approx((14.98, -0.75, 0), abs=0.01)
    assert (scene.stamp_ns, found.unseen_s, found.time_to_contact_s) == (5e8, 0.5, 1.5)


def test_without_odometry_an_old_position_is_nan_and_the_object_stays(see):
    [old] = see(a=view(thing(1)), b=view(time_s=0.5)).objects
    assert not old.found.located and old.found.in_path is None


def test_an_empty_scene_needs_every_camera_to_see(see):
    assert not see(a=view()).publishable
    assert see(b=view()).publishable
    for fault in Fault.BLACK, Fault.UNDECODABLE:
        assert not see(b=view(faults=(fault,))).publishable
        assert see(b=view()).publishable
    assert not see(a=view(arrival_s=2)).publishable
    found = see(a=view(thing(1), time_s=2))
    assert found.publishable and not found.complete


def test_a_failed_frame_does_not_drop_its_cameras_objects(see):
    see(a=view(thing(1)), b=view())
    assert ids(see(a=view(faults=(Fault.INFERENCE_FAILED,)), b=view(time_s=0.1))) == ["a/1"]
