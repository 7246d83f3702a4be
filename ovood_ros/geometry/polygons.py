"""Polygons as ROS parameters allow them: `x,y x,y x,y`, in shares of the frame's size."""

import re
from collections.abc import Sequence

import numpy as np

from ovood_ros.detections import Floats

MAX_CORNERS = 1000


def parse_polygon(text: str) -> Floats:
    """(corners, 2) in 0..1."""
    try:
        numbers = np.array([float(word) for word in re.split(r"[\s,;()\[\]]+", text) if word])
    except ValueError:
        raise ValueError("a polygon is written 'x,y x,y x,y', with numbers from 0 to 1") from None
    if len(numbers) % 2 or not 3 <= len(numbers) // 2 <= MAX_CORNERS:
        raise ValueError(f"a polygon needs 3 to {MAX_CORNERS} corners, written 'x,y x,y x,y'")
    if not ((numbers >= 0) & (numbers <= 1)).all():
        raise ValueError("a polygon's corners are shares of the frame from 0 to 1, not pixels")
    corners = numbers.reshape(-1, 2)
    if np.linalg.matrix_rank(corners - corners[0]) < 2:
        raise ValueError("a polygon's corners must not lie on one line")
    return corners


def fill_polygons(polygons: Sequence[Floats], size_wh: tuple[int, int]) -> Floats:
    """(height, width): 1 inside any of the polygons, else 0."""
    import cv2  # Here, since every command reads a config but few need OpenCV.

    mask = np.zeros(size_wh[::-1], np.float32)
    for corners in polygons:
        cv2.fillPoly(mask, [np.round(corners * size_wh - 0.5).astype(np.int32)], (1.0,))
    return mask
