"""Masks that span a frame, at any resolution."""

import cv2
import numpy as np

from ovood_ros.detections import Floats


def mean_inside(mask: Floats, boxes_xyxy: Floats, size_wh: tuple[int, int]) -> Floats:
    """The mask's mean over each box. A box covers every cell that it touches, and at least one."""
    cells = np.array(mask.shape[::-1])[:, None]
    corners = boxes_xyxy.T.reshape(2, 2, -1) * (cells / np.array(size_wh)[:, None])
    low = np.floor(corners[0]).clip(0, cells - 1)
    high = np.ceil(corners[1]).clip(low + 1, cells)
    (x1, y1), (x2, y2) = low.astype(int), high.astype(int)
    sums = cv2.integral(mask, sdepth=cv2.CV_64F)
    totals = sums[y2, x2] - sums[y1, x2] - sums[y2, x1] + sums[y1, x1]
    return np.asarray(totals / ((x2 - x1) * (y2 - y1)))


def resized_like(mask: Floats, other: Floats) -> Floats:
    return np.asarray(cv2.resize(mask, other.shape[::-1], interpolation=cv2.INTER_AREA))
