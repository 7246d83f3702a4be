"""The pictures of a drive."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from bag_tools.synthetic.drive import Drive
from bag_tools.synthetic.scenery import scenery
from bag_tools.synthetic.sprites import sprite
from bag_tools.synthetic.truth import UNIT_CORNERS, Moment, Placed, in_view, moments
from bag_tools.synthetic.worlds import OpenRoad, WholeStreet
from ovood_ros.detections import Floats, Pixels

LENS_BLUR_PX = 0.55
NOISE_LEVELS = 1.6
NOISE_MARGIN_PX = 128
"""Each frame's noise is another window of one field, which is so much larger than the frame."""
SHADOW_OPACITY = 0.45


def frames(drive: Drive) -> Iterator[tuple[Pixels, Moment]]:
    renderer = Renderer(drive)
    return ((renderer.picture(moment.time_s), moment) for moment in moments(drive))


class Renderer:
    """Draws any time of a drive, in any order."""

    def __init__(self, drive: Drive) -> None:
        self._drive, self._scenery = drive, scenery(drive.street)
        self._world = (WholeStreet if drive.whole_street else OpenRoad)(drive, self._scenery)
        width, height = np.add(drive.calibration.size_wh, NOISE_MARGIN_PX)
        field = np.random.default_rng(drive.seed).standard_normal((height, width), np.float32)
        self._noise = np.dstack([np.rint(NOISE_LEVELS * field).astype(np.int8)] * 3)

    def picture(self, time_s: float) -> Pixels:
        rgb = self._world.draw(time_s)
        for placed in in_view(self._drive, time_s):
            if not placed.obstacle.painted:
                _paste(rgb, _shadow(), self._shadow_corners(placed))
            rgba = sprite(placed.obstacle.picture).astype(np.float32)
            rgba[..., 3] /= 255
            rgba[..., :3] *= rgba[..., 3:] * self._scenery.light
            _paste(rgb, rgba, placed.corners_px)
        random = np.random.default_rng([self._drive.seed, round(time_s * 1e6)])
        top, left = random.integers(NOISE_MARGIN_PX, size=2)
        noise = self._noise[top : top + rgb.shape[0], left : left + rgb.shape[1]]
        blurred = cv2.GaussianBlur(rgb, (3, 3), LENS_BLUR_PX)
        return np.asarray(cv2.add(blurred, noise, dtype=cv2.CV_8U), np.uint8)

    def _shadow_corners(self, placed: Placed) -> Floats:
        """A round patch of road around the obstacle's foot, most of it behind."""
        right, left = placed.corners_px[2:]
        width_px = float(np.linalg.norm(right - left))
        depth_px = width_px**2 / placed.obstacle.width_m / self._drive.calibration.focal_xy[0]
        size = 1.3 * width_px, depth_px * self._drive.mount.height_m
        return np.asarray((left + right) / 2 + (UNIT_CORNERS - (0.5, 0.75)) * size)


def _shadow() -> Floats:
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 32)] * 2))
    rgba = np.zeros((32, 32, 4), np.float32)
    rgba[..., 3] = SHADOW_OPACITY * (2.5 * (1 - radius)).clip(0, 1)
    return rgba


def _paste(rgb: Pixels, premultiplied: Floats, corners_px: Floats) -> None:
    """Draws between the corners, to a fraction of a pixel."""
    start = np.floor(corners_px.min(axis=0) - 1).clip(0, rgb.shape[1::-1]).astype(int)
    stop = np.ceil(corners_px.max(axis=0) + 1).clip(0, rgb.shape[1::-1]).astype(int)
    if (stop <= start).any():
        return
    fine = int(np.clip(200 // (stop - start).max(), 1, 6))
    corners = ((corners_px - start) * fine - 0.5).astype(np.float32)
    size_wh = np.minimum(np.ceil(np.ptp(corners, axis=0)), premultiplied.shape[1::-1]).astype(int)
    shrunk = cv2.resize(premultiplied, size_wh.clip(1), interpolation=cv2.INTER_AREA)
    own_corners = (UNIT_CORNERS * shrunk.shape[1::-1] - 0.5).astype(np.float32)
    homography = cv2.getPerspectiveTransform(own_corners, corners)
    large = cv2.warpPerspective(shrunk, homography, (stop - start) * fine)
    layer: Any = cv2.resize(large, stop - start, interpolation=cv2.INTER_AREA)
    area = rgb[start[1] : stop[1], start[0] : stop[0]]
    area[:] = np.rint(area * (1 - layer[..., 3:]) + layer[..., :3]).clip(0, 255)
