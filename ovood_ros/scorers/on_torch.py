"""Runs the heads in torch: views of one size as a batch, and on CUDA all of them as one graph."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from ovood_ros.config import Config
from ovood_ros.detections import Floats
from ovood_ros.detectors.protocol import Patches
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.heads.patches import PatchBatch, stack
from ovood_ros.heads.road import ROAD_CELLS
from ovood_ros.heads.stack import HeadStack
from ovood_ros.heads.weights import LearnedPrompt
from ovood_ros.runtime.arrays import alike
from ovood_ros.runtime.graphs import CheckedGraph, download, side_by_side
from ovood_ros.runtime.lowering import graphed
from ovood_ros.scorers.building import HeadBuilder
from ovood_ros.scorers.embedding_cache import EmbeddingCache

_TENSORS_PER_BATCH = 6
"""The four of a `PatchBatch`, and the two of its `RoadMaps`."""


def run_heads(heads: HeadStack, *tensors: Tensor) -> list[Tensor]:
    """A CUDA graph takes a flat list: the tensors of a `PatchBatch` and its `RoadMaps`, in turn."""
    jobs = []
    for start in range(0, len(tensors), _TENSORS_PER_BATCH):
        boxes, embeddings, shift, scale, road, surface = tensors[start : start + _TENSORS_PER_BATCH]
        grid_hw = road.shape[-2] // ROAD_CELLS, road.shape[-1] // ROAD_CELLS
        batch = PatchBatch(boxes, embeddings, shift, scale, grid_hw)
        jobs.append(partial(heads, batch, RoadMaps(road, surface)))
    return side_by_side(jobs, tensors[0].device)


class TorchHeads:
    def __init__(
        self, config: Config, learned: Sequence[LearnedPrompt], embeddings: EmbeddingCache
    ) -> None:
        build, p = HeadBuilder(config, learned, embeddings), learned[0].heads.p
        self.stack = build(build.inputs)
        self.groups, self.labels = self.stack.groups, build.labels
        self.voting, self.suppression = p.voting, p.suppression
        run = partial(run_heads, self.stack)
        self._run = CheckedGraph(run, graphed(run, embeddings.detector.runtime))

    def __call__(self, views: Sequence[Patches], maps: Sequence[RoadMaps]) -> list[Floats]:
        batches = alike(view.grid_hw for view in views)
        inputs: list[Tensor] = []
        for batch in batches:
            own = PatchBatch.of([views[i] for i in batch])
            inputs += [own.boxes_xyxy, own.embeddings, own.logit_shift, own.logit_scale]
            inputs += [
                stack([maps[i].road for i in batch]),
                stack([maps[i].surface for i in batch]),
            ]
        tables: dict[int, Floats] = {}
        for batch, output in zip(batches, download(self._run(*inputs)), strict=True):
            tables.update(zip(batch, output, strict=True))
        return [tables[i] for i in range(len(views))]
