"""One object, one box: the patches and views that saw it agree on its edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovood_ros.boxes import columns, nms
from ovood_ros.detections import Floats
from ovood_ros.overlaps import area, pair_iou, shared
from ovood_ros.runtime.compiled import compiled

VOTE_IOU = 0.5
NESTED_SHARE = 0.75
PART_AREAS = (1 / 25, 1.5)
"""Between these ratios of area, the worse of two nested boxes shows the same object."""


@compiled
def _vote(
    boxes: Any, says: Any, clarity: Any, kept: Any, whole: bool, voted: Any, stands: Any, best: Any
) -> None:
    """Fills in each kept box's edges, its clearest voter, and whether it stands for an object."""
    for k in range(len(kept)):
        x1 = y1 = x2 = y2 = total = 0.0
        for j in range(len(says)):
            if pair_iou(boxes, kept[k], boxes, j) > VOTE_IOU:
                x1, y1 = x1 + says[j] * boxes[0, j], y1 + says[j] * boxes[1, j]
                x2, y2 = x2 + says[j] * boxes[2, j], y2 + says[j] * boxes[3, j]
                total += says[j]
                if clarity[j] > clarity[best[k]]:
                    best[k] = j
        stands[k] = total > 0
        total = max(total, 1e-300)
        voted[0, k], voted[1, k] = x1 / total, y1 / total
        voted[2, k], voted[3, k] = x2 / total, y2 / total
        own = area(voted, k)
        for better in range(k if whole else 0):
            other = area(voted, better)
            nested = shared(voted, k, voted, better) > NESTED_SHARE * min(own, other)
            if nested and PART_AREAS[0] * other < own < PART_AREAS[1] * other:
                stands[k] = False


def merge(
    boxes: Floats, scores: Floats, max_iou: float, log_says: Floats, clarity: Floats, whole: bool
) -> tuple[NDArray[np.intp], Floats, NDArray[np.intp]]:
    """For each object, best first: its row, its box after a weighted vote, its clearest voter.

    With `whole`, nested boxes are one object too, however little they overlap.
    """
    kept = nms(boxes, scores, max_iou)
    voted, stands = np.empty((4, len(kept)), np.float32), np.empty(len(kept), bool)
    says, clearest = np.exp(log_says, dtype=np.float64), kept.copy()
    _vote(columns(boxes), says, clarity.copy(), kept, whole, voted, stands, clearest)
    return kept[stands], voted.compress(stands, axis=1).T, clearest[stands]
