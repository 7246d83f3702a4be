import cv2
import numpy as np
import pytest
from fakes import scene
from feeds import no_pictures, noisy, through

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.frames import Fault
from ovood_ros.health import find_faults
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.wire.images import read_image

STILLS = [
    "dataset_ObstacleTrack/images/*",
    "RoadAnomaly_jpg/frames/*.jpg",
    "highway_stills/*",
    "camvid/images/*",
]


def faults_of(rgb):
    return find_faults(rgb, None, FreezeDetector(0))


def flat(level):
    return np.full((360, 640, 3), level, np.uint8)


@pytest.mark.parametrize(
    ("rgb", "fault"),
    [
        (flat(0), Fault.BLACK),
        (noisy(flat(16), 3), Fault.BLACK),
        (scene() >> 4, Fault.BLACK),
        (cv2.putText(flat(0), "12:00", (5, 18), 0, 0.5, (255,) * 3), Fault.BLACK),
        (flat(255), Fault.BLANK),
        (noisy(flat(128), 4), Fault.BLANK),
        (cv2.GaussianBlur(scene(), (0, 0), 4), Fault.SMEARED),
    ],
    ids=["black", "lens cap", "12 bits as 16", "only a clock", "white", "grey", "blurred"],
)
def test_a_bad_picture_is_named(rgb, fault):
    assert faults_of(rgb) == (fault,)


@pytest.mark.parametrize("size_wh", [(16, 16), (33, 17), (16, 4000), (4000, 16), (1920, 1080)])
def test_a_sharp_picture_of_any_size_is_trusted(size_wh):
    assert faults_of(scene(size_wh=size_wh)) == ()


def test_a_simulator_s_flat_colours_are_trusted():
    rgb = flat(90)
    rgb[:150] = 200
    assert faults_of(rgb) == ()


@pytest.mark.parametrize("codec", ["none", "H.264, CRF 23"])
def test_what_no_camera_has_seen_is_named(data, codec):
    for name, (rgb, fault) in no_pictures(read_image(data / "highway_stills/test1.jpg")).items():
        if (name, codec) != ("a tear of noise", "H.264, CRF 23"):  # It becomes as mild as gravel.
            assert faults_of(through(codec, [rgb], 10)[0]) == (fault,), name


def test_a_letterbox_and_a_status_bar_are_no_tear():
    boxed, barred = scene(size_wh=(640, 480)), scene(size_wh=(640, 480))
    boxed[:60] = boxed[-60:] = 0
    barred[-30:] = (0, 0, 200)
    assert faults_of(boxed) == faults_of(barred) == ()


@pytest.mark.parametrize("pattern", [*STILLS, "streets/austin_night/*", "streets/kathmandu/*"])
def test_no_real_still_is_distrusted(data, pattern):
    faults = {path.name: faults_of(read_image(path)) for path in data.glob(pattern)}
    assert faults
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize("name", ["dog_on_road", "highway"])
def test_no_frame_of_a_real_video_is_distrusted(data, name):
    video, freeze = (
        cv2.VideoCapture(str(data / f"videos/{name}.mp4")),
        FreezeDetector(HealthConfig().frozen_after_s),
    )
    faults = []
    while (bgr := video.read()[1]) is not None:
        faults.append(find_faults(bgr, 0.1, freeze))
    assert len(faults) > 50
    assert not any(faults)


@pytest.mark.parametrize("pattern", STILLS)
def test_real_frames_are_trusted_in_poor_light_but_not_behind_a_smear(data, pattern):
    paths = sorted(data.glob(pattern))[:24:8]
    assert paths
    for path in paths:
        rgb = read_image(path)
        assert faults_of(noisy(rgb * np.float32(0.3), 2)) == ()
        smear = rgb.shape[1] // 40 | 1
        assert faults_of(noisy(cv2.stackBlur(rgb, (smear, smear)), 1)) == (Fault.SMEARED,)
