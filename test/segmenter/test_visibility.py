import numpy as np
import pytest

from ovood_ros.frames import Segmentation
from ovood_ros.segmenter.visibility import hidden_part, hidden_share

Y, X = np.mgrid[:36, :64]
ROAD = np.float32((Y >= 18) & (np.abs(X - 31.5) < 1.6 * (Y - 15)))


def hiding(cells):
    return Segmentation(ROAD, ROAD, ROAD, np.float32(cells))


def test_a_hidden_sky_hides_no_road():
    assert hidden_share(hiding(Y < 18), ROAD) == 0


def test_a_far_row_of_the_road_counts_as_much_as_a_near_one():
    assert hidden_share(hiding(Y == 18), ROAD) == pytest.approx(hidden_share(hiding(Y == 35), ROAD))


@pytest.mark.parametrize(
    ("cells", "part"),
    [
        ((Y < 22) & (X < 30), "far left"),
        ((Y > 31) & (X > 48), "near right"),
        (np.abs(X - 31.5) < 2, "middle centre"),
        (Y > 20, "most"),
    ],
)
def test_the_hidden_part_is_named(cells, part):
    assert hidden_part(hiding(cells), ROAD) == part
