import numpy as np
import pytest

from ovood_ros.geometry.box_masks import place_mask

TOP_LEFT = np.array([[True, False], [False, False]])


def painted(mask, box):
    frame = np.zeros((20, 30), bool)
    where, inside = place_mask(mask, box, (30, 20))
    frame[where] = inside
    return frame


def extent(frame):
    rows, columns = np.nonzero(frame)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_a_coarse_mask_is_stretched_over_its_box():
    assert extent(painted(TOP_LEFT, (4.2, 1.8, 24, 10))) == (4, 2, 14, 6)


def test_a_box_past_the_edge_is_cut_and_not_squeezed():
    assert extent(painted(TOP_LEFT.repeat(6, 0).repeat(10, 1), (-6, -2, 14, 10))) == (0, 0, 4, 4)


@pytest.mark.parametrize("box", [(5.1, 5.1, 5.2, 5.2), (30, 20, 30, 20)])
def test_a_box_covers_at_least_one_pixel(box):
    assert painted(np.ones((3, 3), bool), box).sum() == 1
