import cv2
import numpy as np
import pytest
from fakes import scene

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.frames import Fault
from ovood_ros.health import Health
from ovood_ros.wire.images import read_image

STILLS = [
    "dataset_ObstacleTrack/images/*",
    "RoadAnomaly_jpg/frames/*.jpg",
    "highway_stills/*",
    "camvid/images/*",
]


def faults_of(rgb):
    return Health(HealthConfig()).check(rgb, None)


def noisy(rgb, sigma):
    noise = np.random.default_rng(0).standard_normal(rgb.shape[:2], np.float32)[..., None]
    return (rgb + sigma * noise).round().clip(0, 255).astype(np.uint8)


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


@pytest.mark.parametrize(
    ("elapsed_s", "first_frozen"), [(1 / 30, 15), (0.1, 5), (0.5, 2), (None, 2)]
)
def test_a_repeating_picture_is_frozen_after_half_a_second_until_it_changes(
    elapsed_s, first_frozen
):
    health = Health(HealthConfig())
    faults = [health.check(scene(), elapsed_s) for _ in range(20)]
    assert faults == [()] * first_frozen + [(Fault.FROZEN,)] * (20 - first_frozen)
    assert health.check(noisy(scene(), 0.5), elapsed_s) == ()


def test_a_simulator_may_repeat_its_picture():
    health = Health(HealthConfig(frozen_after_s=0))
    assert not any(health.check(scene(), 1.0) for _ in range(5))


@pytest.mark.parametrize("pattern", STILLS)
def test_no_real_still_is_distrusted(data, pattern):
    faults = {path.name: faults_of(read_image(path)) for path in data.glob(pattern)}
    assert faults
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize("name", ["dog_on_road", "highway"])
def test_no_frame_of_a_real_video_is_distrusted(data, name):
    video, health = cv2.VideoCapture(str(data / f"videos/{name}.mp4")), Health(HealthConfig())
    faults = []
    while (bgr := video.read()[1]) is not None:
        faults.append(health.check(bgr, 0.1))
    assert len(faults) > 50
    assert not any(faults)


@pytest.mark.parametrize("pattern", STILLS)
def test_real_frames_are_trusted_in_poor_light_but_not_behind_a_smear(data, pattern):
    for path in sorted(data.glob(pattern))[:24:8]:
        rgb = read_image(path)
        assert faults_of(noisy(rgb * np.float32(0.3), 2)) == ()
        smear = rgb.shape[1] // 40 | 1
        assert faults_of(noisy(cv2.stackBlur(rgb, (smear, smear)), 1)) == (Fault.SMEARED,)
