"""Cameras with a trouble of their own, for `fitting.py`. The fit draws none of these things.

Each scene takes a street, a canvas of it and a seeded generator, and changes the canvas.
"""

import cv2
import numpy as np

from bag_tools.training import sprites
from bag_tools.training.segmenter.canvas import standing_box
from bag_tools.training.segmenter.noise import blob, smooth_noise

NEAR_PX_PER_M = 70


def ornament(sprite, canvas, random):
    """A figure in one place, as on a bonnet. It shakes a little and takes the scene's light."""
    height, width = canvas.road.shape
    x, y = random.normal((0.5 * width, 0.93 * height), 2).astype(int)
    box = standing_box(sprite, (x, y), 0.075 * width)
    light = np.clip(canvas.rgb[height // 2 :].mean() / 110, 0.4, 1.1)
    canvas.draw(sprite * np.float32([light, light, light, 1]), box)
    return [box]


def broken_asphalt(canvas, random):
    """Up to three holes with crumbled edges, no two alike."""
    boxes = []
    for _ in range(3):
        hole = (blob((128, 128), 0.45, random) > 0).astype(np.float32)
        shadow, rim = ((hole - np.roll(hole, rows, 0)).clip(0) for rows in (14, -6))
        grey = (95 + 35 * smooth_noise(hole.shape, 6, random)) * (1 - 0.85 * shadow) + 90 * rim
        sprite = sprites.trimmed(np.dstack([1.05 * grey, grey, 0.9 * grey, hole]).clip(0, 255))
        boxes += _on_the_road(sprite, random.uniform(0.15, 0.4), 2.2, canvas, random)
    return boxes


def sign(canvas, random):
    """One and the same portable sign, which the default takes for street furniture."""
    return _on_the_road(sprites.post(np.random.default_rng(3)), 0.35, 1, canvas, random)


def _on_the_road(sprite, size_m, aspect, canvas, random):
    for _ in range(50):
        if (spot := canvas.spot(random)) and (scale := canvas.px_per_m(spot[1])) > NEAR_PX_PER_M:
            box = standing_box(sprite, spot, size_m * scale, aspect)
            if canvas.is_free(box) and min(box) > 0 and box[2] < canvas.road.shape[1]:
                canvas.draw(canvas.lit(sprite, box, random), box)
                return [box]
    return []


def _nearness(canvas):
    """(rows, 1): 0 at the horizon and 1 at the bottom."""
    height = len(canvas.road)
    rows = np.arange(height, dtype=np.float32)[:, None]
    return (rows - canvas.horizon_y) / (height - canvas.horizon_y)


def night(canvas, random):
    """Dipped headlights, a little sodium light, and the noise of a high gain."""
    near, across = _nearness(canvas), np.linspace(-1, 1, canvas.road.shape[1], dtype=np.float32)
    beam = np.exp(-((across / (0.3 + 0.6 * near.clip(0))) ** 2)) * (2 * near + 0.3).clip(0, 1)
    pale = (canvas.rgb + cv2.cvtColor(canvas.rgb, cv2.COLOR_RGB2GRAY)[..., None]) / 2
    noise = cv2.GaussianBlur(14 * random.standard_normal(pale.shape, np.float32), (0, 0), 0.8)
    canvas.rgb = pale * (0.12 + 0.5 * beam)[..., None] * np.float32([1, 0.85, 0.6]) + noise


def fog(canvas, random):
    """Contrast falls with the distance on the ground, to a third at about 25 m."""
    distance_m = 5 / (_nearness(canvas) + 0.04).clip(0.06)
    banks = np.exp(0.15 * smooth_noise(canvas.road.shape, 200, random))
    clear = (0.6 * np.exp(-distance_m / 40) * banks)[..., None]
    noise = 2 * random.standard_normal(clear.shape, np.float32)
    air = (1 - clear) * np.float32([178, 182, 186])
    canvas.rgb = cv2.GaussianBlur(canvas.rgb, (0, 0), 1.2) * clear + air + noise
