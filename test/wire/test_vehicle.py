import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from vehicles import CAMERA_XYZ, OPTICAL, at, link, odometry, tf, turned

from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.geometry import series, transforms
from ovood_ros.wire.topics import nearest_topic
from ovood_ros.wire.vehicle import Channel, VehicleReader, VehicleState

LENS = link("camera_link", "camera", quaternion=OPTICAL)
BODY = link("base_link", "camera_link", CAMERA_XYZ, turned(0.2, 0.1, 0.03))
NAN = math.nan


def reader(*static, moving=(), motion=(), **config):
    made = VehicleReader(VehicleConfig(**config))
    for own in static:
        made.add(Channel.STATIC, tf(own))
    for own in moving:
        made.add(Channel.MOVING, tf(own))
    for own in motion:
        made.add(Channel.ODOMETRY, own)
    return made


def state(*static, frame="camera", time_s=0.0, **rest):
    return reader(*static, **rest).state(frame, at(time_s))


def pan(time_s, yaw):
    return link("base_link", "camera_link", CAMERA_XYZ, turned(yaw), time_s)


def test_a_vehicle_that_publishes_nothing_has_no_problem():
    assert state() == VehicleState()


@pytest.mark.parametrize("frame", ["camera", "/camera", "camera_link"])
def test_the_mount_is_the_chain_from_the_vehicle_to_an_optical_or_a_body_frame(frame):
    mount = state(BODY, LENS, frame=frame).mount
    assert (mount.x_m, mount.y_m, mount.height_m) == pytest.approx(CAMERA_XYZ)
    assert (mount.yaw_rad, mount.pitch_rad, mount.roll_rad) == pytest.approx((0.2, 0.1, 0.03))
    assert (mount.frame_id, mount.body_frame) == ("base_link", frame == "camera_link")


@pytest.mark.parametrize(
    ("more", "config", "frame_id", "height_m"),
    [
        ([link("/base_footprint", "/base_link", (0, 0, 0.3))], {}, "base_footprint", 1.8),
        ([link("base_link", "base_footprint", (0, 0, -0.3))], {}, "base_footprint", 1.8),
        ([link("elsewhere", "base_footprint")], {}, "base_link", 1.5),
        ([], {"frame_height_m": 0.4}, "base_link", 1.9),
        ([link("base_link", "axle", (0, 0, 1))], {"frame": "axle"}, "axle", 0.5),
    ],
)
def test_which_frame_is_the_vehicles(more, config, frame_id, height_m):
    mount = reader(BODY, LENS, *more, **config).state("camera", 0).mount
    assert (mount.frame_id, mount.height_m) == (frame_id, pytest.approx(height_m))


def test_of_two_vehicles_in_one_tree_the_cameras_own_is_taken():
    links = [link("map", f"car_{n}/base_link", (n, 0, 0)) for n in (1, 2)]
    mount = state(*links, link("car_2/base_link", "camera", CAMERA_XYZ, OPTICAL)).mount
    assert (mount.frame_id, mount.x_m) == ("car_2/base_link", 2)


def test_a_lookup_through_two_branches_agrees_with_scipy():
    tree, poses = transforms.TransformTree(), {"root": np.eye(4)}
    random = np.random.default_rng(0)
    for parent, child in ("root", "a"), ("a", "b"), ("root", "c"), ("c", "d"):
        quaternion, step = Rotation.from_rotvec(random.normal(size=3)).as_quat(), np.eye(4)
        step[:3, :3], step[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), random.random(3)
        poses[child] = poses[parent] @ step
        tree.add(parent, child, (*step[:3, 3], *1.003 * quaternion))
    expected = np.linalg.inv(poses["d"]) @ poses["b"]
    np.testing.assert_allclose(tree.lookup("d", "b", 0, 1), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("static", "rest", "cause"),
    [
        ([BODY], {}, "does not connect 'camera' to 'base_link'"),
        ([BODY, LENS], {"frame": ""}, "no frame_id"),
        ([BODY, LENS, link("camera", "base_link")], {}, "loop"),
        ([link("camera", "camera")], {}, "loop"),
        ([BODY, LENS, link("base_link", "camera_link", (NAN, 0, 1))], {}, "not finite"),
        ([BODY, link("camera_link", "camera", quaternion=(0, 0, 0, 0))], {}, "length 0"),
        ([BODY, link("camera_link", "camera", quaternion=(-1, 1, -1, 1))], {}, "length 2"),
        ([link("base_link", "camera", (2, 0, 0), OPTICAL)], {}, "0.00 m above the road"),
        ([link("base_link", "camera", (2, 0, -1), OPTICAL)], {}, "vehicle.frame_height_m"),
        ([link("base_link", "optical", CAMERA_XYZ)], {"frame": "optical"}, "looks up"),
        ([link("base_link", "camera_link", CAMERA_XYZ, turned(roll=3.1)), LENS], {}, "upside"),
        ([LENS], {"moving": [pan(0, 0)], "time_s": 0.5}, "0.5 s behind"),
        ([LENS], {"moving": [pan(9, 0)]}, "9.0 s ahead"),
        ([LENS], {"moving": [pan(-0.5, 0), pan(0.5, 1)]}, "0.5 s"),
    ],
)
def test_a_missing_late_or_broken_transform_gives_its_cause_and_no_mount(static, rest, cause):
    found = state(*static, **rest)
    assert found.mount is None and cause in found.mount_problem


def test_a_named_frame_or_topic_is_missed_even_where_there_is_no_tf():
    found = VehicleReader(VehicleConfig(frame="chassis", odometry="/ekf")).state("camera", 0)
    assert "'chassis'" in found.mount_problem and "/ekf" in found.odometry_problem


def test_a_moving_transform_is_interpolated_whatever_its_order_and_sign():
    flipped = link("base_link", "camera_link", CAMERA_XYZ, -np.array(turned(0.2)), 0.1)
    own = reader(LENS, moving=[flipped, pan(0, 0.1)])
    yaws = [own.state("camera", at(time_s)).mount.yaw_rad for time_s in (0, 0.025, 0.1, 0.25)]
    assert yaws == pytest.approx([0.1, 0.125, 0.2, 0.2], abs=1e-4)


def test_a_fixed_transform_that_is_seldom_repeated_on_tf_holds_between_its_messages():
    assert state(LENS, moving=[pan(-0.5, 0.3), pan(0.5, 0.3)]).mount.yaw_rad == pytest.approx(0.3)


def test_after_the_clock_jumps_back_nothing_of_the_old_time_is_used():
    own = reader(LENS, moving=[pan(1, 0.1), pan(2, 0.2), pan(0, 0.5)])
    assert own.state("camera", at(0)).mount.yaw_rad == pytest.approx(0.5)
    assert own.state("camera", at(1)).mount is None
    own.forget_motion()
    assert own.state("camera", at(0)).mount is None
    own.add(Channel.MOVING, tf(pan(0, 0.4)))
    assert own.state("camera", at(0)).mount.yaw_rad == pytest.approx(0.4)


def test_memory_is_bounded_in_samples_and_in_frames():
    tree, pose = transforms.TransformTree(), (0, 0, 0, 0, 0, 0, 1)
    tree.add("base_link", "camera", pose)
    for step in range(6000):
        tree.add("map", f"marker_{step}", pose, step)
        tree.add("map", "fast", pose, step)
        tree.add("map", "slow", pose, step * 10**8)
    assert len(tree.links) == transforms.MAX_MOVING_FRAMES + 1 and "camera" in tree.links
    assert len(tree.links["fast"].poses.values) == series.MAX_SAMPLES
    assert len(tree.links["slow"].poses.values) == 10 * series.HISTORY_S + 1


def motion(*static, **rest):
    found = state(BODY, LENS, *static, **rest).odometry
    return (*found.velocity_mps, found.yaw_rate_rps, found.pitch_rad)


def test_odometry_is_interpolated_and_gives_the_pitch():
    samples = [
        odometry(-0.1, (4, 0, 0), 0.1, quaternion=turned(2.0, 0.01)),
        odometry(0.1, (6, 1, 0), 0.3, quaternion=turned(2.0, 0.03)),
    ]
    assert motion(motion=samples) == pytest.approx((5, 0.5, 0.2, 0.02))


def test_the_odometry_of_another_frame_is_brought_to_the_vehicles():
    # The antenna is 2 m ahead and faces left. The vehicle drives at 10 m/s and turns at 0.5 rad/s.
    antenna = link("base_link", "antenna", (2, 0, 1), turned(math.pi / 2))
    sample = odometry(0, (1, -10, 0), 0.5, quaternion=turned(math.pi / 2), child="antenna")
    assert motion(antenna, motion=[sample]) == pytest.approx((10, 0, 0.5, 0))


@pytest.mark.parametrize("source", ["topic", "tf"])
def test_without_a_twist_the_motion_comes_from_the_poses(source):
    circle = [
        (t, (50 * math.sin(1 + t / 5), -50 * math.cos(1 + t / 5), 0), turned(1 + t / 5))
        for t in np.arange(-20, 1) / 50
    ]
    given = {"motion": [odometry(t, xyz=xyz, quaternion=q) for t, xyz, q in circle]}
    if source == "tf":
        given = {"moving": [link("odom", "base_link", xyz, q, t) for t, xyz, q in circle]}
    assert motion(**given) == pytest.approx((10, 0, 0.2, 0), abs=1e-3)
    assert state(BODY, LENS, odometry="none", **given).odometry is None


@pytest.mark.parametrize("speed", [0, 3])
@pytest.mark.parametrize("child", ["", "base_footprint"])
def test_a_twist_without_a_pose_or_tf_serves(speed, child):
    sample = odometry(0, (speed, 0, 0), quaternion=(0, 0, 0, 0), child=child)
    assert state(motion=[sample]).odometry.velocity_mps == (speed, 0)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([odometry(-1, (5, 0, 0))], "1.0 s behind"),
        ([odometry(0, (NAN, 0, 0))], "nan m/s"),
        ([odometry(0, (5, 0, 0), xyz=(NAN, 0, 0))], "not finite"),
        ([odometry(0, (5, 0, 0), child="antenna")], "does not connect 'antenna'"),
        ([odometry(0)], "no earlier pose"),
        ([odometry(-0.1), odometry(0, xyz=(500, 0, 0))], "5e+03 m/s"),
    ],
)
def test_late_or_broken_odometry_gives_its_cause_and_keeps_the_mount(samples, cause):
    found = state(BODY, LENS, motion=samples)
    assert found.mount and found.odometry is None and cause in found.odometry_problem


@pytest.mark.parametrize(
    ("topics", "chosen"),
    [
        (["/odom", "/car/odom", "/bus/odom"], "/car/odom"),
        (["odom", "/ekf"], "odom"),
        (["/ekf"], "/ekf"),
        (["/ekf", "/wheels"], ""),
    ],
)
def test_the_topic_in_the_cameras_namespace_wins_and_else_the_only_one(topics, chosen):
    assert nearest_topic(topics, "odom", "/car/front/image") == chosen
