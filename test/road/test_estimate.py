import numpy as np
import pytest

from ovood_ros.config.road import RoadConfig
from ovood_ros.road.estimate import estimated_road, far_end


def test_the_far_end_is_the_top_of_the_largest_stretch():
    chance = np.zeros((50, 100), np.float32)
    chance[20:, 60:80], chance[2:5, 5:10] = 0.9, 0.9
    assert far_end(chance) == pytest.approx((0.7, 0.4))
    assert estimated_road(chance, RoadConfig()).confidence == pytest.approx(0.8)


@pytest.mark.parametrize("everywhere", [0.1, 0.55])
def test_no_road_or_a_mere_guess_is_a_lost_road(everywhere):
    assert estimated_road(np.full((50, 100), everywhere, np.float32), RoadConfig()) is None
