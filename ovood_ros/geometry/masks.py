"""Masks and maps that span a frame, at any resolution, and what they show inside boxes."""

from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.compiled import compiled
from ovood_ros.detections import Floats

Cells = NDArray[np.intp]
"""(N, 4) boxes in whole cells of a map. Each holds at least one."""


def _cells(mask: Floats, low: Floats, high: Floats) -> Cells:
    """The compiled loops check no index, so even a corner that is NaN must end up inside."""
    size = np.array(mask.shape[::-1])
    low = np.fmin(np.fmax(low, 0), size - 1)
    high = np.fmin(np.fmax(high, low + 1), size)
    # numba would compile the loops again for an array in Fortran order.
    return np.hstack([low, high]).astype(np.intp, order="C")


def _nearest_cells(mask: Floats, unit_xyxy: Floats) -> Cells:
    corners = np.rint(unit_xyxy * (mask.shape[::-1] * 2))
    return _cells(mask, corners[:, :2], corners[:, 2:])


def mean_inside(mask: Floats, boxes_xyxy: Floats, size_wh: tuple[int, int]) -> Floats:
    """The mask's mean over each box. A box covers every cell that it touches, and at least one."""
    corners = boxes_xyxy * np.divide(mask.shape[::-1] * 2, size_wh * 2)
    cells = _cells(mask, np.floor(corners[:, :2]), np.ceil(corners[:, 2:]))
    return np.asarray(_means(np.ascontiguousarray(mask, np.float32), cells))


def peak_inside(values: Floats, unit_xyxy: Floats) -> Floats:
    """The map's highest value in each box, which is in shares of the map."""
    cells = _nearest_cells(values, unit_xyxy)
    return np.asarray(_peaks(np.ascontiguousarray(values, np.float32), cells))


def masks_inside(values: Floats, unit_xyxy: Floats, level: float) -> NDArray[np.object_]:
    """For each box, which of its cells are over `level`; or None if there is no such cell."""
    masks, cells = np.full(len(unit_xyxy), None), _nearest_cells(values, unit_xyxy).tolist()
    for row in np.flatnonzero(peak_inside(values, unit_xyxy) > level):
        left, top, right, bottom = cells[row]
        masks[row] = values[top:bottom, left:right] > level
    return masks


def resized_like(mask: Floats, other: Floats) -> Floats:
    return np.asarray(cv2.resize(mask, other.shape[::-1], interpolation=cv2.INTER_AREA))


@partial(compiled, fastmath={"reassoc"})
def _means(mask: Any, cells: Any) -> Any:
    """One pass sums each column from the top. A box takes the difference at its two edges."""
    sums, means = np.zeros(mask.shape[1]), np.zeros(len(cells))
    edges, y = np.concatenate((cells[:, 1], cells[:, 3])), 0
    for edge in edges.argsort(kind="mergesort"):
        while y < edges[edge]:
            line = mask[y]
            for x in range(len(sums)):
                sums[x] += line[x]
            y += 1
        row = edge % len(cells)
        left, top, right, bottom = cells[row]
        part, total = sums[left:right], 0.0
        for x in range(len(part)):
            total += part[x]
        means[row] += (total if y == bottom else -total) / ((right - left) * (bottom - top))
    return means


@compiled
def _peaks(values: Any, cells: Any) -> Any:
    peaks = np.empty(len(cells), np.float32)
    for row in range(len(cells)):
        left, top, right, bottom = cells[row]
        highest = values[top, left:right].copy()
        for y in range(top + 1, bottom):
            line = values[y, left:right]
            for x in range(len(line)):
                highest[x] = max(highest[x], line[x])
        peaks[row] = highest.max()
    return peaks
