"""Which words describe each box best: those for things, or those for an ordinary street?"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ovood_ros.config.loading import read_yaml
from ovood_ros.heads.box_shape import BoxShape
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.parameters import Parameters

THINGS_PATH = Path(__file__).with_name("things.yaml")
ORDINARY_PATH = Path(__file__).with_name("ordinary.yaml")
GROUPS = ("thing", "vehicle", "person", "part", "furniture", "scenery", "surface", "object")
"""The groups of words: all of `things.yaml`, then each of `ordinary.yaml`."""


class VocabularyParameters(Parameters):
    lying_person_penalty: float
    """Subtracted from the logit of the words for people, as only an upright person is ordinary."""


class VocabularyMatch(NamedTuple):
    """The highest logit among some words. Each is (B, N), except `groups`."""

    groups: Tensor
    """(B, N, len(GROUPS))"""
    best: Tensor
    """Among all words."""
    thing: Tensor
    """Among the things that turn up on roads."""
    traffic: Tensor
    """Among vehicles and upright people."""
    part: Tensor
    """Among the parts of road users, such as a wheel or a shoe."""
    scenery: Tensor
    """Among street furniture, buildings, plants and the road's surface."""
    ordinary: Tensor
    """The higher of `traffic` and `scenery`."""


class VocabularyHead(nn.Module):
    embeddings: Tensor

    def __init__(
        self, group_sizes: Sequence[int], width: int, parameters: VocabularyParameters
    ) -> None:
        super().__init__()
        self.p, self.group_sizes = parameters, list(group_sizes)
        self.register_buffer("embeddings", torch.zeros(sum(group_sizes), width))

    def forward(self, batch: PatchBatch, shape: BoxShape) -> VocabularyMatch:
        logits = batch.logits(self.embeddings).split(self.group_sizes, dim=-1)
        groups = torch.stack([group.amax(-1) for group in logits], dim=-1)
        of = dict(zip(GROUPS, groups.unbind(-1), strict=True))
        traffic = of["vehicle"].maximum(of["person"] - self.p.lying_person_penalty * shape.lying)
        scenery = of["furniture"].maximum(of["scenery"]).maximum(of["surface"])
        return VocabularyMatch(
            groups=groups,
            best=groups.amax(-1),
            thing=of["thing"],
            traffic=traffic,
            part=of["part"],
            scenery=scenery,
            ordinary=traffic.maximum(scenery),
        )


def shipped_words(without: Collection[str] = ()) -> list[list[str]]:
    """The words of each of `GROUPS`. `without` leaves out kinds, families or names of things."""
    things = [
        name
        for kind, families in read_yaml(THINGS_PATH).items()
        for family, names in families.items()
        for name in names
        if not {kind, family, name} & set(without)
    ]
    ordinary = read_yaml(ORDINARY_PATH)
    return [things, *(ordinary[group] for group in GROUPS[1:])]
