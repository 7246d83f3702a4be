"""Pastes hazards on a canvas, and harmless things too, so that a seam alone teaches nothing."""

from typing import Protocol

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training.segmenter.canvas import Box, Canvas, standing_box
from bag_tools.training.segmenter.noise import blob, smooth_noise
from bag_tools.training.segmenter.objects import Objects, pick
from ovood_ros.detections import Floats

MIN_SIZE_PX = 4.5
MIN_CONTRAST = 7
"""An object that changes the picture by fewer grey levels cannot be seen, and does not count."""


class Hazards(Protocol):
    def hazard(self, random: Generator, large: bool = False) -> Floats: ...


def stand(canvas: Canvas, sprite: Floats, box: Box, random: Generator) -> None:
    """Puts a hazard on the ground, with its shadow."""
    sprite = canvas.lit(sprite, box, random)
    if random.random() < 0.14:  # Grey on grey: only its shading and its shadow give it away.
        grey = sprite[..., :3].mean(axis=2, keepdims=True)
        level = (grey[..., 0] * sprite[..., 3]).sum() / max(sprite[..., 3].sum(), 1e-3)
        contrast = np.exp(random.choice([-1, 1]) * random.uniform(0.12, 0.45))
        sprite[..., :3] = (grey / max(level, 1) * contrast * canvas.brightness(box)).clip(0, 255)
    area = np.s_[max(box[1], 0) : max(box[3], 0), max(box[0], 0) : max(box[2], 0)]
    before = canvas.rgb[area].copy()
    canvas.shade(sprite, box, random)
    canvas.draw(sprite, box, label=1)
    change = np.abs(canvas.rgb[area] - before).max(axis=2) * canvas.anomaly[area]
    if change.sum() < MIN_CONTRAST * canvas.anomaly[area].sum():
        canvas.unsure[area] = 1
    canvas.boxes.append(box)


def scatter(canvas: Canvas, objects: Hazards, count: int, random: Generator) -> None:
    """Objects of about half a metre. A fifth of them are long and flat, like planks."""
    for _ in range(count):
        if (spot := canvas.spot(random)) is None:
            return
        size_px = 0.42 * np.exp(random.normal(0, 0.6)) * canvas.px_per_m(spot[1])
        size_px = min(max(size_px, random.uniform(1, 2) * MIN_SIZE_PX), 0.5 * len(canvas.road))
        sprite, aspect = objects.hazard(random), np.exp(random.normal(0, 0.2))
        if random.random() < 0.18:
            aspect = random.uniform(2.5, 9) * sprite.shape[0] / sprite.shape[1]
            sprite, size_px = _tilted(sprite, random), max(size_px, 2 * MIN_SIZE_PX)
        if canvas.is_free(box := standing_box(sprite, spot, size_px, aspect)):
            stand(canvas, sprite, box, random)


def _tilted(sprite: Floats, random: Generator) -> Floats:
    """One end lies farther away than the other."""
    height, width = sprite.shape[:2]
    rise = random.uniform(0, 1.2) * height * (random.random() < 0.6)
    shear = np.array([[1, 0, 0], [rise / width, 1, 0]])
    tilted = cv2.warpAffine(sprite, shear, (width, height + int(rise)))
    return np.ascontiguousarray(tilted[:, :: random.choice([1, -1])])


def spill(canvas: Canvas, objects: Objects, random: Generator, herd: bool) -> None:
    """Many of a few things close together: a lost load, fallen rocks or a herd."""
    if (centre := canvas.spot(random)) is None:
        return
    kinds = [objects.hazard(random, large=herd) for _ in range(3)]
    size_m = random.uniform(0.6, 1.3) if herd else random.uniform(0.1, 0.4)
    spread = canvas.px_per_m(centre[1]) * np.array([1.8, 0.25])
    spots = random.normal(centre, spread, (random.integers(4, 9 if herd else 25), 2)).astype(int)
    height, width = canvas.road.shape
    for x, y in spots[spots[:, 1].argsort()].tolist():
        if 0 <= x < width and 0 <= y < height and canvas.road[y, x] > (0.2 if herd else 0.5):
            sprite = kinds[random.integers(3)][:, :: random.choice([1, -1])]
            size_px = size_m * np.exp(random.normal(0, 0.3)) * canvas.px_per_m(y)
            size_px = float(np.clip(size_px, MIN_SIZE_PX, 0.5 * height))
            box = standing_box(sprite, (x, y), size_px, np.exp(random.normal(0, 0.25)))
            if herd or canvas.is_free(box):
                stand(canvas, sprite, box, random)


def huge(canvas: Canvas, objects: Hazards, random: Generator) -> None:
    """One object that fills up to half of the view."""
    if (spot := canvas.spot(random)) is not None:
        height, sprite = len(canvas.road), objects.hazard(random, large=True)
        foot = spot[0], int(random.uniform(spot[1], height))
        size_px = random.uniform(0.2, 0.85) * height
        box = standing_box(sprite, foot, size_px, np.exp(random.normal(0, 0.15)))
        stand(canvas, sprite, box, random)


def harmless(canvas: Canvas, objects: Objects, random: Generator) -> None:
    """Paint, drains, cracks, repairs, shadows and leaves on the road, and posts beside it."""
    for _ in range(random.integers(6)):
        if (spot := canvas.spot(random)) is None:
            return
        scale, kind = canvas.px_per_m(spot[1]), random.random()
        size_px = float(np.clip(0.4 * np.exp(random.normal(0, 0.5)) * scale, 4, 120))
        if kind < 0.6:
            sprite = pick(objects.marks, random)
        elif kind < 0.85:
            sprite = _repair(canvas, random)
        else:  # The shadow of something out of view.
            sprite = pick(objects.cut_outs, random) * np.array(
                [0, 0, 0, random.uniform(0.3, 0.7)], np.float32
            )
        box = standing_box(sprite, spot, size_px, random.uniform(2, 7))
        under = canvas.road[max(box[1], 0) : box[3], max(box[0], 0) : box[2]]
        if under.size and under.min() > 0.4 and canvas.is_free(box):
            if kind < 0.6:
                sprite[..., :3] *= np.clip(canvas.brightness(box).mean() / 110, 0.25, 1.1)
            canvas.draw(sprite, box, random.uniform(0, 1.5) * (kind >= 0.85))
    if random.random() < 0.15:
        _leaves(canvas, random)
    for _ in range(random.integers(4) if random.random() < 0.4 else 0):
        if (spot := canvas.spot(random, beside=True)) is not None:
            sprite = pick(objects.posts, random)
            height_px = min(random.uniform(0.7, 1.6) * canvas.px_per_m(spot[1]), 150)
            box = standing_box(sprite, spot, height_px * (sprite.shape[1] / len(sprite)) ** 0.5)
            if canvas.is_free(box):
                canvas.shade(sprite, box, random)
                canvas.draw(canvas.lit(sprite, box, random), box, label=0)


def _repair(canvas: Canvas, random: Generator) -> Floats:
    """A patch of lighter or darker asphalt, with hard edges."""
    spot = canvas.spot(random) or (0, 0)
    ground = canvas.brightness((spot[0], spot[1], spot[0] + 1, spot[1] + 1))
    grain = 1 + random.uniform(0, 0.12) * smooth_noise((64, 64), 2, random)
    cover = blob((64, 64), 0.3, random) > 0 if random.random() < 0.6 else np.ones((64, 64))
    rgb = (grain[..., None] * ground * random.uniform(0.6, 1.3)).clip(0, 255)
    return np.dstack([rgb, cover]).astype(np.float32)


def _leaves(canvas: Canvas, random: Generator) -> None:
    colour = np.array([random.uniform(90, 210), random.uniform(70, 160), random.uniform(30, 80)])
    cover = blob((12, 12), 0.4, random) > 0
    leaf = np.dstack([np.broadcast_to(colour, (12, 12, 3)), cover]).astype(np.float32)
    for _ in range(random.integers(5, 30)):
        if spot := canvas.spot(random, beside=random.random() < 0.5):
            size_px = min(random.uniform(0.015, 0.04) * canvas.px_per_m(spot[1]), 5)
            box = standing_box(leaf, spot, size_px, 2.5)
            canvas.draw(canvas.lit(leaf, box, random), box)
