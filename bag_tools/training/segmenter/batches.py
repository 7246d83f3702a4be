"""Batches of training views with their backbone features. A batch depends on its number alone."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.objects import Objects, Sprite, real_cut_outs
from bag_tools.training.segmenter.synthesis import training_view
from ovood_ros.detections import Floats
from ovood_ros.segmenter.backbone import Backbone
from ovood_ros.segmenter.decoder import COARSE_PX, FINE_PX

VIEWS = 8
LABELLED_VIEWS, REAL_OBJECT_VIEWS = 2, 2
"""Where labelled frames take part: how many of the views show one, or a street with its objects."""
NO_FOLD = -1
SHAPES = (
    ((448, 252), False),
    ((588, 140), True),
    ((448, 252), False),
    ((504, 182), True),
    ((672, 126), True),
)
"""The size of a batch's views, and whether they are zoomed. Batches take these in turn."""
USUAL_OBJECT_CELLS = 150


class Batch(NamedTuple):
    """Each map is (views, channels, rows, columns), at its own scale."""

    features: Tensor
    pixels: Tensor
    anomaly: Tensor
    weight: Tensor
    """Of each cell of the anomaly map in the loss."""
    road: Tensor
    hidden: Tensor
    """NaN where it is unknown."""
    folds: Tensor
    """(views,) the fold of the labelled frames that a view draws on, or `NO_FOLD`."""

    def without(self, fold: int | None) -> "Batch":
        if fold is None or bool((kept := self.folds != fold).all()):
            return self
        return Batch(*(own[kept] for own in self))


def _object_weights(anomaly: Floats) -> Floats:
    """Small objects and their rims weigh more, and large ones less, so that each object counts."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((anomaly > 0.3).view(np.uint8))
    weights = 2 * np.sqrt(USUAL_OBJECT_CELLS / stats[:, cv2.CC_STAT_AREA].clip(1)).clip(0.2, 4)
    weights[0] = 0
    spread = cv2.dilate(weights[labels].astype(np.float32), np.ones((5, 5), np.uint8))
    return np.where(spread > 0, spread, np.float32(1))


class Batches:
    def __init__(
        self,
        streets: Sequence[Background],
        objects: Objects,
        backbone: Backbone,
        seed: int,
        labelled: Sequence[Background] = (),
    ) -> None:
        """With `labelled`, some views are of those frames, and some hold their objects."""
        self._streets, self._objects, self._backbone, self._seed = streets, objects, backbone, seed
        # An origin's share grows more slowly than its size, so that small origins count too.
        sizes = Counter(frame.origin for frame in streets)
        shares = np.array([sizes[frame.origin] ** -0.3 for frame in streets])
        self._shares, self._labelled = shares / shares.sum(), labelled
        real: dict[int, list[Sprite]] = {frame.fold: [] for frame in labelled}
        for frame in labelled:
            real[frame.fold] += real_cut_outs(frame)
        self._real = {fold: objects.with_real(own) for fold, own in real.items()}

    def make(self, number: int, device: torch.device) -> Batch:
        random = np.random.default_rng([self._seed, number])
        (size_wh, zoomed), views, folds = SHAPES[number % len(SHAPES)], [], []
        for slot, row in enumerate(random.choice(len(self._streets), VIEWS, p=self._shares)):
            frame, objects, fold = self._streets[row], self._objects, NO_FOLD
            if self._labelled and slot < LABELLED_VIEWS + REAL_OBJECT_VIEWS:
                real = self._labelled[int(random.integers(len(self._labelled)))]
                frame = real if slot < LABELLED_VIEWS else frame
                objects, fold = self._real[real.fold], real.fold
            rgb, canvas = training_view(frame, objects, size_wh, zoomed, random)
            view = np.dstack([rgb, canvas.anomaly, canvas.unsure, canvas.road, canvas.hidden])
            views.append(view[:, :: random.choice([1, -1])])
            folds.append(fold)
        planes = torch.from_numpy(np.stack(views, dtype=np.float32)).movedim(-1, 1)
        anomaly, unsure = avg_pool2d(planes[:, 3:5], FINE_PX).clamp(0, 1).split(1, dim=1)
        road, hidden = avg_pool2d(planes[:, 5:], COARSE_PX).clamp(0, 1).split(1, dim=1)
        weights = np.stack([_object_weights(own[0].numpy()) for own in anomaly])
        weight = torch.from_numpy(weights)[:, None] * (1 - unsure)
        pixels = self._backbone.normalise(planes[:, :3].to(device))
        [features] = self._backbone([pixels])
        labels = (own.to(device) for own in (anomaly, weight, road, hidden, torch.tensor(folds)))
        return Batch(features, pixels.contiguous(memory_format=torch.channels_last), *labels)
