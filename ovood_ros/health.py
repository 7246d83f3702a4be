"""Whether a camera's picture can show that the road is clear.

A few rows and columns of the green channel are enough, and reading more costs more than a GPU
takes for the whole detector.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.frames import Fault

LINES = 16
SAMPLES = 480
"""Along the frame's long side, so that blur is judged at the scale that a detector sees."""
BLACK_LEVEL = 24
"""Above the 16 of video black, and of 12 bits taken for 16."""
MIN_CONTRAST = 12
MIN_SHARPNESS = 0.2
"""Of an edge over one sample against four. A step has 1, real frames from 0.35, blur towards 0."""
MAX_NOISE = 25
"""Fine detail beyond this is texture, not the sensor's noise."""


class Health:
    """Watches the frames of one camera."""

    def __init__(self, config: HealthConfig) -> None:
        self._frozen_after_s = config.frozen_after_s
        self._last = b""
        self._repeats = 0
        self._repeating_s = 0.0

    def check(self, rgb: Pixels, elapsed_s: float | None) -> tuple[Fault, ...]:
        """`elapsed_s` since the last frame is None where the stamps do not tell."""
        height, width = rgb.shape[:2]
        step = max(1, round(max(height, width) / SAMPLES))
        rows = rgb[_spread(height), ::step, 1].astype(np.int16)
        columns = rgb[::step, _spread(width), 1].astype(np.int16).T
        frozen = self._is_frozen(rows.tobytes() + columns.tobytes(), elapsed_s)
        # Means over cells leave out noise, and the extreme cells a hot pixel or a printed clock.
        cells = np.sort(cv2.resize(rows, (60, LINES), interpolation=cv2.INTER_AREA), axis=None)
        dark, bright = cells[len(cells) // 100], cells[-len(cells) // 100]
        if bright < BLACK_LEVEL:
            return (Fault.BLACK,)
        if bright - dark < MIN_CONTRAST:
            return (Fault.BLANK,)
        smeared = _is_soft(rows) or _is_soft(columns)
        return (Fault.FROZEN,) * frozen + (Fault.SMEARED,) * smeared

    def _is_frozen(self, samples: bytes, elapsed_s: float | None) -> bool:
        """One repeat is usual where a frame rate was converted."""
        same, self._last = samples == self._last, samples
        self._repeats = self._repeats + 1 if same else 0
        self._repeating_s = self._repeating_s + (elapsed_s or np.inf) if same else 0.0
        return self._repeats >= 2 and 0 < self._frozen_after_s <= self._repeating_s + 1e-6


def featureless(rgb: Pixels, boxes_xyxy: Floats) -> NDArray[np.bool_]:
    """Which boxes hold nothing that differs from the rest of them, or from what is around them."""
    margins = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]) / 4 + 1
    around = np.hstack([boxes_xyxy[:, :2] - margins, boxes_xyxy[:, 2:] + margins])
    contrasts = []
    for x1, y1, x2, y2 in np.clip(around, 0, np.subtract(rgb.shape[1::-1] * 2, 1)).astype(int):
        crop = rgb[y1 : y2 + 1 : (y2 - y1) // 32 + 1, x1 : x2 + 1 : (x2 - x1) // 32 + 1]
        cells = cv2.resize(crop, (4, 4), interpolation=cv2.INTER_AREA)
        contrasts.append(np.ptp(cells, axis=(0, 1)).max())
    return np.array(contrasts) < MIN_CONTRAST


def _spread(length: int) -> slice:
    step = length // LINES
    first = (length - step * (LINES - 1)) // 2
    return slice(first, first + step * LINES, step)


def _is_soft(lines: NDArray[np.int16]) -> bool:
    """Whether the sharpest edge of the usual line is spread over several samples."""
    if lines.shape[1] <= 8:
        return False
    lines = np.ascontiguousarray(lines)
    twice = lines + lines
    fine, coarse = (np.abs(lines[:, 2 * d :] + lines[:, : -2 * d] - twice[:, d:-d]) for d in (1, 4))
    noise = min(3 * fine.sum(axis=1, dtype=np.int32).min() / fine.shape[1], MAX_NOISE)
    return bool(fine.max(axis=1).sum() - noise * LINES < MIN_SHARPNESS * coarse.max(axis=1).sum())
