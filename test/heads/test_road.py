import pytest
import torch
from head_inputs import sigmoid, values

from ovood_ros.heads.road import RoadHead


def head(smoothing_cells):
    """Each cell's logit is the one hidden value of its patch."""
    road = RoadHead(1, smoothing_cells).requires_grad_(False)
    road.linear.weight.fill_(1)
    road.linear.bias.zero_()
    return road


def test_the_outputs_of_a_patch_fill_its_cells_row_by_row():
    road = head(1)
    road.linear.bias[1] = 20
    cells = road(torch.tensor([[[[-30.0], [-10.0]]]]))[0, 0]
    assert cells.shape == (4, 8)
    assert (cells > 0.5).nonzero().tolist() == [[0, 5]]


def test_smoothing_softens_the_road_s_edge_but_not_the_frame_s():
    cells = head(3)(torch.tensor([[[[-3.0], [3.0]]]]))[0, 0]
    assert values(cells) == pytest.approx(sigmoid(-3, -3, -3, -1, 1, 3, 3, 3) * 4)
