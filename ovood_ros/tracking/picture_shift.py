"""How far the distant scenery has moved between two frames, which is how far the camera turned."""

from dataclasses import dataclass

import cv2
import numpy as np

from ovood_ros.detections import Pixels
from ovood_ros.stored import StoredArray

PATCH_WH = (128, 64)
PATCH_SHARE = 0.4
"""The patch's width, as a share of the frame's. It lies on the horizon, where driving moves the
picture least."""
MIN_RESPONSE = 0.3
"""Under this height of the correlation's peak, the two patches do not show the same scenery."""
_WINDOW = cv2.createHanningWindow(PATCH_WH, cv2.CV_32F)


@dataclass
class PictureShift:
    patch: StoredArray | None = None
    """Of the last frame."""
    centre_y: float = 0.5
    """Of that patch, as a share of the frame's height."""

    def __post_init__(self) -> None:
        if self.patch is not None and self.patch.shape != _WINDOW.shape:
            raise ValueError("the stored patch is damaged")

    def measure(self, rgb: Pixels, horizon_y: float) -> tuple[float, float] | None:
        """The shift since the last frame, to the right and down, in widths of the frame."""
        before, self.patch, shift = self.patch, _cut(rgb, self.centre_y), None
        if before is not None:
            patches = before.astype(np.float32), self.patch.astype(np.float32)
            (right, down), response = cv2.phaseCorrelate(*patches, _WINDOW)
            scale = _side_px(rgb) / rgb.shape[1] / PATCH_WH[0]
            shift = (right * scale, down * scale) if response > MIN_RESPONSE else None
        if abs(horizon_y - self.centre_y) > 0.02:
            self.patch, self.centre_y = _cut(rgb, horizon_y), horizon_y
        return shift


def _side_px(rgb: Pixels) -> int:
    return int(min(PATCH_SHARE * rgb.shape[1], 2 * rgb.shape[0]))


def _cut(rgb: Pixels, centre_y: float) -> Pixels:
    width = _side_px(rgb)
    height, left = width // 2, (rgb.shape[1] - width) // 2
    top = min(max(round(centre_y * rgb.shape[0] - height / 2), 0), rgb.shape[0] - height)
    patch = cv2.resize(rgb[top : top + height, left : left + width], PATCH_WH)
    return np.asarray(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY))
