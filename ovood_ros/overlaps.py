"""Compiled loops over pairs of boxes: NumPy and torchvision take milliseconds for a frame's 900."""

from typing import Any

import numpy as np

from ovood_ros.runtime.compiled import compiled


@compiled
def area(a: Any, i: Any) -> Any:
    """Boxes are the columns of (4, N) float32 arrays."""
    return (a[2, i] - a[0, i]) * (a[3, i] - a[1, i])


@compiled
def shared(a: Any, i: Any, b: Any, j: Any) -> Any:
    width = max(min(a[2, i], b[2, j]) - max(a[0, i], b[0, j]), np.float32(0))
    height = max(min(a[3, i], b[3, j]) - max(a[1, i], b[1, j]), np.float32(0))
    return width * height


@compiled
def pair_iou(a: Any, i: Any, b: Any, j: Any) -> Any:
    both = shared(a, i, b, j)
    return both / max(area(a, i) + area(b, j) - both, np.float32(1e-9))


@compiled
def suppress(boxes: Any, max_iou: Any, rows: Any) -> int:
    """Moves the survivors to the front of `boxes`, and notes their rows until `rows` is full."""
    count = 0
    for row in range(boxes.shape[1]):
        if count == len(rows):
            break
        clashes = 0
        for kept in range(count):
            clashes += pair_iou(boxes, row, boxes, kept) > max_iou
        if not clashes:
            for corner in range(4):
                boxes[corner, count] = boxes[corner, row]
            rows[count] = row
            count += 1
    return count


@compiled
def match(a: Any, b: Any, rows: Any, best: Any) -> None:
    for j in range(b.shape[1]):
        for i in range(a.shape[1]):
            overlap = pair_iou(a, i, b, j)
            rows[i] = j if overlap > best[i] else rows[i]
            best[i] = max(best[i], overlap)
