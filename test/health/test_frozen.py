import cv2
import numpy as np
import pytest
from fakes import scene
from feeds import captioned, frozen_feeds, noisy, standing, through

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.frames import Fault
from ovood_ros.health import find_faults
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.wire.images import read_image


@pytest.fixture(scope="module")
def street(data):
    return cv2.resize(read_image(data / "highway_stills/test1.jpg"), (640, 360))


def frozen(frames, elapsed_s=0.1, **settings):
    freeze = FreezeDetector(HealthConfig(**settings).frozen_after_s)
    return [Fault.FROZEN in find_faults(rgb, elapsed_s, freeze) for rgb in frames]


@pytest.mark.parametrize(("elapsed_s", "first"), [(1 / 30, 15), (0.1, 5), (0.5, 2), (None, 2)])
def test_a_repeating_picture_is_frozen_after_half_a_second_until_it_moves(elapsed_s, first):
    frames = [scene()] * 20 + [scene(seed=1)]
    assert frozen(frames, elapsed_s) == [False] * first + [True] * (20 - first) + [False]


def test_fresh_noise_alone_ends_a_freeze():
    verdicts = frozen([scene()] * 20 + standing(scene(), 8, 2))
    assert verdicts[19] and not any(verdicts[24:])


def test_a_simulator_may_repeat_its_picture():
    assert not any(frozen([scene()] * 5, 1.0, frozen_after_s=0))


@pytest.mark.parametrize("codec", ["none", "JPEG", "H.264, CRF 23", "H.264, 0.2 bit a pixel"])
def test_every_frozen_feed_is_frozen_after_a_second(street, codec):
    for name, frames in frozen_feeds(street, 25, 10).items():
        assert all(frozen(through(codec, frames, 10))[-15:]), name


@pytest.mark.parametrize("buffers", [2, 3, 8])
def test_stale_buffers_are_frozen_although_the_node_drops_frames(buffers):
    taken = np.random.default_rng(0).integers(1, 4, 60).cumsum() % buffers
    frames = [scene(seed=seed) for seed in (*range(buffers), *taken)]
    assert all(frozen(frames, 0.1)[buffers + 5 :])


@pytest.mark.parametrize(
    ("codec", "sigma"),
    [("none", 0.5), ("none", 4), ("JPEG", 2), ("H.264, 0.5 bit a pixel", 3), ("H.264, CRF 18", 3)],
)
def test_a_live_camera_on_a_standing_vehicle_is_not_frozen(street, codec, sigma):
    frames = [captioned(rgb, f"14:48:{n:02}") for n, rgb in enumerate(standing(street, 25, sigma))]
    assert not any(frozen(through(codec, frames, 10)))


@pytest.mark.parametrize("copies", [2, 3])
def test_a_standing_camera_whose_frames_are_doubled_is_not_frozen(street, copies):
    frames = [rgb for rgb in standing(street, 15, 2) for _ in range(copies)]
    assert not any(frozen(frames, 0.1 / copies))


def test_an_engine_s_vibration_is_not_taken_for_stale_buffers(street):
    frames = [noisy(np.roll(street, n % 2, axis=0), 2, seed=n) for n in range(30)]
    assert not any(frozen(frames))


def test_a_change_of_resolution_is_no_repeat():
    assert not frozen([scene()] * 10 + [scene(size_wh=(640, 360))])[-1]
