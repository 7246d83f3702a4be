"""What a drive takes from a photograph of a street, or from a rendered landscape in its place."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bag_tools.synthetic.textures import mixed, noise
from ovood_ros.detections import Floats, Pixels
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.wire.images import read_image

FOCAL_WIDTHS = 0.88
"""A photograph's camera is unknown. It is taken to have this focal length, in picture widths."""
HORIZON_RANGE = (0.4, 0.75)
MARGIN = np.s_[8:-8]
"""Some cameras leave a bright line along the edge."""
HAZE = (189, 204, 219)


@dataclass(frozen=True)
class Scenery:
    rgb: Pixels
    vanishing_xy: tuple[float, float]
    asphalt: Floats
    """The road's colour."""
    grain: Floats
    """A patch of the road's fine texture, as a factor around 1."""

    @property
    def focal_px(self) -> float:
        return float(FOCAL_WIDTHS * self.rgb.shape[1])

    @property
    def light(self) -> float:
        """A factor for the colours of what is added."""
        return float(np.clip(self.asphalt.mean() / 100, 0.5, 1))

    def camera(self, at: Mount) -> tuple[Calibration, Mount]:
        """A level camera at that place, for which the road runs straight ahead in this picture."""
        height, width = self.rgb.shape[:2]
        calibration = Calibration((width, height), (self.focal_px,) * 2, self.vanishing_xy)
        return calibration, Mount(at.height_m, x_m=at.x_m, y_m=at.y_m)


def scenery(street: Path | None) -> Scenery:
    return _photographed(read_image(street)[MARGIN, MARGIN].copy()) if street else _landscape()


def _photographed(rgb: Pixels) -> Scenery:
    height, width = rgb.shape[:2]
    patch = rgb[int(0.84 * height) :, int(0.35 * width) : int(0.65 * width)].astype(np.float32)
    asphalt = np.median(patch, axis=(0, 1))
    grey = patch.mean(axis=2) + 8
    grey /= grey.mean(axis=1, keepdims=True)  # The sensor's stripes are not on the road.
    # The limits keep paint and the edges of shadows from being repeated along the road.
    grain = (grey / cv2.GaussianBlur(grey, (0, 0), 3)).clip(0.93, 1.07)
    level = np.clip(asphalt.mean(), 45, 150)
    tint = ((asphalt + 8) / (asphalt.mean() + 8)).clip(0.88, 1.12)
    return Scenery(rgb, _vanishing_point(rgb), level * tint, grain)


def _vanishing_point(rgb: Pixels) -> tuple[float, float]:
    """Where most of the slanted edges in the lower half lead."""
    height, width = rgb.shape[:2]
    scale = width / 480
    size_wh = 480, round(height / scale)
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size_wh, interpolation=cv2.INTER_AREA)
    found: Any = cv2.createLineSegmentDetector().detect(cv2.equalizeHist(grey))[0]
    lines = np.zeros((0, 4)) if found is None else scale * found.reshape(-1, 4)
    middles, spans = (lines[:, :2] + lines[:, 2:]) / 2, lines[:, 2:] - lines[:, :2]
    lengths = np.hypot(*spans.T)
    slants = abs(spans[:, 1]) / lengths
    kept = (slants > 0.12) & (slants < 0.95) & (middles[:, 1] > height / 2) & (lengths > 10 * scale)
    columns, rows = np.linspace(0.3, 0.7, 65) * width, np.linspace(*HORIZON_RANGE, 71) * height
    points = np.dstack(np.meshgrid(columns, rows)).reshape(-1, 2)
    (dx, dy), (sx, sy) = (middles[kept] - points[:, None]).transpose(2, 0, 1), spans[kept].T
    sines = (dx * sy - dy * sx) / (np.hypot(dx, dy) * lengths[kept] + 1e-9)
    votes = (np.exp(-((sines / 0.03) ** 2)) * (dy > 0)) @ lengths[kept]
    usual = np.exp(-(((points / (width, height) - (0.5, 0.61)) / (0.2, 0.1)) ** 2).sum(axis=1))
    x, y = points[((votes + 0.05 * width) * usual).argmax()].tolist()
    return x, y


def _landscape() -> Scenery:
    """Sky, hills and woods."""
    width, height, horizon = 1360, 520, 500
    up, x = horizon - np.arange(height)[:, None], np.arange(width)
    sky = mixed(HAZE, (84, 135, 214), up / 260 + 0 * x)
    sky = mixed(sky, (245, 245, 247), noise(x / 260, up / 55, 5) / 2 - 0.15)
    sky = mixed(sky, (122, 148, 168), 48 + 9 * noise(x / 230, [[7]], 4) - up)
    tops = 14 + abs(x - width / 2) / 6 + 7 * noise(x / 45, up / 45, 5)
    leaves = (1 + 0.22 * noise(x / 14, up / 11, 4)) * (0.6 + 0.5 * up.clip(0) / tops.clip(10))
    rgb = mixed(sky, leaves[..., None] * (43, 66, 33), tops - up).clip(0, 255).astype(np.uint8)
    grain = 1 + 0.05 * noise(np.arange(256) / 1.5, np.arange(256)[:, None] / 1.5)
    return Scenery(rgb, (width / 2, horizon), np.array([102, 102, 105], np.float32), grain)
