"""How far the distant scenery has moved between two frames, which is how far the camera turned.

It is measured by phase correlation in a strip on the horizon, where driving moves the picture
least. The strip's halves are measured apart, so that one moving object is not taken for a turn.
"""

from dataclasses import dataclass
from statistics import fmean, median

import cv2
import numpy as np

from ovood_ros.detections import Floats, Pixels
from ovood_ros.stored import StoredArray

HALF_PX = 64
"""Each half is resized to a square of this side."""
STRIP_SHARE = 0.4
"""The strip's width, as a share of the frame's."""
ABOVE_HORIZON = 0.6
"""The share of its height above the horizon. With this one, the flows above and below cancel."""
MIN_RESPONSE = 0.3
"""Under this height of the correlation's peak, two halves do not show the same scenery."""
MAX_HORIZON_MOVE = 0.02
_WINDOW = cv2.createHanningWindow((HALF_PX, HALF_PX), cv2.CV_32F)


@dataclass
class PictureShift:
    patch: StoredArray | None = None
    """The last frame's strip."""
    horizon_y: float = 0.5
    """Where it was cut, as a share of the frame's height."""

    def __post_init__(self) -> None:
        if self.patch is not None and self.patch.shape != (HALF_PX, 2 * HALF_PX):
            raise ValueError("the stored patch is damaged")

    def measure(self, rgb: Pixels, horizon_y: float) -> tuple[float, float] | None:
        """The shift since the last frame, to the right and down, in widths of the frame."""
        before, now = self.patch, _cut(rgb, self.horizon_y)
        self.patch = now
        if abs(horizon_y - self.horizon_y) > MAX_HORIZON_MOVE:
            self.patch, self.horizon_y = _cut(rgb, horizon_y), horizon_y
        if before is None:
            return None
        pairs = zip(_halves(before), _halves(now), strict=True)
        shifts, responses = zip(
            *(cv2.phaseCorrelate(*pair, _WINDOW) for pair in pairs), strict=True
        )
        if not min(responses) > MIN_RESPONSE:
            return None
        rights, downs = zip(*shifts, strict=True)
        scale = _width_px(rgb) / rgb.shape[1] / (2 * HALF_PX)
        # Driving moves the halves apart, which their mean cancels. In height, the calmer counts.
        return fmean(rights) * scale, median([*downs, 0]) * scale


def _width_px(rgb: Pixels) -> int:
    return int(min(STRIP_SHARE * rgb.shape[1], 2 * rgb.shape[0]))


def _cut(rgb: Pixels, horizon_y: float) -> Pixels:
    width = _width_px(rgb)
    height, left = width // 2, (rgb.shape[1] - width) // 2
    top = min(max(round(horizon_y * rgb.shape[0] - ABOVE_HORIZON * height), 0), len(rgb) - height)
    strip = cv2.resize(rgb[top : top + height, left : left + width], (2 * HALF_PX, HALF_PX))
    return np.asarray(cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY))


def _halves(strip: Pixels) -> list[Floats]:
    """Without their means, with which mere noise would match any other noise by the window."""
    halves = strip[:, :HALF_PX], strip[:, HALF_PX:]
    return [np.subtract(half, cv2.mean(half)[0], dtype=np.float32) for half in halves]
