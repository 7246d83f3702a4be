from itertools import pairwise

import cv2
import numpy as np
import pytest

from ovood_ros.tracking.picture_shift import PictureShift

RANDOM = np.random.default_rng(0)
SCENERY = cv2.resize(RANDOM.integers(0, 255, (90, 160, 3), np.uint8), (1280, 720))


def shift_px(before, now, horizon_y=0.5):
    picture = PictureShift()
    assert picture.measure(before, horizon_y) is None
    shift = picture.measure(now, horizon_y)
    return shift and np.multiply(shift, now.shape[1])


@pytest.mark.parametrize("horizon_y", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("moved_px", [(0, 0), (13, -6), (-2, 30)])
def test_a_shift_is_measured_to_a_pixel_or_so(moved_px, horizon_y):
    now = np.roll(SCENERY, moved_px, axis=(1, 0))
    assert shift_px(SCENERY, now, horizon_y) == pytest.approx(moved_px, abs=1.5)


def test_noise_gives_no_shift():
    noise = RANDOM.integers(100, 140, (10, 360, 640, 3), np.uint8)
    assert all(shift_px(*pair) is None for pair in pairwise(noise))


def test_a_lorry_that_bounces_beside_the_lane_is_no_pitch():
    now = SCENERY.copy()
    now[:, 640:] = np.roll(SCENERY[:, 640:], 12, axis=0)
    assert abs(shift_px(SCENERY, now)[1]) < 0.5


@pytest.mark.parametrize("size_wh", [(16, 16), (2000, 16), (16, 2000)])
def test_any_size_of_frame_is_taken(size_wh):
    frame = cv2.resize(SCENERY, size_wh)
    shift = shift_px(frame, frame)
    assert shift is None or np.abs(shift).max() < 1
