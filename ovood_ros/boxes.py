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


def nms(boxes: Floats, scores: Floats, max_iou: float) -> NDArray[np.int64]:
    """Rows that survive non-maximum suppression, best first."""
    import torch  # Here, so that scoring can use the rest of this module without torch.
    import torchvision.ops

    tensors = (torch.from_numpy(np.array(array, np.float32)) for array in (boxes, scores))
    kept: NDArray[np.int64] = torchvision.ops.nms(*tensors, max_iou).numpy()
    return kept
