"""Box overlap, for NumPy arrays, torch tensors and compiled loops alike.

A box is x1, y1, x2, y2. The three functions at the top are the only definition of overlap. They
take each box as its four coordinates, which may be numbers or arrays that broadcast, and `xp` is
the module that has `minimum` and `maximum` for them. The others take (N, 4) arrays.
"""

from typing import Any

import numpy as np

from ovood_ros.detections import Floats

EPSILON = np.float32(1e-9)


def area(box: Any) -> Any:
    return (box[2] - box[0]) * (box[3] - box[1])


def intersection(a: Any, b: Any, xp: Any) -> Any:
    """The area that two boxes share."""
    right, bottom = xp.minimum(a[2], b[2]), xp.minimum(a[3], b[3])
    left = xp.minimum(xp.maximum(a[0], b[0]), right)
    top = xp.minimum(xp.maximum(a[1], b[1]), bottom)
    return (right - left) * (bottom - top)


def intersection_and_union(a: Any, b: Any, xp: Any) -> tuple[Any, Any]:
    shared = intersection(a, b, xp)
    return shared, area(a) + area(b) - shared


def _pairs(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Coordinates first, shaped so that they broadcast to (len(a), len(b))."""
    return a.T[:, :, None], np.ascontiguousarray(b.T)


def areas(boxes: Floats) -> Floats:
    return np.asarray(area(boxes.T))


def intersections(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)) shared areas."""
    return np.asarray(intersection(*_pairs(a, b), np))


def iou(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)) intersection over union."""
    shared, union = intersection_and_union(*_pairs(a, b), np)
    return np.asarray(shared / np.maximum(union, EPSILON))


def inside(a: Floats, b: Floats) -> Floats:
    """(len(a), len(b)) the share of each box of `a` that lies in each of `b`."""
    return intersections(a, b) / np.maximum(areas(a), EPSILON)[:, None]
