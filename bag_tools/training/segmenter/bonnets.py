"""The vehicle's own bonnet, with reflections and now and then an ornament. It is no hazard."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training.segmenter.canvas import Canvas, standing_box
from bag_tools.training.segmenter.noise import smooth_noise
from ovood_ros.detections import Floats


def add_bonnet(canvas: Canvas, random: Generator) -> None:
    height, width = canvas.road.shape
    across = np.linspace(-1, 1, width, dtype=np.float32) - random.normal(0, 0.15)
    edge = height * (random.uniform(0.78, 0.97) + random.uniform(0, 0.15) * across**2)
    below = np.arange(height, dtype=np.float32)[:, None] - edge
    # The paint mirrors the scene above it, squeezed and bent by its curves.
    bend = random.uniform(0, 12) * smooth_noise((height, width), 90, random)
    map_y = (edge - below * random.uniform(2, 9) + bend).astype(np.float32)
    map_x = (np.arange(width) + across * below * random.uniform(0, 4) + bend).astype(np.float32)
    mirrored = cv2.remap(canvas.rgb, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    paint = random.choice([10, 25, 50, 120, 190]) * random.uniform(0.8, 1.2, 3)
    if random.random() < 0.2:
        paint = random.uniform(10, 170, 3)
    gloss = random.uniform(0.05, 0.6)
    rgb = (1 - gloss) * paint.astype(np.float32) + gloss * mirrored
    cover = (below / random.uniform(0.7, 3)).clip(0, 1).astype(np.float32)
    canvas.rgb += cover[..., None] * (rgb - canvas.rgb)
    canvas.road *= 1 - cover
    canvas.anomaly *= 1 - cover
    if random.random() < 0.6:
        x = int(np.clip(np.abs(across).argmin() + random.normal(0, 0.04) * width, 0, width - 1))
        sprite, size_px = _ornament(random), random.uniform(0.025, 0.09) * width
        foot = x, int(min(edge[x] + random.uniform(0.1, 0.9) * size_px, height + 0.3 * size_px))
        box = standing_box(sprite, foot, size_px, random.uniform(0.8, 1.4))
        canvas.draw(sprite, box, random.uniform(0, 1.2), label=0)


def _ornament(random: Generator) -> Floats:
    """A ring with spokes or a solid crest, on a stem, in chrome."""
    shape: Any = np.zeros((128, 96), np.uint8)
    line, centre = int(random.integers(4, 12)), (48, 46)
    cv2.circle(shape, centre, 40, (1,), line if random.random() < 0.85 else -1)
    spokes = random.choice([3, 3, 3, 4, 2])
    for angle in np.arange(spokes) * 2 * np.pi / spokes:
        tip = int(48 + 40 * np.sin(angle)), int(46 - 40 * np.cos(angle))
        cv2.line(shape, centre, tip, (1,), line)
    cv2.line(shape, (48, 86), (48, 120), (1,), int(random.integers(8, 22)))
    cv2.ellipse(shape, (48, 118), (int(random.integers(10, 36)), 9), 0, 0, 360, (1,), -1)
    shine = random.uniform(30, 170) + random.uniform(10, 70) * smooth_noise(shape.shape, 14, random)
    rgb = (shine[..., None] * random.uniform(0.92, 1.08, 3)).clip(0, 255)
    return np.dstack([rgb, shape]).astype(np.float32)
