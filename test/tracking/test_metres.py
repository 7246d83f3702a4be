"""Exact boxes of generated drives, with a detector's jitter, give the truth in metres."""

import math
from dataclasses import replace

import numpy as np
import pytest
from tracks import GREY, Follower, boxes

from bag_tools.synthetic.drive import CAMERA, MOUNT, Drive, Obstacle
from bag_tools.synthetic.truth import moments
from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.detections import NO_TRACK
from ovood_ros.geometry.vehicle import Odometry
from ovood_ros.tracking.metres import in_path

PICTURE = GREY[: CAMERA.size_wh[1], : CAMERA.size_wh[0]]
STRAIGHT = Drive(None, speed_mps=12, duration_s=3)


def towards(drive, left_m=0.5, velocity_mps=(0, 0), ahead_m=48):
    place = drive.on_road(ahead_m, left_m)
    return drive.with_obstacles(Obstacle("carton", 0.5, 0.4, place, velocity_mps))


def play(drive, inputs=lambda moment: {}, settings=None, hidden=(), users=False, jitter_px=0.3):
    """Pairs of the tracked object, or None, and its truth."""
    follow, random, pairs = Follower(settings), np.random.default_rng(0), []
    for index, moment in enumerate(moments(drive)):
        [truth] = moment.objects
        found = boxes([] if index in hidden else [truth.box_xyxy + random.normal(0, jitter_px, 4)])
        given = {"calibration": CAMERA, "mount": moment.mount, "odometry": moment.odometry}
        hazards, road_users = (boxes([]), found) if users else (found, None)
        result = follow(hazards, moment.time_s, road_users, PICTURE, **given | inputs(moment))
        pairs.append((result.objects[0] if result.objects else None, truth))
    return pairs


def no_odometry(moment):
    return {"odometry": None}


SIDEWAYS = replace(MOUNT, yaw_rad=0.25, roll_rad=0.05, y_m=0.8)
DRIVES = {
    "straight": towards(STRAIGHT),
    "turning": towards(replace(STRAIGHT, yaw_rate_rps=0.06)),
    "crossing": towards(STRAIGHT, -4, (0, 1.4)),
    "a camera at an angle": towards(replace(STRAIGHT, mount=SIDEWAYS)),
    "at 3 Hz": towards(replace(STRAIGHT, rate_hz=3)),
}


@pytest.mark.parametrize("drive", DRIVES.values(), ids=DRIVES)
@pytest.mark.parametrize("inputs", [lambda _: {}, no_odometry], ids=["odometry", "none"])
def test_range_size_and_approach_are_right(drive, inputs):
    for found, truth in play(drive, inputs):
        assert found.track_id == 1
        assert found.range_m == pytest.approx(truth.range_m, rel=0.05)
        assert found.position_m[1] == pytest.approx(truth.position_m[1], abs=0.4)
        assert (found.width_m, found.height_m) == pytest.approx((0.5, 0.4), rel=0.15)
        if found.age_s > 1.5:
            assert found.closing_speed_mps == pytest.approx(truth.closing_speed_mps, rel=0.15)
            assert found.time_to_contact_s == pytest.approx(truth.time_to_contact_s, rel=0.15)


@pytest.mark.parametrize("name", ["straight", "turning", "crossing"])
def test_odometry_gives_the_velocity_over_the_ground(name):
    found, truth = play(DRIVES[name])[-1]
    assert found.velocity_mps == pytest.approx(truth.velocity_mps, abs=0.4)


def test_a_car_that_keeps_its_distance_never_makes_contact():
    found, _ = play(towards(STRAIGHT, 0, (13, 0), 20), users=True)[-1]
    assert found.road_user and found.velocity_mps[0] == pytest.approx(13, abs=0.7)
    assert found.time_to_contact_s == math.inf


@pytest.mark.parametrize("rate_hz", [3, 10])
@pytest.mark.parametrize("users", [False, True], ids=["hazard", "road user"])
def test_what_moves_with_fast_traffic_is_one_track_that_does_not_close_in(rate_hz, users):
    drive = towards(replace(STRAIGHT, speed_mps=28, rate_hz=rate_hz), 0, (28, 0), 25)
    pairs = play(drive, users=users)
    assert {found.track_id for found, _ in pairs} == {1}
    for found, truth in pairs[round(1.5 * rate_hz) :]:
        assert found.range_m == pytest.approx(truth.range_m, rel=0.1)
        assert abs(found.closing_speed_mps) < 2
    if users:
        assert not any(found.time_to_contact_s < 3 for found, _ in pairs)


def test_a_hazard_is_taken_to_stand_still_from_its_first_frame():
    found, truth = play(DRIVES["straight"])[0]
    assert found.time_to_contact_s == pytest.approx(truth.time_to_contact_s, rel=0.05)


def test_without_odometry_no_speed_is_invented():
    first, _ = play(DRIVES["straight"], no_odometry)[0]
    assert first.located
    assert np.isnan([first.closing_speed_mps, first.time_to_contact_s, *first.velocity_mps]).all()


def test_without_a_mount_the_growth_of_the_box_still_gives_the_time_to_contact():
    found, truth = play(DRIVES["straight"], lambda _: {"mount": None})[-1]
    assert not found.located and found.in_path is None
    assert found.time_to_contact_s == pytest.approx(truth.time_to_contact_s, rel=0.15)


@pytest.mark.parametrize("missing", ["mount", "calibration", "odometry"])
def test_an_input_that_drops_out_leaves_nan_and_no_stale_value(missing):
    gap = range(10, 14)
    pairs = play(
        DRIVES["straight"], lambda m: {missing: None} if round(10 * m.time_s) in gap else {}
    )
    for index, (found, truth) in enumerate(pairs):
        assert math.isnan(found.velocity_mps[0]) == (index in gap)
        if index in gap and missing != "odometry":
            assert not found.located
        else:
            assert found.range_m == pytest.approx(truth.range_m, rel=0.05)


def test_a_hidden_object_is_predicted_with_growing_doubt_until_it_is_forgotten():
    pairs = play(DRIVES["straight"], hidden=range(10, 99))
    unseen = [(found, truth) for found, truth in pairs[10:] if found]
    assert len(unseen) in (14, 15) and pairs[-1][0] is None
    for found, truth in unseen:
        assert found.row == -1 and found.range_m == pytest.approx(truth.range_m, rel=0.1)
    first, last = unseen[0][0], unseen[-1][0]
    assert last.confidence < first.confidence < pairs[9][0].confidence
    assert last.covariance_m2[1][1] > first.covariance_m2[1][1]


def test_boxes_that_jump_about_widen_the_covariance():
    def variance_m2(jitter_px):
        return play(DRIVES["straight"], jitter_px=jitter_px)[15][0].covariance_m2[0][0]

    assert variance_m2(4) > 1.5 * variance_m2(0.3)


def test_confidence_grows_with_the_frames_that_show_the_object():
    confidences = [found.confidence for found, _ in play(DRIVES["straight"])[:10]]
    assert confidences == sorted(set(confidences)) and confidences[-1] < 1


def test_time_to_contact_counts_to_the_bumper():
    found, truth = play(DRIVES["straight"], settings={"vehicle.front_m": MOUNT.x_m + 3})[-1]
    assert found.time_to_contact_s == pytest.approx(truth.time_to_contact_s - 3 / 12, rel=0.05)


def test_the_config_overrides_tf_key_by_key():
    def wrong(moment):
        return {"mount": replace(moment.mount, pitch_rad=0.3)}

    settings = {"mount.pitch_deg": math.degrees(MOUNT.pitch_rad)}
    found, truth = play(DRIVES["straight"], wrong, settings)[0]
    assert found.position_m == pytest.approx(truth.position_m, rel=0.05)


def test_a_frame_above_the_ground_has_the_road_below_its_origin():
    found, truth = play(DRIVES["straight"], lambda m: {"mount": replace(m.mount, road_z_m=-0.3)})[9]
    assert found.position_m == pytest.approx((*truth.position_m[:2], -0.3), rel=0.05)


def test_a_camera_that_hangs_upside_down_gives_no_position():
    upside_down = replace(MOUNT, roll_rad=math.pi)
    found = boxes([(600, 100, 640, 140)])
    [own] = Follower()(found, rgb=PICTURE, calibration=CAMERA, mount=upside_down).objects
    assert not own.located


def test_a_still_has_an_object_for_each_published_box_and_no_motion():
    [truth] = moments(DRIVES["straight"])[20].objects
    found = boxes([truth.box_xyxy, (0, 0, 9, 9)], [0.9, 0.1])
    [own] = Follower(still=True)(found, rgb=PICTURE, calibration=CAMERA, mount=MOUNT).objects
    assert (own.track_id, own.row, own.in_path) == (NO_TRACK, 0, True)
    assert own.position_m == pytest.approx(truth.position_m, abs=0.05)
    assert math.isnan(own.time_to_contact_s)


@pytest.mark.parametrize(
    ("x_m", "y_m", "odometry", "expected"),
    [
        (30, 1.2, None, True),
        (30, 1.3, None, False),
        (-5, 0, None, False),
        (-5, 0, Odometry((-2, 0)), True),
        (30, 0, Odometry((10, 0), 0.1), False),
        (30, 4.6, Odometry((10, 0), 0.1), True),
        (30, -4.6, Odometry((10, 0), -0.1), True),
        (30, 0, Odometry((0.01, 0), 0.1), True),
    ],
)
def test_the_path_is_a_corridor_that_bends_with_the_yaw_rate(x_m, y_m, odometry, expected):
    assert in_path(x_m, y_m, 0.5, odometry, VehicleConfig()) == expected


def test_in_a_bend_the_front_corner_sweeps_outside_the_corridor():
    bus, turning = VehicleConfig(front_m=3.6), Odometry((4, 0), 0.5)
    swept = [in_path(radius_m, 8, 0, turning, bus) for radius_m in (6.9, 7.1, 9.6, 9.8)]
    assert swept == [False, True, True, False]


def stop_before(height_m, gap_m, settings=None):
    """Brakes from 3 m/s to a stop, and waits. The camera sees the road from 5 m before it on."""
    follow, mount, found = Follower(settings), replace(MOUNT, height_m=1.5, pitch_rad=0), []
    for time_s in np.arange(100) / 10:
        left_s = max(6 - time_s, 0)
        ahead_m = gap_m + left_s**2 / 4
        corners = np.array([-0.25, 1.5 - height_m, 0.25, 1.5]) * 1200 / ahead_m + (640, 360) * 2
        seen = boxes([corners.clip(0, (1280, 720) * 2)] if corners[1] < 700 else [])
        inputs = {"calibration": CAMERA, "mount": mount, "odometry": Odometry((left_s / 2, 0))}
        found = follow(seen, time_s, None, PICTURE, **inputs).objects
    return found


def test_an_object_whose_foot_has_left_the_picture_keeps_its_range_and_size():
    [found] = stop_before(1.7, 2.5)
    assert (found.range_m, found.width_m) == pytest.approx((MOUNT.x_m + 2.5, 0.5), rel=0.1)


def test_what_has_gone_under_the_bonnet_is_still_there_while_the_vehicle_waits():
    [found] = stop_before(0.4, 2)
    assert found.range_m == pytest.approx(MOUNT.x_m + 2, rel=0.1)
    assert found.in_path and found.unseen_s > 5 and found.confidence > 0.7
    assert not stop_before(0.4, 2, {"tracking.blind_zone_s": 3})


def test_a_foot_that_something_hides_for_a_second_does_not_move_the_object():
    follow = Follower()
    drive = STRAIGHT.with_obstacles(Obstacle("cone", 0.8, 1.7, STRAIGHT.on_road(48, 0)))
    for index, moment in enumerate(moments(drive)):
        [truth] = moment.objects
        x1, y1, x2, y2 = truth.box_xyxy
        box = x1, y1, x2, y2 - 0.35 * (y2 - y1) * (15 <= index < 25)
        inputs = {"calibration": CAMERA, "mount": moment.mount, "odometry": moment.odometry}
        [found] = follow(boxes([box]), moment.time_s, None, PICTURE, **inputs).objects
        assert found.time_to_contact_s == pytest.approx(truth.time_to_contact_s, rel=0.1)


def test_stamps_that_repeat_in_pairs_invent_no_time():
    follow = Follower()
    for index, moment in enumerate(moments(towards(replace(STRAIGHT, rate_hz=30)))):
        inputs = {"calibration": CAMERA, "mount": moment.mount}
        found = boxes([moment.objects[0].box_xyxy])
        [own] = follow(found, index // 2 / 15, None, PICTURE, **inputs).objects
    assert own.closing_speed_mps == pytest.approx(12, rel=0.1)
