"""The few rows and columns of a frame that the health checks read.

Reading every pixel would take longer than a GPU needs for the whole detector.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Pixels

ROWS, COLUMNS = 32, 16
SAMPLES = 480
"""The samples along the frame's long side. Blur is thus judged at the scale that a detector
sees."""
NEIGHBOUR_PX = 4
"""The distance at which the noise of a compressed or demosaiced picture is independent."""
CELLS = 60
"""The cells along a row. A cell's mean averages the sensor's noise away."""


@dataclass(frozen=True)
class Lines:
    colours: Pixels
    """(rows, samples, 3), from the top of the frame to its bottom."""
    rows: Pixels
    """(rows, samples) of the green channel."""
    neighbours: Pixels
    """The same, from `NEIGHBOUR_PX` further along each row, or one sample if that is less."""
    columns: Pixels
    """(columns, samples) of the green channel."""
    ignored: NDArray[np.bool_]
    """(rows,) the row lies mostly in an ignore polygon, such as a masked bonnet."""

    @property
    def below_sky(self) -> slice:
        """The rows of the frame's lower two thirds."""
        return slice(len(self.rows) // 3, None)

    @classmethod
    def of(cls, rgb: Pixels, ignored_rows: NDArray[np.bool_] | None = None) -> Lines:
        """`ignored_rows` spans the frame's height, at any resolution."""
        height, width = rgb.shape[:2]
        step = max(1, round(max(height, width) / SAMPLES))
        whole, apart = rgb[_spread(height, ROWS)], min(step, NEIGHBOUR_PX)
        colours, neighbours = whole[:, :-apart:step], whole[:, apart::step, 1]
        columns = rgb[::step, _spread(width, COLUMNS), 1].T
        ignored = np.zeros(len(whole), bool)
        if ignored_rows is not None:
            ignored = ignored_rows[_spread(len(ignored_rows), len(whole))]
        rows = colours[..., 1].copy()
        return cls(colours, rows, neighbours, np.ascontiguousarray(columns), ignored)


def cell_means(rows: NDArray[Any]) -> NDArray[Any]:
    """(rows, CELLS)"""
    return np.asarray(cv2.resize(rows, (CELLS, len(rows)), interpolation=cv2.INTER_AREA))


def _spread(length: int, count: int) -> list[int]:
    count = min(count, length)
    return [(2 * line + 1) * length // (2 * count) for line in range(count)]
