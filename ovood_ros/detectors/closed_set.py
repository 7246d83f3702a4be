"""Prompts for a detector with a fixed list of classes: its class names, or `anything`."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

from ovood_ros.errors import ConfigError, suggest

ANYTHING = "anything"
UNUSED = "N/A"
COCO_SLOTS: list[str] = [UNUSED, *FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"][1:]]
"""COCO's 80 classes at their 91 ids."""


def _key(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").split())


class ClosedSet:
    def __init__(self, names: Sequence[str]) -> None:
        self._columns = {_key(name): i for i, name in enumerate(names) if name != UNUSED}
        self._columns[ANYTHING] = len(names)

    def columns(self, texts: Sequence[str]) -> list[int]:
        """Returns the column of each prompt's score in the output of `with_anything`."""
        for text in texts:
            if _key(text) not in self._columns:
                raise ConfigError(
                    f"this detector takes only '{ANYTHING}' and its class names as prompts, "
                    f"not '{text}'; {suggest(text, self._columns)}"
                )
        return [self._columns[_key(text)] for text in texts]


def with_anything(scores: Tensor) -> Tensor:
    """(..., classes) to (..., classes + 1): the last column is the best of all."""
    return torch.cat([scores, scores.amax(-1, keepdim=True)], dim=-1)
