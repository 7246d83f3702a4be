import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from bag_tools.scoring.pairing import open_truth
from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.drive import Drive, Obstacle
from bag_tools.synthetic.pinhole import project
from bag_tools.synthetic.rendering import Renderer
from bag_tools.synthetic.scenarios import approach, clear_drive, streets
from bag_tools.synthetic.truth import moment, moments
from ovood_ros.errors import InputError
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount

SMALL = Calibration((640, 360), (600, 600), (319.5, 179.5))
ASKEW = Mount(1.6, 0.06, roll_rad=0.02, yaw_rad=0.05, x_m=1.2, y_m=0.3)
TURNING = Drive(yaw_rate_rps=0.08, pitching_deg=1.5, calibration=SMALL, mount=ASKEW)


@pytest.fixture
def magenta(tmp_path):
    cv2.imwrite(
        str(path := tmp_path / "magenta.png"), np.full((40, 40, 4), (255, 0, 255, 255), "u1")
    )
    return path


def test_a_level_camera_sees_a_box_where_the_pinhole_model_puts_it(magenta):
    obstacle = Obstacle(magenta, 0.5, 0.4, (22, -1))
    drive = Drive(obstacles=(obstacle,), calibration=SMALL, mount=Mount(1.5, x_m=2))
    [found] = moment(drive, 1.0).objects
    assert found.box_xyxy == pytest.approx((365, 246, 395, 270))
    assert found.position_m == pytest.approx((12, -1, 0))
    assert (found.closing_speed_mps, found.time_to_contact_s) == pytest.approx((10, 1))


def test_an_obstacle_is_drawn_in_its_true_box(magenta):
    drive = TURNING.with_obstacles(Obstacle(magenta, 0.6, 0.5, (20, 0), (0, 0.5)))
    rgb = Renderer(drive).picture(1.0).astype(int)
    x, y, width, height = cv2.boundingRect((rgb[..., 0] - rgb[..., 1] > 127).astype(np.uint8))
    [found] = moment(drive, 1.0).objects
    assert (x, y, x + width, y + height) == pytest.approx(found.box_xyxy, abs=1)


def test_the_closing_speed_is_how_fast_the_gap_shrinks(magenta):
    drive = TURNING.with_obstacles(Obstacle(magenta, 1, 1, (40, 2), (3, 1)))
    before, now, after = (moment(drive, time_s).objects[0] for time_s in (0.999, 1, 1.001))
    heading = math.cos(ASKEW.yaw_rad), math.sin(ASKEW.yaw_rad), 0
    shrunk_m = np.subtract(before.position_m, after.position_m) @ heading
    assert now.closing_speed_mps == pytest.approx(shrunk_m / 0.002, rel=1e-4)


@pytest.mark.parametrize("whole_street", [False, True])
def test_the_road_moves_as_a_plane(whole_street, tmp_path):
    blotches = np.random.default_rng(0).integers(60, 200, (50, 85), np.uint8)
    cv2.imwrite(str(street := tmp_path / "street.png"), cv2.resize(blotches, (680, 400)))
    drive = replace(TURNING, street=street, whole_street=whole_street)
    renderer = Renderer(drive)
    patch_m = np.dstack(np.meshgrid(np.linspace(11, 14, 40), np.linspace(-2.6, 2, 120)))

    def from_above(time_s, shift_m=0.0):
        points = np.dstack([drive.pose(time_s).to_vehicle(patch_m + shift_m), np.zeros((120, 40))])
        pixels = project(points, SMALL, drive.true_mount(time_s))[0].astype(np.float32) - 0.5
        return cv2.remap(renderer.picture(time_s), pixels, None, cv2.INTER_LINEAR).ravel()

    exact, shifted = (np.corrcoef(from_above(0), from_above(0.2, s))[0, 1] for s in (0, 0.06))
    assert exact > 0.95 and exact > shifted + 0.03


def test_a_seed_gives_one_drive_and_every_frame_its_own_noise():
    assert approach(3) == approach(3) != approach(4)
    standing = Drive(speed_mps=0, calibration=SMALL)
    renderer = Renderer(standing)
    assert np.array_equal(renderer.picture(0.1), Renderer(standing).picture(0.1))
    assert 1 < np.std(renderer.picture(0.1).astype(int) - renderer.picture(0.2)) < 4


@pytest.mark.parametrize("turn", [False, True])
def test_an_approach_runs_from_far_to_near_and_is_hidden_for_a_while(turn):
    seen = [each.objects[0] for each in moments(approach(1, turn=turn, occlusion=True))]
    assert {found.id for found in seen} == {0}
    assert seen[0].range_m == pytest.approx(56.5, abs=1) and seen[-1].range_m < 10
    assert seen[0].width_m * seen[0].height_m == pytest.approx(0.16)
    assert seen[0].visible == seen[-1].visible == 1 and min(f.visible for f in seen) < 0.5


def test_paint_and_a_clear_drive_have_no_objects(magenta):
    drive = clear_drive(0, None).with_obstacles(Obstacle(magenta, 1, 2, (12, 0), painted=True))
    assert not any(each.objects for each in moments(drive))


def test_folds_of_streets_are_disjoint_runs(tmp_path):
    for number in range(16):
        (tmp_path / f"{number}.jpg").touch()
    assert [path.stem for path in streets(tmp_path, [3])] == ["6", "7", "14", "15"]
    assert len(streets(tmp_path, range(3))) == 12


def matrix(transform):
    t, q, pose = transform.translation, transform.rotation, np.eye(4)
    pose[:3] = np.c_[Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix(), [t.x, t.y, t.z]]
    return pose


def test_a_bag_holds_the_true_mount_in_tf_and_the_truth_beside_it(tmp_path, magenta):
    drive = replace(TURNING, duration_s=0.3).with_obstacles(Obstacle(magenta, 1, 1, (20, 0)))
    truth, last = write_bag(drive, tmp_path / "drive", "tf_pitch"), moments(drive)[-1]
    with AnyReader([tmp_path / "drive"]) as bag:
        newest = {c.topic: bag.deserialize(data, c.msgtype) for c, _, data in bag.messages()}
    links = [*newest["/tf"].transforms, *newest["/tf_static"].transforms]
    names = [link.child_frame_id for link in links]
    assert names == ["base_footprint", "base_link", "camera_link", "camera_optical"]
    pose = np.linalg.multi_dot([matrix(link.transform) for link in links[1:]])
    assert pose[:3] == pytest.approx(np.c_[last.true_mount.rotation, ASKEW.position_m])
    assert Calibration.from_message(newest["/camera/camera_info"]) == SMALL
    assert newest["/odom"].twist.twist.angular.z == 0.08

    boxes = open_truth(truth).samples[-1].truth().hazards_xyxy
    assert boxes[0] == pytest.approx(last.objects[0].box_xyxy)
    assert json.loads(truth.read_text())["annotations"][-1]["range_m"] == last.objects[0].range_m
    with pytest.raises(InputError, match="exists already"):
        write_bag(drive, tmp_path / "drive")
