import torch
from head_inputs import P, batch, values

from ovood_ros.heads.learned import LearnedHeads
from ovood_ros.heads.outputs import RoadMaps


def test_the_box_s_shape_reaches_both_the_words_and_the_road_context():
    heads = LearnedHeads(P, [1] * 8, 8, 1)
    heads.vocabulary.embeddings = torch.eye(8)
    person, road = [-9, -9, 0, -9, -9, -9, -9, -9], torch.ones(1, 1, 4, 8)
    boxes = [[0, 0, 0.5, 1], [0, 0, 1, 0.5]]
    found = heads.describe(batch([person] * 2, boxes, (1, 2)), RoadMaps(road, road))
    assert values(found.words.traffic) == [0, -4]
    assert values(found.road.middle) == [1, 1] and values(found.road.flat) == [0, 0]


def test_stored_ordinary_patches_give_the_logits_that_the_detector_gave():
    heads = LearnedHeads(P, [1] * 8, 2, 1)
    heads.ordinary_patches = torch.tensor([[1, 0, -0.5, 4], [0, 1, -1, 2]])
    assert heads.ordinary().logits(torch.eye(2)).tolist() == [[[2, -2], [-2, 0]]]
