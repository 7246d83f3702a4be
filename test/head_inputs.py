"""Hand-made inputs for the heads. Each describes one view, and holds one value for each box."""

from pathlib import Path

import torch

import ovood_ros.heads
from ovood_ros.config.loading import read_yaml
from ovood_ros.heads.box_shape import BoxShape
from ovood_ros.heads.hazard import BoxFeatures, Hazard
from ovood_ros.heads.learned import ScoreParameters
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.road_context import RoadContext
from ovood_ros.heads.vocabulary import GROUPS, VocabularyMatch

P = ScoreParameters.model_validate(
    read_yaml(Path(ovood_ros.heads.__file__).with_name("version_1.yaml"))
)
"""The parameters of format version 1, which never change."""
NO_MATCH = -20.0


def batch(logits=None, boxes=None, grid_hw=(10, 10)):
    """`logits` has a row for each box: its logit for each prompt of `torch.eye`.

    Unless `boxes` are given, they stand side by side and do not overlap.
    """
    logits = torch.tensor([[0.0]] * len(boxes) if logits is None else logits).float()[None]
    count = logits.shape[1]
    if boxes is None:
        boxes = [[i / count, 0.5, (i + 1) / count, 0.7] for i in range(count)]
    ones = torch.ones(1, count)
    return PatchBatch(torch.tensor(boxes).float()[None], logits, 0 * ones, ones, grid_hw)


def features(logits, **values):
    """`values` sets fields of the shape, the words and the road. Otherwise no word fits."""
    count = len(logits)

    def fields(kind, default):
        own = {name: values.pop(name, default) for name in kind._fields}
        return kind(**{name: torch.tensor(v).float().expand(1, count) for name, v in own.items()})

    shape = fields(BoxShape, 0)._replace(size=torch.ones(1, count, 2))
    words = fields(VocabularyMatch, NO_MATCH)
    words = words._replace(groups=words.groups[..., None].expand(-1, -1, len(GROUPS)))
    road = fields(RoadContext, 0)
    assert not values, "there is no such field"
    return BoxFeatures(batch(logits), shape, words, road)


def hazard(*scores):
    return Hazard(torch.tensor([scores]), torch.zeros(1, len(scores)))


def values(tensor):
    return tensor.flatten().tolist()


def sigmoid(*logits):
    return values(torch.tensor(logits).float().sigmoid())
