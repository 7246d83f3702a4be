"""One object, one box: the patches and views that saw it agree on its edges."""

import numpy as np
from numpy.typing import NDArray

from ovood_ros.boxes import areas, intersections, iou, nms
from ovood_ros.detections import Floats

VOTE_IOU = 0.5
NESTED_SHARE = 0.75
PART_AREAS = (1 / 25, 1.5)
"""Between these ratios of area, the worse of two nested boxes shows the same object."""


def merge(
    boxes: Floats, scores: Floats, max_iou: float, log_says: Floats, whole: bool
) -> tuple[NDArray[np.intp], Floats]:
    """The rows that stand for the objects, best first, and their boxes after a weighted vote.

    With `whole`, nested boxes are one object too, however little they overlap.
    """
    kept = nms(boxes, scores, max_iou)
    votes = (iou(boxes[kept], boxes) > VOTE_IOU) * np.exp(log_says.astype(np.float64))
    totals = votes.sum(axis=1, keepdims=True)
    kept, voted = kept[totals[:, 0] > 0], (votes @ boxes / np.maximum(totals, 1e-300))
    voted = voted[totals[:, 0] > 0].astype(np.float32)
    if not whole:
        return kept, voted
    size = areas(voted)
    nested = intersections(voted, voted) > NESTED_SHARE * np.minimum(size[:, None], size)
    alike = (size[:, None] > PART_AREAS[0] * size) & (size[:, None] < PART_AREAS[1] * size)
    alone = ~np.tril(nested & alike, -1).any(axis=1)
    return kept[alone], voted[alone]
