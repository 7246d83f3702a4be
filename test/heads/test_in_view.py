import torch
from colour_detector import ColourDetector
from head_inputs import values

from ovood_ros.heads.in_view import RoadInView, load_road_in_view, pooled


def rows(*own):
    return torch.tensor(own).view(1, -1, 1, 1).expand(1, -1, 3, 1)


def test_the_classifier_tells_a_road_below_from_a_road_above():
    head = RoadInView(torch.tensor([-2.0, 2]), torch.tensor(-1.0))
    views = torch.cat([rows(0.0, 1.0), rows(1.0, 0.0), rows(1.0, 1.0)])
    assert values(head(views)) == [1, -3, -1]


def test_a_middle_row_belongs_to_both_halves_so_that_one_row_is_enough():
    assert values(pooled(rows(0.0, 2.0, 4.0))) == [1, 3]
    assert values(pooled(rows(5.0))) == [5, 5]


def test_other_weights_than_the_shipped_prompt_s_get_no_classifier():
    assert load_road_in_view(ColourDetector(512, 768)) is None
