import numpy as np
import pytest

from ovood_ros.geometry.masks import masks_inside, mean_inside, peak_inside


@pytest.mark.parametrize(
    ("box", "cells"),
    [
        ((15, 10, 41, 30), np.s_[1:3, 1:5]),
        ((-1e30, -5, 1e30, np.inf), np.s_[:, :]),
        ((np.nan,) * 4, np.s_[:1, :1]),
        ((20, 20, 20, 20), np.s_[2:3, 2:3]),
        ((900, 900, 990, 990), np.s_[5:, 7:]),
    ],
)
def test_a_mean_covers_the_cells_that_a_box_touches_and_none_outside_the_mask(box, cells):
    mask = np.random.default_rng(0).random((6, 8), np.float32)
    assert mean_inside(mask, np.array([box]), (80, 60)) == pytest.approx([mask[cells].mean()])


@pytest.mark.parametrize("seed", range(10))
def test_each_of_many_boxes_gets_the_mean_and_the_peak_of_its_own_cells(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(32, 64)).astype(np.float32)
    low = random.integers(0, (64, 32), (50, 2))
    boxes = np.hstack([low, random.integers(low + 1, (65, 33))])
    parts = [values[top:bottom, left:right] for left, top, right, bottom in boxes]
    means = [part.mean() for part in parts]
    assert mean_inside(values, boxes, (64, 32)) == pytest.approx(means, abs=1e-6)
    assert peak_inside(values, boxes / (64, 32, 64, 32)).tolist() == [part.max() for part in parts]


def test_a_mask_spans_its_box_and_is_absent_where_the_map_shows_nothing():
    logits = np.full((100, 200), -8, np.float32)
    logits[20:30, 40:50] = 8
    mask, absent = masks_inside(logits, np.array([[0.2, 0.2, 0.3, 0.3], [1, 1, 1, 1]]), 0)
    assert mask.shape == (10, 20) and mask[:, :10].all() and not mask[:, 10:].any()
    assert absent is None
