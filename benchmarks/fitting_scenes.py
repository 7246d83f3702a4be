"""Cameras with a trouble of their own, for `fitting.py`. The fit draws none of these things.

Each scene takes a canvas of a street and a seeded generator, draws on it, and returns its boxes.
"""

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
