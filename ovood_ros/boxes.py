"""Arithmetic on (N, 4) arrays of x1, y1, x2, y2."""

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)) shared areas."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)) intersection over union."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9)


def inside(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)) the share of each box of `a` that lies in each of `b`."""
    return intersections(a, b) / np.maximum(areas(a), 1e-9)[:, None]


def columns(boxes: Floats) -> Floats:
    """(4, N), as the compiled loops take boxes."""
    return np.array(boxes.T, np.float32, order="C")


def nms(
    boxes: Floats, scores: Floats, max_iou: float, limit: int | None = None
) -> NDArray[np.intp]:
    """Rows that survive non-maximum suppression, best first; of equal ones, the earlier."""
    from ovood_ros.overlaps import suppress  # Here, since numba is slow to import.

    order = (-scores).argsort(kind="stable")
    rows = np.empty_like(order[:limit])
    count: int = suppress(columns(boxes.take(order, axis=0)), np.float32(max_iou), rows)
    return order[rows[:count]]


def best_overlaps(a: Floats, b: Floats) -> tuple[NDArray[np.int32], Floats]:
    """For each box of `a`, the row of `b` that overlaps it most, and their IoU."""
    from ovood_ros.overlaps import match

    rows, best = np.zeros(len(a), np.int32), np.zeros(len(a), np.float32)
    match(columns(a), columns(b), rows, best)
    return rows, best
