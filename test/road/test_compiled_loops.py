"""The compiled loops against slower, plainer ways to the same numbers."""

import cv2
import numpy as np
import pytest

from ovood_ros.road.estimate import FAR_BAND, far_end
from ovood_ros.road.filter import mean_inside


@pytest.mark.parametrize("seed", range(10))
def test_the_far_end_is_that_of_opencvs_largest_component(seed):
    road = cv2.blur(np.random.default_rng(seed).random((28, 48), np.float32), (3, 3)) - 0.03
    _, labels, stats, _ = cv2.connectedComponentsWithStats((road > 0.5).view(np.uint8))
    y, x = np.nonzero(labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax())
    middle = x[y <= y.min() + int(FAR_BAND * 28)].mean()
    assert far_end(road) == pytest.approx(((middle + 0.5) / 48, y.min() / 28))


@pytest.mark.parametrize(
    ("box", "cells"),
    [
        ((15, 10, 41, 30), np.s_[1:3, 1:5]),
        ((-1e30, -5, 1e30, np.inf), np.s_[:, :]),
        ((20, 20, 20, 20), np.s_[2:3, 2:3]),
        ((900, 900, 990, 990), np.s_[5:, 7:]),
    ],
)
def test_a_mean_covers_the_cells_that_a_box_touches_and_none_outside_the_mask(box, cells):
    mask = np.random.default_rng(0).random((6, 8), np.float32)
    assert mean_inside(mask, np.array([box]), (80, 60)) == pytest.approx([mask[cells].mean()])
