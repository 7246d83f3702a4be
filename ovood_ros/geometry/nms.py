"""Non-maximum suppression and nearest boxes, compiled.

For the 900 boxes of a DETR-like model, torchvision and NumPy take milliseconds, which is a large
part of a frame on a GPU.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ovood_ros.compiled import compiled
from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import EPSILON, area, intersection, intersection_and_union

__all__ = ["area", "best_overlaps", "intersection", "nms"]

# Registers them with numba. Other compiled loops therefore import them from this module.
for _function in (area, intersection, intersection_and_union):
    register_jitable(_function)


def nms(
    boxes: Floats, scores: Floats, max_iou: float, limit: int | None = None
) -> NDArray[np.intp]:
    """Rows that survive non-maximum suppression, best first; of equal ones, the earlier."""
    order = (-scores).argsort(kind="stable")
    rows = np.empty_like(order[:limit])
    count: int = _suppress(_columns(boxes.take(order, axis=0)), np.float32(max_iou), rows)
    return order[rows[:count]]


def best_overlaps(a: Floats, b: Floats) -> tuple[NDArray[np.int32], Floats]:
    """For each box of `a`, the row of `b` that overlaps it most, and their IoU."""
    rows, best = np.zeros(len(a), np.int32), np.zeros(len(a), np.float32)
    _match(_columns(a), _columns(b), rows, best)
    return rows, best


def _columns(boxes: Floats) -> Floats:
    """(4, N), a layout in which the loops use vector instructions."""
    return np.array(boxes.T, np.float32, order="C")


@compiled
def _iou(a: Any, i: int, b: Any, j: int) -> Any:
    first, second = (a[0, i], a[1, i], a[2, i], a[3, i]), (b[0, j], b[1, j], b[2, j], b[3, j])
    shared, union = intersection_and_union(first, second, np)
    return shared / max(union, EPSILON)


@compiled
def _suppress(boxes: Any, max_iou: Any, rows: Any) -> int:
    """Moves the survivors to the front of `boxes`, and notes their rows until `rows` is full."""
    count = 0
    for row in range(boxes.shape[1]):
        if count == len(rows):
            break
        clashes = 0
        for kept in range(count):
            clashes += _iou(boxes, row, boxes, kept) > max_iou
        if not clashes:
            for corner in range(4):
                boxes[corner, count] = boxes[corner, row]
            rows[count] = row
            count += 1
    return count


@compiled
def _match(a: Any, b: Any, rows: Any, best: Any) -> None:
    for j in range(b.shape[1]):
        for i in range(a.shape[1]):
            overlap = _iou(a, i, b, j)
            rows[i] = j if overlap > best[i] else rows[i]
            best[i] = max(best[i], overlap)
