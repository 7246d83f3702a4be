"""Cuts objects out of an anomaly map, as connected components at several levels.

No single level suits all: a low one joins the objects in a field of debris, and a high one breaks
a large animal into pieces. The fusion chooses among them.

The loops are compiled, since OpenCV's labels for every cell take longer than a GPU's whole frame.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ovood_ros.compiled import compiled
from ovood_ros.detections import Floats


def component_boxes(logits: Floats, level: float, limit: int) -> Floats:
    """(N, 4) in shares of the map: the `limit` components with the highest peaks over `level`."""
    logits, cut = np.ascontiguousarray(logits, np.float32), np.float32(level)
    cells, peaks = _components(logits, _runs(logits, cut))
    best = cells[(-peaks).argsort(kind="stable")[:limit]]
    return np.asarray(_edges(logits, cut, best) / (logits.shape[::-1] * 2), np.float32)


def _runs(logits: Floats, level: np.float32) -> NDArray[np.intp]:
    """(N, 4) the boxes of the unbroken stretches over `level` in each row, in reading order."""
    over = np.zeros((len(logits), logits.shape[1] + 2), bool)
    np.greater(logits, level, out=over[:, 1:-1])
    flat = over.ravel()
    y, x = np.divmod(np.flatnonzero(flat[1:] != flat[:-1]), over.shape[1])
    return np.stack([x[::2], y[::2], x[1::2], y[::2] + 1], axis=1)


@compiled
def _components(logits: Any, runs: Any) -> Any:
    """Joins runs that touch, also by a corner. Returns each component's box and highest logit."""
    boxes, peaks, parents = runs.copy(), np.empty(len(runs), np.float32), np.arange(len(runs))
    above = 0
    for own in range(len(runs)):
        left, y, right, _ = runs[own]
        peaks[own] = logits[y, left:right].max()
        while runs[above, 1] < y - 1 or (runs[above, 1] < y and runs[above, 2] < left):
            above += 1
        for other in range(above, own):
            if runs[other, 1] == y or runs[other, 0] > right:
                break
            root = other
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            parents[root], peaks[own] = own, max(peaks[own], peaks[root])
            for axis in range(2):
                boxes[own, axis] = min(boxes[own, axis], boxes[root, axis])
                boxes[own, axis + 2] = max(boxes[own, axis + 2], boxes[root, axis + 2])
    roots = parents == np.arange(len(runs))
    return boxes[roots], peaks[roots]


@compiled
def _reach(lines: Any, level: Any, inner: int, outer: int) -> float:
    if not 0 <= outer < len(lines):
        return 0
    high, low = float(lines[inner].max()), float(min(lines[outer].max(), level))
    return (high - float(level)) / (high - low) - 0.5


@compiled
def _edges(logits: Any, level: Any, cells: Any) -> Any:
    """Moves each edge to where the map crosses the level, between a cell and its neighbour."""
    boxes = np.empty(cells.shape)
    for row in range(len(cells)):
        x1, y1, x2, y2 = cells[row]
        columns, rows = logits[y1:y2].T, logits[:, x1:x2]
        boxes[row, 0] = x1 - _reach(columns, level, x1, x1 - 1)
        boxes[row, 1] = y1 - _reach(rows, level, y1, y1 - 1)
        boxes[row, 2] = x2 + _reach(columns, level, x2 - 1, x2)
        boxes[row, 3] = y2 + _reach(rows, level, y2 - 1, y2)
    return boxes
