"""SOMA's open-set metrics: road users are the known classes, and hazards the unknown one.

They match as Pascal VOC does, not as COCO does.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bag_tools.datasets import Kind
from bag_tools.datasets.classes import class_of
from bag_tools.datasets.truth import Flags
from bag_tools.scoring.frame import Judged
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import MAX_BOXES, ratio
from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import iou

UNKNOWN = ""
MIN_IOU = 0.5
WI_RECALL = 0.8
INCLUSIVE = np.array([0, 0, 1.0, 1.0])
"""VOC adds a pixel to widths and heights."""


@dataclass(frozen=True, slots=True)
class OpenFrame:
    """The objects' classes, the unknown ones found, and a row for each box of a known class."""

    objects: list[str]
    unknown_found: int
    classes: NDArray[Any]
    scores: Floats
    true: Flags
    false: Flags
    on_unknown: Flags


def match_open(frame: Judged, protocol: Protocol) -> OpenFrame:
    truth, users = frame.truth, frame.road_users
    kept = truth.kinds != int(Kind.NON_HAZARD)
    named = zip(truth.classes, truth.kinds.tolist(), strict=True)
    names = np.array([class_of(c) if k == Kind.ROAD_USER else UNKNOWN for c, k in named], str)[kept]
    crowd = truth.crowd[kept]
    classes = np.array([*map(class_of, users.labels), *[UNKNOWN] * len(frame.scores)], str)
    scores = np.concatenate([users.scores, frame.scores])
    rows = np.argsort(-scores, kind="stable")
    if protocol.known:
        rows = rows[np.isin(classes[rows], [UNKNOWN, *map(class_of, protocol.known)])]
    rows = rows[:MAX_BOXES]
    classes, scores = classes[rows], scores[rows]
    boxes = np.concatenate([users.boxes_xyxy, frame.boxes_xyxy])[rows]
    overlaps = iou(boxes + INCLUSIVE, truth.boxes_xyxy[kept] + INCLUSIVE)
    own = overlaps * (classes[:, None] == names)
    hits = np.flatnonzero((own > MIN_IOU).any(axis=1))
    best = own[hits].argmax(axis=1) if len(hits) else hits
    true, excused = np.zeros((2, len(rows)), bool)
    true[hits[np.unique(best, return_index=True)[1]]] = True
    excused[hits] = crowd[best]
    true &= ~excused
    known = classes != UNKNOWN
    on_unknown = overlaps[:, (names == UNKNOWN) & ~crowd].max(axis=1, initial=0) > MIN_IOU
    columns = (classes, scores, true, ~true & ~excused, on_unknown)
    return OpenFrame(names[~crowd].tolist(), int(true[~known].sum()), *(c[known] for c in columns))


def open_set_figures(frames: Sequence[OpenFrame]) -> dict[str, float]:
    """mAP_b, AR_n and WI are in percent, as SOMA prints them."""
    objects = Counter(name for frame in frames for name in frame.objects)
    order = np.argsort(-np.concatenate([frame.scores for frame in frames]), kind="stable")
    classes, true, false, on_unknown = (
        np.concatenate([getattr(frame, column) for frame in frames])[order]
        for column in ("classes", "true", "false", "on_unknown")
    )
    precisions, confused, reported = [], 0, 0
    for name in objects.keys() - {UNKNOWN}:
        own = classes == name
        found, all_boxes = true[own].cumsum(), (true | false)[own].cumsum()
        precision = found / np.maximum(all_boxes, 1)
        reached = (10 * found >= tenths * objects[name] for tenths in range(11))
        precisions.append(np.mean([precision[rows].max(initial=0) for rows in reached]))
        if own.any():
            cut = np.abs(found / objects[name] - WI_RECALL).argmin()
            confused += on_unknown[own][: cut + 1].sum()
            reported += all_boxes[cut]
    return {
        "mAP_b": 100 * ratio(sum(precisions), len(precisions)),
        "AR_n": 100 * ratio(sum(frame.unknown_found for frame in frames), objects[UNKNOWN]),
        "WI": 100 * confused / max(reported, 1),
        "AOSE": int(on_unknown.sum()),
    }
