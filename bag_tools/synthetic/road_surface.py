"""A two-lane road and its verges, seen from above, as a texture that repeats along the road."""

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.synthetic.scenery import Scenery
from bag_tools.synthetic.textures import mixed
from ovood_ros.detections import Floats, Pixels

LENGTH_M, WIDTH_M = 51.2, 24.0
ROWS, COLUMNS = 2048, 1536
LEVELS = 10
VERGE_M = 8.0
"""From here to the texture's side there is only grass, which is mirrored outwards."""
LANE_M = 3.5
DASH_PERIOD_M = LENGTH_M / 4
GRASS, PAINT = (78, 98, 50), (219, 219, 209)


class RoadSurface:
    """The vehicle drives in the middle of the right lane."""

    def __init__(self, scenery: Scenery, random: Generator) -> None:
        texture = _texture(scenery, random)
        # A pixel's footprint grows with the square of the distance along the road, and only
        # with the distance across it. Each level is filtered for one distance.
        self._levels = [texture]
        for level in range(1, LEVELS):
            size_wh = COLUMNS >> max(level - 4, 0) // 2, ROWS >> level
            shrunk = cv2.resize(self._levels[-1], size_wh, interpolation=cv2.INTER_AREA)
            # Far to the side, rays cross the verge aslant, so the footprint is wide there too.
            verge = abs(np.linspace(-WIDTH_M, WIDTH_M, size_wh[0]) / 2) > VERGE_M - 1
            shrunk[:, verge] = cv2.blur(shrunk, (2 ** min(level - 1, 5) | 1, 1))[:, verge]
            self._levels.append(np.asarray(shrunk, np.uint8))

    def colours(self, along_m: Floats, left_m: Floats, footprints_m: Floats) -> Pixels:
        """For a grid of places. `footprints_m` is the length of road in a pixel of each row."""
        span = WIDTH_M / 2 - VERGE_M - 0.5
        beyond = np.maximum(abs(left_m) - VERGE_M, 0) / (2 * span)
        folded = np.minimum(abs(left_m), VERGE_M) + 2 * span * abs(beyond - np.rint(beyond))
        across = np.copysign(folded, left_m) / WIDTH_M + 0.5
        levels = np.ceil(np.log2(footprints_m * ROWS / LENGTH_M)).clip(0, LEVELS - 1).astype(int)
        rgb = np.empty((*along_m.shape, 3), np.uint8)
        for level in np.unique(levels):
            texture, rows = self._levels[level], levels == level
            x = across[rows] * texture.shape[1] - 0.5
            y = along_m[rows] * (len(texture) / LENGTH_M) - 0.5
            rgb[rows] = cv2.remap(texture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        return rgb


def _blotches(across_m: float, along_m: float, random: Generator) -> Floats:
    """Noise with features of that size, which joins up where the texture repeats."""
    rows, columns = 2 ** round(np.log2(LENGTH_M / along_m)), round(WIDTH_M / across_m)
    coarse = np.pad(random.standard_normal((rows, columns), np.float32), ((2, 2), (0, 0)), "wrap")
    margin = 2 * ROWS // rows
    fine = cv2.resize(coarse, (COLUMNS, ROWS + 2 * margin), interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine[margin:-margin], np.float32)


def _texture(scenery: Scenery, random: Generator) -> Pixels:
    left_m = ((np.arange(COLUMNS, dtype=np.float32) + 0.5) / COLUMNS - 0.5) * WIDTH_M
    along_m = np.arange(ROWS, dtype=np.float32)[:, None] * LENGTH_M / ROWS
    large, middle = _blotches(1.5, 6, random), _blotches(0.3, 1.6, random)
    small = _blotches(0.06, 0.2, random)
    height, width = scenery.grain.shape
    grain = np.pad(scenery.grain, ((0, ROWS), (0, COLUMNS)), "reflect")[height:, width:]

    wheel_tracks = 0.035 * np.cos(left_m * (4 * np.pi / LANE_M))
    wear = (1 + wheel_tracks + 0.035 * large + 0.02 * middle + 0.02 * small) * grain
    from_centre_m = abs(left_m - LANE_M / 2)
    gaps = (along_m + random.uniform(0, DASH_PERIOD_M)) % DASH_PERIOD_M > 4.5
    to_paint_m = np.minimum(abs(from_centre_m - LANE_M), from_centre_m + gaps)
    paint = ((0.07 - to_paint_m) / 0.02).clip(0, 1) * (random.uniform(0.6, 0.9) + 0.05 * small)
    road = mixed(scenery.asphalt, np.multiply(PAINT, scenery.light), paint) * wear[..., None]

    tufts = (1 + 0.1 * large + 0.1 * middle + 0.14 * small) * grain**3 * scenery.light
    grass = mixed(GRASS, (108, 100, 62), 0.35 + 0.2 * large) * tufts[..., None]
    verge = (from_centre_m - LANE_M - 0.5 + 0.03 * middle + 0.03 * small) / 0.1
    return mixed(road, grass, verge).clip(0, 255).astype(np.uint8)
