"""Augments a few labelled frames with crops, flips, pasted objects and bad weather."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bag_tools.training.sprites import contraption, mark, post, solid
from ovood_ros.detections import Floats, Pixels
from ovood_ros.geometry.boxes import areas, intersections

LARGE_PX = 64
"""A pasted object under this size stays labelled as road, so that it counts as standing on it."""


@dataclass(frozen=True)
class Scene:
    """A picture as the detector will see it, with its truth."""

    rgb: Pixels
    hazards_xyxy: Floats
    road: NDArray[np.bool_] | None
    unsure_xyxy: Floats
    """Objects that count neither way, such as those cut by the picture's edge."""


def window(scene: Scene, region_xyxy: Sequence[int], size_wh: tuple[int, int]) -> Scene:
    """Crops the scene to a region and resizes it. An object that is cut becomes unsure."""
    left, top, right, bottom = region_xyxy
    scale = np.divide(size_wh * 2, (right - left, bottom - top) * 2)
    boxes, unsure = (
        ((own - (left, top, left, top)) * scale).astype(np.float32)
        for own in (scene.hazards_xyxy, scene.unsure_xyxy)
    )
    clipped = boxes.clip(0, size_wh * 2).astype(np.float32)
    whole = areas(clipped) > 0.8 * areas(boxes)
    method = cv2.INTER_AREA if scale[0] < 1 else cv2.INTER_CUBIC
    rgb: Any = cv2.resize(scene.rgb[top:bottom, left:right], size_wh, interpolation=method)
    road = scene.road
    if road is not None:
        road = cv2.resize(road[top:bottom, left:right].astype(np.uint8), size_wh) > 0
    return Scene(rgb, clipped[whole], road, np.concatenate([unsure, clipped[~whole]]))


def _flipped(scene: Scene) -> Scene:
    width = scene.rgb.shape[1]
    hazards, unsure = (
        (boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)).astype(np.float32)
        for boxes in (scene.hazards_xyxy, scene.unsure_xyxy)
    )
    road = None if scene.road is None else scene.road[:, ::-1]
    return Scene(scene.rgb[:, ::-1].copy(), hazards, road, unsure)


def _random_region(scene: Scene, size_wh: tuple[int, int], near: bool, random: Generator) -> Any:
    """Most of the frame, or with `near` a close look at the far road."""
    height, width = scene.rgb.shape[:2]
    share = random.uniform(0.3, 0.6) if near else random.uniform(0.65, 1)
    size = np.array(size_wh) * share * min(width / size_wh[0], height / size_wh[1])
    corner = random.random(2) * ((width, height) - size)
    if near and scene.road is not None and scene.road.any():
        y, x = np.nonzero(scene.road[::8, ::8])
        far = random.integers(max(1, len(y) // 12))
        corner = 8 * np.array([x[far], y[far]]) - size * random.uniform((0.25, 0.3), (0.75, 0.8))
    corner = corner.clip(0, (width, height) - size)
    return np.concatenate([corner, corner + size]).astype(int)


def _blend(canvas: Floats, sprite: Floats, box_xyxy: Sequence[int]) -> None:
    x1, y1, x2, y2 = box_xyxy
    weighted = np.dstack([sprite[..., :3] * sprite[..., 3:], sprite[..., 3]])
    small = cv2.resize(weighted, (x2 - x1, y2 - y1), interpolation=cv2.INTER_AREA)
    canvas[y1:y2, x1:x2] = canvas[y1:y2, x1:x2] * (1 - small[..., 3:]) + small[..., :3]


def _paste_standing(canvas: Floats, sprite: Floats, box: Sequence[int], random: Generator) -> None:
    """Paste with a shadow at its foot, and as soft as a lens would show it."""
    x1, y1, x2, y2 = box
    pad = max(x2 - x1, 8)
    left, top = max(x1 - pad, 0), max(y1 - pad, 0)
    part = canvas[top : y2 + pad, left : x2 + pad]
    shadow = np.zeros(part.shape[:2], np.float32)
    depth = max(1, int(0.1 * min(x2 - x1, y2 - y1)))
    centre = (int((x1 + x2) / 2 + random.normal(0, 0.12) * pad) - left, y2 - top - depth)
    cv2.ellipse(shadow, centre, (int(0.55 * (x2 - x1)), depth + 1), 0, 0, 360, (1,), -1)
    part *= 1 - random.uniform(0.1, 0.7) * cv2.GaussianBlur(shadow, (0, 0), depth / 2)[..., None]
    light = np.clip(part.mean() / 130, 0.4, 1.1) * random.uniform(0.8, 1.15)
    _blend(canvas, sprite * np.array([light, light, light, 1], np.float32), box)
    edge = canvas[max(y1 - 2, 0) : y2 + 2, max(x1 - 2, 0) : x2 + 2]
    edge[:] = cv2.GaussianBlur(edge, (0, 0), random.uniform(0.35, 0.8))


def _band(away_px: Any, least_px: float, most_px: float) -> Any:
    return np.nonzero((away_px > least_px) & (away_px < most_px))


def _with_pasted_objects(scene: Scene, cut_outs: Sequence[Floats], random: Generator) -> Scene:
    """Pastes on hazards, and also marks, posts and off-road solids, which are no hazards."""
    if scene.road is None or scene.road.mean() < 0.03:
        return scene
    height, width = scene.road.shape
    canvas, road = scene.rgb.astype(np.float32), scene.road.copy()
    away_px = cv2.distanceTransform((~scene.road).astype(np.uint8), cv2.DIST_L2, 3)
    horizon = int(scene.road.any(axis=1).argmax())
    away_px[:horizon] = np.inf
    on_road = np.nonzero(scene.road)
    spots = {
        "mark": on_road,
        "hazard": on_road,
        "post": _band(away_px, 2, 30),
        "aside": _band(away_px, 30, 300),
    }
    taken = [*scene.hazards_xyxy, *scene.unsure_xyxy]
    hazards = list(scene.hazards_xyxy)
    # Sometimes paste a spilt load: many copies of one object, each of which is a hazard.
    again, last = (0.9 if random.random() < 0.25 else 0), None
    counts = {"hazard": 24 if again else 7, "mark": 6, "post": 4, "aside": 2}
    for role in [role for role, most in counts.items() for _ in range(random.integers(most))]:
        ys, xs = spots[role]
        if not len(ys):
            continue
        spot = int(len(ys) * random.random() ** 2)
        x, y = xs[spot], ys[spot]
        size = (14 + 0.25 * (y - horizon)) * np.exp(random.normal(0, 0.55))
        if role == "mark":
            sprite, stretch = mark(random), (2.0, random.uniform(0.3, 0.9))
        elif role == "post":
            sprite, stretch = post(random), (1, 1)
        elif role == "hazard" and cut_outs and not again and random.random() < 0.35:
            sprite = cut_outs[int(random.integers(len(cut_outs)))][:, :: random.choice([1, -1])]
            stretch = (1.3, 1.3)
        elif role == "hazard" and last is not None and random.random() < again:
            sprite, stretch = last
        else:
            upright = np.exp(random.normal(0.05, 0.25))
            sprite = (contraption if random.random() < 0.3 else solid)(random)
            stretch = (1 / upright, upright)
            last = sprite, stretch
        if role == "hazard" and not again and random.random() < 0.2:
            size = random.uniform(0.25, 0.9) * y
        shape = np.array(sprite.shape[1::-1])
        wide, tall = np.maximum(shape / np.sqrt(shape.prod()) * size * stretch, 4).astype(int)
        box = [x - wide // 2, y - tall, x - wide // 2 + wide, y]
        if box[0] < 0 or box[1] < 0 or box[2] > width or box[3] > height:
            continue
        if taken and intersections(np.array([box], np.float32), np.array(taken)).any():
            continue
        if role == "mark" and not scene.road[box[1] : box[3], box[0] : box[2]].all():
            continue
        taken.append(np.array(box, np.float32))
        if role == "mark":
            _blend(canvas, sprite, box)
        else:
            _paste_standing(canvas, sprite, box, random)
        if role == "hazard":
            hazards.append(taken[-1])
        if role != "mark" and wide * tall > LARGE_PX**2:
            road[box[1] : box[3], box[0] : box[2]] &= cv2.resize(sprite[..., 3], (wide, tall)) < 0.5
    boxes = np.array(hazards, np.float32).reshape(-1, 4)
    return Scene(canvas.clip(0, 255).astype(np.uint8), boxes, road, scene.unsure_xyxy)


def weathered(rgb: Pixels, random: Generator) -> Pixels:
    """Changes the colours as another camera would, and may add dusk, fog, blur or compression."""
    image: Any = rgb.astype(np.float32) / 255
    grey = image.mean(axis=2, keepdims=True)
    image = grey + (image - grey) * random.uniform(0.4, 1.2)
    image *= np.exp(random.normal(0, 0.05, 3)).astype(np.float32)
    weather = random.random()
    if weather < 0.2:
        image = image.clip(0) ** random.uniform(1, 1.6) * random.uniform(0.25, 0.6)
    elif weather < 0.3:
        fog = np.linspace(1, 0.4, len(image), dtype=np.float32) * random.uniform(0.3, 0.7)
        image += (0.75 - image) * fog[:, None, None]
    elif weather < 0.6:
        image *= random.uniform(0.6, 1.25)
    if random.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.6, 1.8))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 98))]
    data = cv2.imencode(".jpg", (255 * image).clip(0, 255).astype(np.uint8)[..., ::-1], quality)[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def varied(
    scene: Scene,
    size_wh: tuple[int, int],
    near: bool,
    cut_outs: Sequence[Floats],
    random: Generator,
) -> Scene:
    """Returns an augmented view of this size. With `near`, it is a zoom on the far road."""
    scene = window(scene, _random_region(scene, size_wh, near, random), size_wh)
    scene = _with_pasted_objects(
        _flipped(scene) if random.random() < 0.5 else scene, cut_outs, random
    )
    return replace(scene, rgb=weathered(scene.rgb, random))
