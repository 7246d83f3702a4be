import numpy as np
import pytest

from ovood_ros.geometry.masks import mean_inside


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
