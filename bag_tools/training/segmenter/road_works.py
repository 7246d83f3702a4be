"""Cones and barriers, which are hazards, and the studs and drains that are none.

Unlabelled streets show road works as if they were ordinary, so the decoder must be told otherwise.
"""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training.segmenter.noise import smooth_noise
from bag_tools.training.sprites import SIDE, trimmed
from ovood_ros.detections import Floats

_WARNING_COLOURS = ((240, 90, 30), (215, 45, 40), (245, 205, 40), (250, 125, 60))


def _painted(shape: Any, stripes: Any, random: Generator) -> Floats:
    """In a warning colour, with white or black where `stripes` holds, and lit from one side."""
    colour = np.array(_WARNING_COLOURS[int(random.integers(4))]) * random.uniform(0.75, 1.05, 3)
    second = random.uniform(190, 250) if random.random() < 0.85 else 30
    left, right = random.uniform(0.75, 1.1, 2).tolist()
    light = np.linspace(left, right, SIDE) + 0.04 * smooth_noise(shape.shape, 20, random)
    rgb = np.where(stripes[..., None], second, colour) * light[..., None]
    return np.dstack([rgb.clip(0, 255), shape]).astype(np.float32)


def cone(random: Generator) -> Floats:
    """A cone or a drum on its foot, with up to three bands."""
    y, x = np.mgrid[0 : 1 : SIDE * 1j, -0.5 : 0.5 : SIDE * 1j]
    bottom = random.uniform(0.13, 0.24)
    top = bottom * (random.uniform(0.1, 0.3) if random.random() < 0.85 else 0.8)
    foot = (y > random.uniform(0.86, 0.95)) & (np.abs(x) < bottom * random.uniform(1.2, 1.7))
    stripes = np.zeros((SIDE, SIDE), bool)
    for _ in range(random.integers(4)):
        stripes |= np.abs(y - random.uniform(0.2, 0.65)) < random.uniform(0.04, 0.14)
    sprite = _painted((np.abs(x) < top + (bottom - top) * y) | foot, stripes, random)
    if random.random() < 0.5:
        sprite[foot, :3] = random.uniform(20, 70)
    return trimmed(sprite)


def barrier(random: Generator) -> Floats:
    """Striped boards on legs, or a solid block of plastic or concrete."""
    y, x = np.mgrid[0 : 1 : SIDE * 1j, 0 : 1 : SIDE * 1j]
    top = random.uniform(0.2, 0.65)
    stripes = np.sin(random.uniform(12, 45) * (x + random.choice([-1, 0, 1]) * y)) > 0
    if random.random() < 0.35:
        sprite = _painted(y > top, stripes & (random.random() < 0.5), random)
        if random.random() < 0.4:
            sprite[..., :3] = sprite[..., :3].mean(axis=2, keepdims=True) * random.uniform(0.9, 1.3)
    else:
        boards = (
            (y > top)
            & (y < 0.9)
            & ((y - top) % random.uniform(0.18, 0.6) < random.uniform(0.08, 0.16))
        )
        legs = (y > top) & (np.abs(np.abs(x - 0.5) - random.uniform(0.3, 0.47)) < 0.025)
        sprite = _painted(boards | legs, stripes | ~boards, random)
    shear = np.array([[1, 0, 0], [random.uniform(-0.2, 0), 1, 0]])
    return trimmed(cv2.warpAffine(sprite, shear, (SIDE, SIDE), flags=cv2.INTER_NEAREST))


def flush_cover(random: Generator) -> Floats:
    """A stud or a small cover that lies flush with the road, seen from above."""
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    radius = np.maximum(np.abs(x), np.abs(y)) if random.random() < 0.6 else np.hypot(x, y)
    inner = radius < random.uniform(0.3, 0.85)
    grain = 1 + random.uniform(0.03, 0.2) * smooth_noise(inner.shape, random.uniform(8, 40), random)
    grey = np.where(inner, random.uniform(90, 210), random.uniform(50, 150)) * grain
    rgb = grey[..., None] * random.uniform(0.94, 1.06, 3)
    return np.dstack([rgb.clip(0, 255), 0.9 * (radius < 1)]).astype(np.float32)
