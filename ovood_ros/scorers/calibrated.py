"""Scores boxes with the heads, so that learned, text and image prompts share one threshold.

The heads score every patch on the device. The best few of each view come to the host, where the
views are merged into one box for each object.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ovood_ros.config import Config
from ovood_ros.detections import Detections, Findings, Floats
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.geometry.nms import nms
from ovood_ros.heads.patches import PatchBatch, stack
from ovood_ros.heads.road import ROAD_CELLS, RoadMaps
from ovood_ros.heads.stack import APPEARANCE_WIDTH, HeadStack, ScoredBoxes
from ovood_ros.heads.weights import LearnedPrompt
from ovood_ros.postprocess.box_voting import is_nested_duplicate, vote
from ovood_ros.postprocess.road_users import enclosing_user_scores
from ovood_ros.road.finder import FrameRoad
from ovood_ros.runtime.graphs import CheckedGraph, download, side_by_side
from ovood_ros.runtime.lowering import graphed
from ovood_ros.runtime.pixels import alike
from ovood_ros.scorers.building import build_heads
from ovood_ros.scorers.embedding_cache import EmbeddingCache
from ovood_ros.scorers.rescoring import rescored_prompts
from ovood_ros.views import FrameFeatures

ROW = np.dtype(
    [
        ("box", np.float32, 4),
        *((name, np.float32) for name in ScoredBoxes._fields),
        ("appearance", np.float32, APPEARANCE_WIDTH),
    ]
)
"""Names the columns of `HeadStack`'s output."""
Rows = NDArray[Any]

_TENSORS_PER_BATCH = 6
"""The four of a `PatchBatch`, and the two of its `RoadMaps`."""


def _run_heads(heads: HeadStack, *tensors: Tensor) -> list[Tensor]:
    """A CUDA graph takes a flat list: the tensors of a `PatchBatch` and its `RoadMaps`, in turn."""
    jobs = []
    for start in range(0, len(tensors), _TENSORS_PER_BATCH):
        boxes, embeddings, shift, scale, road, surface = tensors[start : start + _TENSORS_PER_BATCH]
        grid_hw = road.shape[-2] // ROAD_CELLS, road.shape[-1] // ROAD_CELLS
        batch = PatchBatch(boxes, embeddings, shift, scale, grid_hw)
        jobs.append(partial(heads, batch, RoadMaps(road, surface)))
    return side_by_side(jobs, tensors[0].device)


def _detections(rows: Rows, labels: Rows, names: Rows | None = None) -> Detections:
    return Detections.of(rows["box"], rows["score"], labels, names, embeddings=rows["appearance"])


class CalibratedScorer:
    def __init__(
        self, config: Config, learned: Sequence[LearnedPrompt], embeddings: EmbeddingCache
    ) -> None:
        """`learned` has the file of each learned prompt, or the shipped one if there is none."""
        self.heads, self._labels = build_heads(config, learned, embeddings)
        self._nms_iou, self._p = config.nms_iou, learned[0].heads.p
        # Rescoring must see every box of a learned prompt, so it does the last NMS itself.
        self._rescored = bool(rescored_prompts(config, learned))
        run = partial(_run_heads, self.heads)
        self._run = CheckedGraph(run, graphed(run, embeddings.detector.runtime))

    def __call__(
        self, features: Sequence[FrameFeatures], roads: Sequence[FrameRoad], threshold: float
    ) -> list[Findings | None]:
        views = [view for frame in features for view in frame.features]
        maps = [own for road in roads for own in road.maps]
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
        in_order = (tables[i] for i in range(len(views)))
        return [self._merge(frame, [next(in_order) for _ in frame.views]) for frame in features]

    def _merge(self, frame: FrameFeatures, tables: Sequence[Floats]) -> Findings | None:
        """From a table (groups, boxes, columns) for each view to the frame's objects."""
        if not math.isfinite(sum(table[:, 0].sum() for table in tables)):
            return None
        views = [table.view(ROW)[..., 0] for table in tables]
        for view, rows in zip(frame.views, views, strict=True):
            placed = view.in_source(Proposals(rows["box"], rows["score"]))
            rows["box"], rows["score"] = placed.boxes_xyxy, placed.scores
        groups = dict(zip(self.heads.groups, np.concatenate(views, axis=1), strict=True))

        p = self._p.suppression
        rows = groups.pop("road users", np.empty(0, ROW))
        rows = self._one_per_object(rows, p.min_score, drop_nested=False)
        users = _detections(rows, self._labels.road_users[rows["label"].astype(int)])
        # The parts of a thing look like hazards to learned and image prompts, but not to words.
        parts = [
            self._one_per_object(own, 0, drop_nested=kind != "text") for kind, own in groups.items()
        ]
        rows = np.concatenate(parts)
        if len(parts) > 1 and not self._rescored:
            rows = rows[nms(rows["box"], rows["score"], self._nms_iou)]
        labels, names = (
            self._labels.prompts[rows["label"].astype(int)],
            self._labels.names[rows["name"].astype(int)],
        )
        enclosed = enclosing_user_scores(rows["box"], users, p)
        return Findings(
            candidates=_detections(rows, labels, names),
            background_factors=rows["background_factor"],
            road_user_factors=1 - enclosed * rows["road_user_share"],
            road_users=users[users.scores >= p.published_score],
        )

    def _one_per_object(self, rows: Rows, min_score: float, drop_nested: bool) -> Rows:
        rows = rows.compress(rows["score"] > min_score)
        if not len(rows):
            return rows
        p = self._p.voting
        voted = vote(rows["box"], rows["score"], rows["log_vote_weight"], self._nms_iou, p)
        objects = rows.take(voted.rows)
        objects["box"] = voted.boxes_xyxy
        # The box with the best score is often not the one that knows what the object is.
        clearest = np.where(voted.voters, rows["thing_logit"], -np.inf).argmax(axis=1)
        objects["name"] = rows["name"][clearest]
        return objects.compress(~is_nested_duplicate(objects["box"], p)) if drop_nested else objects
