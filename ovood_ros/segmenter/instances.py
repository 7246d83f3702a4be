"""Cuts objects out of an anomaly map, as connected components at several levels.

No single level suits all: a low one joins the objects in a field of debris, and a high one breaks
a large animal into pieces. The fusion chooses among them.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats


def component_boxes(logits: Floats, level: float, limit: int) -> Floats:
    """(N, 4) in shares of the map: the `limit` components with the highest peaks over `level`."""
    over = (logits > level).view(np.uint8)
    left, top, width, height = cv2.boundingRect(over)
    if not width:
        return np.zeros((0, 4), np.float32)
    area = np.s_[top : top + height, left : left + width]
    count, labels, stats, _ = cv2.connectedComponentsWithStats(over[area])
    peaks, within = np.full(count, -np.inf, np.float32), labels > 0
    np.maximum.at(peaks, labels[within].astype(np.intp), logits[area][within])
    stats = stats[np.argsort(-peaks, kind="stable")[: min(limit, count - 1)]]
    best = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) + np.tile([left, top], 2)
    boxes = [_edges(logits, level, *box) for box in best.tolist()]
    return np.asarray(np.divide(boxes, logits.shape[::-1] * 2), np.float32)


def _edges(logits: Floats, level: float, x1: int, y1: int, x2: int, y2: int) -> list[float]:
    """Moves each edge to where the map crosses the level, between a cell and its neighbour."""

    def reach(lines: Floats, inner: int, outer: int) -> float:
        if not 0 <= outer < len(lines):
            return 0
        high, low = float(lines[inner].max()), min(float(lines[outer].max()), level)
        return (high - level) / (high - low) - 0.5

    columns, rows = logits[y1:y2].T, logits[:, x1:x2]
    return [
        x1 - reach(columns, x1, x1 - 1),
        y1 - reach(rows, y1, y1 - 1),
        x2 + reach(columns, x2 - 1, x2),
        y2 + reach(rows, y2 - 1, y2),
    ]


def window(values: Floats, unit_box: Floats) -> Floats:
    """The cells of a map that a box, in shares of it, covers. There is at least one."""
    rows, columns = values.shape
    x1, y1, x2, y2 = unit_box.tolist()
    left, top = min(round(x1 * columns), columns - 1), min(round(y1 * rows), rows - 1)
    return values[top : max(round(y2 * rows), top + 1), left : max(round(x2 * columns), left + 1)]


def mask_in(logits: Floats, unit_box: Floats, level: float) -> NDArray[np.bool_] | None:
    """The object's pixels in its box, or None if the map shows nothing there."""
    mask = window(logits, unit_box) > level
    return mask if mask.any() else None
