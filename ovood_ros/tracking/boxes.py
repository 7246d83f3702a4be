"""The boxes of a frame that the tracker takes, and how far it believes each.

A box's *margin* is its score less the threshold, in log odds, in which it means the same at any
threshold. A *weak* box has a negative margin. A *faint* box is under the weak margin too, or is
weak and was scored down by a filter: it can continue a confirmed track, but cannot start or confirm
one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ovood_ros.config.vehicle import TrackingConfig
from ovood_ros.detections import Detections, Fate, Floats, Objects
from ovood_ros.geometry.boxes import inside

PART_SHARE = 0.6
"""A weak box shows the same object as a better one if they share this much of the smaller box."""
TRUSTED_SHARE = 0.9
"""A weak box is faint if the filters have left it less than this share of its raw score."""


class Boxes(NamedTuple):
    xyxy: Floats
    rows: NDArray[np.intp]
    """In the candidates, or in the road users."""
    road_user: NDArray[np.bool_]
    margins: Floats
    faint: NDArray[np.bool_]
    embeddings: Floats
    """(N, D); zero where a box has none."""


def trackable(objects: Objects, threshold: float, config: TrackingConfig) -> Boxes:
    found, users = objects
    # The threshold is rounded as in the filter stage. At 0, it would have no log odds.
    margins = logit(found.scores, dtype=float) - logit(max(float(np.float32(threshold)), 1e-30))
    suppressed = found.scores < np.minimum(TRUSTED_SHARE * found.raw_scores, threshold)
    counts = margins >= -max(config.weak_margin, config.hold_margin)
    rows = np.flatnonzero(counts & ~(suppressed & (found.fates == Fate.BACKGROUND.value)))
    if len(rows) > 1 and margins[rows].min() < 0:
        rows = rows[~_is_part(found.boxes_xyxy[rows], margins[rows], -config.weak_margin)]
    faint = suppressed[rows] | (margins[rows] < -config.weak_margin)

    width = max(found.embeddings.shape[1], users.embeddings.shape[1])
    embeddings = np.zeros((len(rows) + len(users), width), np.float32)
    embeddings[: len(rows), : found.embeddings.shape[1]] = found.embeddings[rows]
    embeddings[len(rows) :, : users.embeddings.shape[1]] = users.embeddings
    embeddings[np.isnan(embeddings)] = 0
    return Boxes(
        xyxy=np.concatenate([found.boxes_xyxy[rows], users.boxes_xyxy], dtype=float),
        rows=np.concatenate([rows, np.arange(len(users))]),
        road_user=np.arange(len(embeddings)) >= len(rows),
        margins=np.concatenate([margins[rows], logit(np.maximum(users.scores, 0.5))]),
        faint=np.concatenate([faint, np.zeros(len(users), bool)]),
        embeddings=embeddings,
    )


def with_faint(objects: Objects, boxes: Boxes, extra: Detections) -> tuple[Objects, Boxes]:
    """Adds `extra` to the candidates, and as faint boxes to the end of `boxes`."""
    count = len(extra)
    added = Boxes(
        xyxy=extra.boxes_xyxy,
        rows=len(objects.candidates) + np.arange(count),
        road_user=np.zeros(count, bool),
        margins=np.full(count, -np.inf),
        faint=np.ones(count, bool),
        embeddings=np.zeros((count, boxes.embeddings.shape[1]), np.float32),
    )
    candidates = Detections.concatenate([objects.candidates, extra])
    joined = Boxes._make(np.concatenate(pair) for pair in zip(boxes, added, strict=True))
    return objects._replace(candidates=candidates), joined


def _is_part(boxes_xyxy: Floats, margins: Floats, least_margin: float) -> NDArray[np.bool_]:
    """Whether a weak box mostly overlaps a better one, and so shows the same object."""
    within = inside(boxes_xyxy, boxes_xyxy) > PART_SHARE
    better = margins > np.maximum(margins, least_margin)[:, None]
    return np.asarray((margins < 0) & ((within | within.T) & better).any(axis=1))
