"""What hides a road from the camera, and the mild forms of it, which do not."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training.segmenter.canvas import Canvas
from bag_tools.training.segmenter.noise import blob, smooth_noise
from ovood_ros.detections import Floats

VISIBLE_CONTRAST = (0.12, 0.3)
"""A place that keeps less than the first share of its contrast is hidden; over the second, not."""


def _cover(canvas: Canvas, opacity: Any, colour: Any) -> None:
    opacity = np.asarray(opacity, np.float32)
    canvas.rgb += opacity[..., None] * (np.asarray(colour, np.float32) - canvas.rgb)
    _mark(canvas, 1 - opacity)


def _mark(canvas: Canvas, contrast: Any) -> None:
    low, high = VISIBLE_CONTRAST
    np.maximum(canvas.hidden, np.clip((high - contrast) / (high - low), 0, 1), out=canvas.hidden)


def _target(canvas: Canvas, random: Generator) -> tuple[int, int]:
    height, width = canvas.road.shape
    anywhere = int(random.integers(width)), int(random.integers(height))
    return (random.random() < 0.75 and canvas.spot(random)) or anywhere


def _patch(canvas: Canvas, random: Generator) -> Floats:
    """Positive inside one blob, or inside splashes all over the lens."""
    shape = height, width = canvas.road.shape
    if random.random() < 0.3:
        field = smooth_noise(shape, random.uniform(25, 150), random) + random.uniform(-1, 0.8)
        return np.asarray(0.3 * field + 0.05 * smooth_noise(shape, 10, random))
    (x, y), size = _target(canvas, random), width * np.exp(random.uniform(-2.6, 0.2))
    scale_x, scale_y = size * np.exp(random.normal(0, 0.25, 2)) / 96
    matrix = np.array([[scale_x, 0, x - 48 * scale_x], [0, scale_y, y - 48 * scale_y]])
    outline = blob((96, 96), random.choice([0, 0.15, 0.35]), random)
    return np.asarray(cv2.warpAffine(outline, matrix, (width, height), borderValue=(-1,)))


def mud(canvas: Canvas, random: Generator) -> None:
    """Mud, snow, a leaf or a drop on the lens, mostly out of focus."""
    opacity = (0.5 + _patch(canvas, random) / np.exp(random.uniform(-4, -1))).clip(0, 1)
    kind, shape = random.random(), canvas.road.shape
    if kind < 0.15:
        small = cv2.resize(canvas.rgb, (12, 8), interpolation=cv2.INTER_AREA)
        _cover(canvas, opacity, cv2.resize(small, shape[::-1], interpolation=cv2.INTER_CUBIC))
        return
    colour = random.uniform(10, 140) * np.array([1, *np.sort(random.uniform(0.45, 1, 2))[::-1]])
    if kind < 0.3:
        colour = random.uniform(20, 235) * random.uniform(0.9, 1.1, 3)
    texture = 1 + random.uniform(0, 0.2) * smooth_noise(shape, random.uniform(2, 40), random)
    _cover(canvas, opacity * random.uniform(0.88, 1.1, 1).clip(0, 1), texture[..., None] * colour)


def wiper(canvas: Canvas, random: Generator) -> None:
    (x, y), (height, width) = _target(canvas, random), canvas.road.shape
    angle, half = random.uniform(-1.5, 1.5), width * np.exp(random.uniform(-4.4, -2.3))
    rows, columns = np.ogrid[-y : height - y, -x : width - x]
    along = columns * np.sin(angle) - rows * np.cos(angle)
    away = columns * np.cos(angle) + rows * np.sin(angle) + random.normal(0, 3e-4) * along**2
    within = np.minimum(half - np.abs(away), random.uniform(0.1, 1.5) * width - along)
    opacity = (0.5 + within / random.uniform(1, 1 + half)).clip(0, 1)
    _cover(canvas, opacity, random.uniform(3, 45) * random.uniform(0.9, 1.1, 3))


def glare(canvas: Canvas, random: Generator) -> None:
    """The sun or headlights add light, until the sensor saturates."""
    (x, y), (height, width) = _target(canvas, random), canvas.road.shape
    rows, columns = np.ogrid[-y : height - y, -x : width - x]
    radius = np.hypot(rows, columns * random.uniform(0.6, 1.4)) / width
    radius = (radius / np.exp(random.uniform(-3.2, -1))).astype(np.float32)
    falloff = np.exp(-(radius**2)) if random.random() < 0.6 else 1 / (1 + radius**2)
    tint = np.array([1, random.uniform(0.9, 1), random.uniform(0.7, 1)], np.float32)
    strength = np.exp(random.uniform(-0.7, 1.4))
    if random.random() < 0.5:
        _cover(canvas, (strength * falloff).clip(0, 1), 255 * tint**0.3)
        return
    light = 255 * strength * falloff
    canvas.rgb += light[..., None] * tint
    # A dark object still shows for as long as the added light alone does not saturate.
    _mark(canvas, 1 - light * tint.mean() / 255)


def fog(canvas: Canvas, random: Generator) -> None:
    height = len(canvas.road)
    near = (np.arange(height) - canvas.horizon_y) / max(height - canvas.horizon_y, 1)
    depth = (0.15 / near.clip(0.1)) ** random.choice([0, 0.3, 0.7])
    contrast = np.exp(-random.uniform(0.3, 3.6) * depth)[:, None] * np.ones_like(canvas.road)
    _cover(canvas, 1 - contrast, random.uniform(140, 235) * random.uniform(0.97, 1.03, 3))


def overexposure(canvas: Canvas, random: Generator) -> None:
    canvas.rgb *= np.exp(random.uniform(0.3, 2.1))
    level = cv2.blur(canvas.rgb.mean(axis=2), (15, 15))
    _mark(canvas, (255 / level.clip(1)) ** 4 / 2)


def darkness(canvas: Canvas, random: Generator) -> None:
    """Little light and a high gain, so that noise may drown the road."""
    canvas.rgb *= np.exp(random.uniform(-3, -0.7))
    noise = np.exp(random.uniform(0.3, 3.2))
    _mark(canvas, cv2.blur(canvas.rgb.mean(axis=2), (31, 31)) / (3 + noise) / 8)
    planes = random.choice([1, 3])
    canvas.rgb += noise * random.standard_normal((*canvas.road.shape, planes), np.float32)


KINDS: dict[Callable[[Canvas, Generator], None], float] = {
    mud: 0.34,
    wiper: 0.16,
    glare: 0.2,
    fog: 0.1,
    overexposure: 0.1,
    darkness: 0.1,
}


def obscure(canvas: Canvas, random: Generator) -> None:
    list(KINDS)[random.choice(len(KINDS), p=list(KINDS.values()))](canvas, random)
