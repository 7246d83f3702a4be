"""The objects that are pasted on roads, as sprites: see `bag_tools.training.sprites`."""

import copy
import csv
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.folds import cut_out_fold
from bag_tools.synthetic.sprites import read_cut_out
from bag_tools.training import sprites
from bag_tools.training.segmenter import road_works
from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.noise import smooth_noise
from ovood_ros.detections import Floats
from ovood_ros.errors import InputError

MIN_REAL_PX, MAX_SIDE_PX = 20, 256
ANIMALS = frozenset({"bird", "cat", "cow", "deer", "dog", "elephant", "horse", "sheep"})
GENERATED = 900
"""Generated solids are slow to draw, so this many are drawn once and then recoloured."""

Sprite = Any
"""(height, width, 4) uint8: RGB and opacity. It takes a quarter of the memory of floats."""


def _packed(sprite: Floats) -> Sprite:
    return (sprite * (1, 1, 1, 255)).clip(0, 255).astype(np.uint8)


def _shrunk(rgba: Sprite) -> Sprite:
    height, width = rgba.shape[:2]
    scale = min(1, MAX_SIDE_PX / max(width, height))
    size_wh = max(2, round(scale * width)), max(2, round(scale * height))
    return cv2.resize(rgba, size_wh, interpolation=cv2.INTER_AREA)


def real_cut_outs(frame: Background) -> list[Sprite]:
    """The labelled hazards of a frame that are whole and large enough to paste."""
    if frame.objects is None:
        return []
    rgb, found = frame.rgb(), []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(frame.objects)
    for label, (x, y, width, height, _) in enumerate(stats.tolist()):
        whole = min(x, y) > 0 and x + width < rgb.shape[1] and y + height < rgb.shape[0]
        if label and whole and min(width, height) >= MIN_REAL_PX:
            area = np.s_[y : y + height, x : x + width]
            # A label takes in a little of the background, which would show as a rim.
            mask = (labels[area] == label).view(np.uint8)
            alpha = cv2.erode(255 * mask, np.ones((3, 3), np.uint8), borderValue=(0,))
            found += [_shrunk(np.dstack([rgb[area], alpha]))] * bool(alpha.any())
    return found


def toy_vehicle(random: Generator) -> Floats:
    """A ride-on toy or a small cart: a bright body on dark wheels."""
    sprite = np.zeros((110, 160, 4), np.float32)
    parts = [
        (random.uniform(0, 12), 45, 148, 48),
        (random.uniform(10, 90), random.uniform(0, 25), 55, 45),
    ]
    body = sprites.solid(random)
    body[..., :3] = body[..., :3].mean(axis=2, keepdims=True) / 140 * random.uniform(20, 255, 3)
    for x, y, width, height in np.array(parts, int):
        part = cv2.resize(body, (width, height), interpolation=cv2.INTER_NEAREST)
        np.copyto(sprite[y : y + height, x : x + width], part, where=part[..., 3:] > 0)
    radius, hub = int(random.uniform(14, 24)), random.uniform(60, 240, 3).tolist()
    for x in (random.integers(25, 45), random.integers(112, 135)):
        cv2.circle(sprite, (int(x), 109 - radius), radius, (25, 25, 28, 1), -1)
        cv2.circle(sprite, (int(x), 109 - radius), radius // 2, (*hub, 1), -1)
    return sprites.trimmed(sprite)


def _drawn(draw: Callable[[Generator], Floats], share: float, random: Generator) -> list[Sprite]:
    return [_packed(draw(random)) for _ in range(max(1, round(share * GENERATED)))]


class Objects:
    """Cut-outs from a folder, and generated things."""

    def __init__(self, folder: Path, folds: Sequence[int], seed: int) -> None:
        """`folder` holds an `index.csv` with the columns `file` and `kind`."""
        try:
            with (folder / "index.csv").open(encoding="utf-8-sig", newline="") as file:
                rows = [(row["file"], row["kind"]) for row in csv.DictReader(file)]
        except (OSError, KeyError):
            raise InputError(
                f"{folder} needs an index.csv with the columns file and kind"
            ) from None
        rows = [row for row in rows if cut_out_fold(row[0]) in folds]
        if not rows:
            raise InputError(f"{folder} has too few cut-outs to leave some out")
        self.cut_outs = [_shrunk(read_cut_out(folder / name)) for name, _ in rows]
        chosen = list(zip(self.cut_outs, rows, strict=True))
        self.photographs = [s for s, (name, _) in chosen if "photo" in name] or self.cut_outs
        self.animals = [s for s, (_, kind) in chosen if kind in ANIMALS] or self.photographs
        self.road_works: Sequence[Sprite] = ()
        self.real: Sequence[Sprite] = ()
        random = np.random.default_rng(seed)

        self.solids = _drawn(sprites.solid, 0.8, random) + _drawn(sprites.contraption, 0.1, random)
        self.solids += _drawn(toy_vehicle, 0.1, random)
        self.marks, self.posts = (
            _drawn(sprites.mark, 0.5, random),
            _drawn(sprites.post, 0.2, random),
        )

    def with_road_works(self, seed: int) -> "Objects":
        """A copy that also has cones and barriers among its hazards, and more harmless marks."""
        objects, random = copy.copy(self), np.random.default_rng(seed)
        objects.road_works = _drawn(road_works.cone, 0.12, random) + _drawn(
            road_works.barrier, 0.1, random
        )
        objects.marks = self.marks + _drawn(road_works.flush_cover, 0.2, random)
        return objects

    def with_real(self, real: Sequence[Sprite]) -> "Objects":
        """A copy in which half of the hazards are these cut-outs of labelled frames."""
        objects = copy.copy(self)
        objects.real = real
        return objects

    def hazard(self, random: Generator, large: bool = False) -> Floats:
        """Any object. Large ones are more often animals and photographs, which have real detail."""
        if self.real and random.random() < 0.5:
            return pick(self.real, random)
        if self.road_works and random.random() < 0.14:
            return pick(self.road_works, random)
        pools = self.cut_outs, self.photographs, self.animals, self.solids
        shares = (0.25, 0.2, 0.45, 0.1) if large else (0.38, 0.17, 0.07, 0.38)
        return restyled(pick(pools[random.choice(4, p=shares)], random), random)


def pick(pool: Sequence[Sprite], random: Generator) -> Floats:
    sprite = pool[int(random.integers(len(pool)))][:, :: random.choice([1, -1])]
    return np.asarray(sprite * np.array([1, 1, 1, 1 / 255], np.float32), np.float32)


def restyled(sprite: Floats, random: Generator) -> Floats:
    """Other colours, dirt and side light, since rendered furniture is mostly clean and white."""
    rgb, (height, width) = sprite[..., :3], sprite.shape[:2]
    style = random.random()
    if style < 0.15:
        rgb = rgb[..., random.permutation(3)]
    elif style < 0.3:
        rgb = rgb * random.uniform(0.15, 1.1, 3).astype(np.float32)
    elif style < 0.45:  # Wood, cardboard, stone or fur.
        earth = np.array([1, random.uniform(0.75, 0.95), random.uniform(0.5, 0.85)], np.float32)
        rgb = rgb.mean(axis=2, keepdims=True) * earth * random.uniform(0.4, 1.1)
    elif style < 0.53:  # Rubber or black plastic.
        rgb = rgb * random.uniform(0.12, 0.35)
    side = np.linspace(-1, 1, width, dtype=np.float32) * random.normal(0, 0.15)
    down = np.linspace(1, -1, height, dtype=np.float32)[:, None] * random.uniform(0, 0.25)
    dirt = random.uniform(0, 0.18) * smooth_noise((height, width), random.uniform(3, 30), random)
    sprite = np.dstack([rgb * (1 + side + down + dirt).clip(0.2)[..., None], sprite[..., 3]])
    if random.random() < 0.15:
        sprite = np.rot90(sprite, int(random.integers(1, 4)))
    return np.ascontiguousarray(sprite, np.float32)
