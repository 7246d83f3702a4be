import functools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from recordings import write_images, write_video

from bag_tools.cli import main
from bag_tools.synthetic.bag import write_bag
from bag_tools.synthetic.drive import Drive, Obstacle
from bag_tools.synthetic.rendering import frames
from ovood_ros.config import load_config
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.polygons import fill_polygons, parse_polygon
from ovood_ros.geometry.vehicle import Mount

SIZE_WH = 640, 360
DRIVE = Drive(
    obstacles=(Obstacle("carton", 2.5, 3, (12, 0), (8, 0)),),
    speed_mps=8,
    duration_s=1.6,
    calibration=Calibration(SIZE_WH, (600, 600), (319.5, 179.5)),
    mount=Mount(1.7, math.radians(3), yaw_rad=math.radians(2)),
)


def with_own_parts(rgb, time_s=0):
    as_bright_as_the_road = 170, 75, 65
    cv2.ellipse(rgb, (320, 400), (420, 90), 0, 0, 360, as_bright_as_the_road, cv2.FILLED)
    cv2.circle(rgb, (320, 298), 11, (220, 220, 230), 3)
    cv2.putText(rgb, f"2025-03-14 10:42:{10 * time_s:02.0f}", (15, 25), 0, 0.55, (0, 0, 0), 2)
    return rgb


@functools.cache
def pictures(drive=DRIVE):
    return [(with_own_parts(rgb, moment.time_s), moment) for rgb, moment in frames(drive)]


def calibrate(recording, *words):
    out = recording.with_name("car.yaml")
    assert main(["calibrate", recording, "--out", out, *words]) == 0
    assert cv2.imread(str(out.with_suffix(".png"))).shape == (720, 1280, 3)
    return load_config(file=out)


def ignored(config):
    return fill_polygons([parse_polygon(text) for text in config.ignore], SIZE_WH) > 0


def test_a_bag_with_odometry_gives_the_mount_and_the_outline_but_not_the_truck_ahead(tmp_path):
    write_bag(DRIVE, tmp_path / "bag", pictures=pictures(), mounted=False)
    config = calibrate(tmp_path / "bag")
    assert (config.mount.pitch_deg, config.mount.yaw_deg) == pytest.approx((3, 2), abs=0.2)
    assert config.mount.height_m == pytest.approx(1.7, rel=0.05)
    own = with_own_parts(np.full((360, 640, 3), 77, np.uint8))[..., 1] != 77
    assert ignored(config)[own].mean() > 0.99
    assert not ignored(config)[50:268].any()


def test_the_lens_distortion_of_the_camera_info_is_undone(tmp_path):
    lens = replace(DRIVE.calibration, focal_xy=(700, 700), distortion=(-0.3, 0.08, 0, 0, 0))
    rays = lens.rays(np.indices(SIZE_WH).T.reshape(-1, 2) + 0.5, SIZE_WH)[:, :2]
    source = (600 * rays + lens.centre_xy).reshape(360, 640, 2).astype(np.float32)
    bent = [
        (cv2.remap(rgb, source, None, cv2.INTER_LINEAR), replace(moment, calibration=lens))
        for rgb, moment in pictures()[:12]
    ]
    write_bag(DRIVE, tmp_path / "bag", pictures=bent, mounted=False)
    mount = calibrate(tmp_path / "bag").mount
    assert (mount.pitch_deg, mount.height_m) == pytest.approx((3, 1.7), rel=0.05)


@pytest.mark.parametrize(("tf_deg", "written_deg"), [(3, 0), (5, 3)])
def test_tf_is_overridden_only_if_its_pitch_is_wrong(tmp_path, capsys, tf_deg, written_deg):
    told = replace(DRIVE, mount=replace(DRIVE.mount, pitch_rad=math.radians(tf_deg)))
    write_bag(told, tmp_path / "bag", pictures=pictures()[:12])
    mount = calibrate(tmp_path / "bag").mount
    assert (mount.pitch_deg, mount.height_m) == pytest.approx((written_deg, 0), abs=0.2)
    assert f"tf's {tf_deg}.00" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "pitch_deg", "reason"),
    [((), 0, "no usable CameraInfo"), (("--fov", "56.1"), 3, "neither odometry nor")],
)
def test_a_video_says_what_it_cannot_give(tmp_path, capsys, words, pitch_deg, reason):
    write_video(tmp_path / "drive.mp4", [rgb for rgb, _ in pictures()])
    config = calibrate(tmp_path / "drive.mp4", *words)
    assert (config.mount.pitch_deg, config.mount.height_m) == pytest.approx((pitch_deg, 0), abs=0.3)
    assert ignored(config)[330, 320]
    assert reason in capsys.readouterr().out


def test_a_vehicle_that_stands_while_traffic_passes_is_refused(tmp_path, capsys):
    crossing = Obstacle("carton", 4, 2, (10, -3), (0, 4))
    standing = replace(DRIVE, speed_mps=0, pitching_deg=0.2, obstacles=(crossing,))
    write_bag(standing, tmp_path / "bag", pictures=pictures(standing))
    assert main(["calibrate", tmp_path / "bag", "--out", tmp_path / "car.yaml"]) == 2
    assert "seen to drive in 0 of 15 pairs" in capsys.readouterr().err
    assert not list(tmp_path.glob("car.*"))


def test_copies_of_one_still_are_refused(tmp_path, capsys):
    write_images(tmp_path / "stills", [pictures()[0][0]] * 12)
    assert main(["calibrate", tmp_path / "stills", "--out", tmp_path / "car.yaml"]) == 2
    assert "seen to drive in 0 of 11 pairs" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["car.yaml", "car.png"])
def test_nothing_is_overwritten(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["calibrate", tmp_path, "--out", tmp_path / "car.yaml"]) == 2
    assert f"{name} exists already" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.accept
@pytest.mark.parametrize(
    ("clip", "has_bonnet"), [("drives/highway_bridge.mp4", True), ("videos/highway.mp4", False)]
)
def test_a_real_bonnet_is_found_and_a_reflection_in_the_windscreen_is_not(
    tmp_path, data, clip, has_bonnet
):
    (tmp_path / "clip.mp4").symlink_to(data / clip)
    area = ignored(calibrate(tmp_path / "clip.mp4"))
    assert not area[:320].any()
    assert area[350:].mean() == pytest.approx(float(has_bonnet), abs=0.02)
