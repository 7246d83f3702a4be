"""Runs the road heads in torch."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ovood_ros.detectors.protocol import Patches
from ovood_ros.heads.in_view import RoadInView
from ovood_ros.heads.patches import hidden_states
from ovood_ros.heads.road import RoadHead
from ovood_ros.runtime.arrays import alike


class TorchRoadHeads:
    def __init__(self, heads: Sequence[RoadHead], in_view: RoadInView | None) -> None:
        self._heads, self._in_view = heads, in_view

    def estimate(self, views: Sequence[Patches]) -> list[Tensor]:
        """Views of one size run as a batch."""
        estimates: dict[int, Tensor] = {}
        for group in alike(view.grid_hw for view in views):
            batch = self.roads_in(hidden_states([views[i] for i in group]))
            estimates.update(zip(group, batch.unbind(), strict=True))
        return [estimates[i] for i in sorted(estimates)]

    def shows_road(self, whole: Patches) -> Tensor:
        return self.any_road_in(hidden_states([whole]))

    def roads_in(self, hidden: Tensor) -> Tensor:
        """(B, rows, columns, H) to (B, heads, rows * 4, columns * 4)."""
        return torch.cat([head(hidden) for head in self._heads], dim=1)

    def any_road_in(self, hidden: Tensor) -> Tensor:
        """(B, rows, columns, H) to (B,) booleans, all true if there is no classifier."""
        logits: Tensor = self._in_view(hidden) if self._in_view else hidden.new_ones(len(hidden))
        return logits > 0
