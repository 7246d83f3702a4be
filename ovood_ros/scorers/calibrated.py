"""Scores boxes with the heads, so that learned, text and image prompts share one threshold.

The heads score every patch on the device. The best few of each view come to the host, where the
views are merged into one box for each object.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovood_ros.config import Config
from ovood_ros.detections import Detections, Findings, Floats
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.geometry.nms import nms
from ovood_ros.heads.outputs import APPEARANCE_WIDTH, ScoredBoxes
from ovood_ros.postprocess.box_voting import is_nested_duplicate, vote
from ovood_ros.postprocess.road_users import enclosing_user_scores
from ovood_ros.road.finder import FrameRoad
from ovood_ros.scorers.protocol import Heads, Learned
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


def _detections(rows: Rows, labels: Rows, names: Rows | None = None) -> Detections:
    return Detections.of(rows["box"], rows["score"], labels, names, embeddings=rows["appearance"])


class CalibratedScorer:
    def __init__(self, config: Config, learned: Sequence[Learned], heads: Heads) -> None:
        """`learned` has the file of each learned prompt, or the shipped one if there is none."""
        self.heads, self._labels, self._nms_iou = heads, heads.labels, config.nms_iou
        # Rescoring must see every box of a learned prompt, so it does the last NMS itself.
        self._rescored = bool(rescored_prompts(config, learned))

    def __call__(
        self, features: Sequence[FrameFeatures], roads: Sequence[FrameRoad], threshold: float
    ) -> list[Findings | None]:
        views = [view for frame in features for view in frame.features]
        maps = [own for road in roads for own in road.maps]
        in_order = iter(self.heads(views, maps))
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

        p = self.heads.suppression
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
        p = self.heads.voting
        voted = vote(rows["box"], rows["score"], rows["log_vote_weight"], self._nms_iou, p)
        objects = rows.take(voted.rows)
        objects["box"] = voted.boxes_xyxy
        # The box with the best score is often not the one that knows what the object is.
        clearest = np.where(voted.voters, rows["thing_logit"], -np.inf).argmax(axis=1)
        objects["name"] = rows["name"][clearest]
        return objects.compress(~is_nested_duplicate(objects["box"], p)) if drop_nested else objects
