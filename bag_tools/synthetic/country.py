"""Renders a short drive along a country road, and writes it as a COCO dataset."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bag_tools.synthetic.things import THINGS, Thing
from ovood_ros.detections import Floats, Pixels
from ovood_ros.wire.images import encode_jpeg

WIDTH, HEIGHT = 1280, 720
FOCAL_PX = 1100
HORIZON = 270
CAMERA_HEIGHT_M = 1.4
LENGTH_M = 11.0
SUN = np.array([-0.5, 0.75, -0.43])
HAZE = np.array([0.74, 0.8, 0.86])


def write_drive(folder: Path, frames: int = 10) -> None:
    (folder / "images").mkdir(parents=True)
    landscape = _Landscape()
    images: list[dict[str, Any]] = []
    objects: list[dict[str, Any]] = []
    for index, driven_m in enumerate(np.linspace(0, LENGTH_M, frames)):
        picture = landscape.seen_from(driven_m)
        for thing in sorted(THINGS, key=lambda thing: -thing.place_xz[1]):
            box = _draw(picture, thing, driven_m)
            objects.append({"image_id": index, "category_id": THINGS.index(thing), "bbox": box})
        name = f"synthetic_{index:02}.jpg"
        (folder / "images" / name).write_bytes(encode_jpeg(_developed(picture), 95))
        images.append({"id": index, "file_name": name, "width": WIDTH, "height": HEIGHT})
    categories = [{"id": number, "name": thing.name} for number, thing in enumerate(THINGS)]
    coco = {"images": images, "annotations": objects, "categories": categories}
    (folder / "truth.json").write_text(json.dumps(coco))


def _developed(picture: Floats) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(cv2.GaussianBlur(picture, (3, 3), 0.6), alpha=255))


class _Landscape:
    def __init__(self) -> None:
        self._tile = np.random.default_rng(0).standard_normal((256, 256), np.float32)
        self._backdrop = self._sky_and_woods()

    def _noise(self, x: Any, y: Any, octaves: int = 1) -> Floats:
        """Smooth, with features about one unit wide, and each octave half as large and strong."""
        x, y = (np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(x, y))
        layers = [
            cv2.remap(self._tile, x * k % 256, y * k % 256, cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
            / k**0.7
            for k in (2**octave for octave in range(octaves))
        ]
        return np.asarray(sum(layers))

    def _sky_and_woods(self) -> Floats:
        up, x = np.arange(HORIZON, 0, -1)[:, None], np.arange(WIDTH)
        sky = _mixed(HAZE, (0.33, 0.53, 0.84), up / 260 + 0 * x)
        sky = _mixed(sky, (0.96, 0.96, 0.97), self._noise(x / 260, up / 55, 5) / 2 - 0.15)
        sky = _mixed(sky, (0.48, 0.58, 0.66), 48 + 9 * self._noise(x / 230, [[7]], 4) - up)
        tops = 14 + abs(x - WIDTH / 2) / 6 + 7 * self._noise(x / 45, up / 45, 5)
        leaves = (1 + 0.22 * self._noise(x / 14, up / 11, 4)) * (0.6 + 0.5 * up / tops.clip(10))
        return _mixed(sky, leaves[..., None] * (0.17, 0.26, 0.13), tops - up)

    def seen_from(self, driven_m: float) -> Floats:
        """(HEIGHT, WIDTH, 3) in 0..1."""
        down = np.arange(HEIGHT - HORIZON)[:, None] + 0.5
        pixel_m = CAMERA_HEIGHT_M / down
        x, z = (np.arange(WIDTH) - WIDTH / 2) * pixel_m, FOCAL_PX * pixel_m + driven_m
        grain = self._noise(45 * x, 12 * z) * np.minimum(down / 200, 1)
        patches = self._noise(x / 1.5, z / 5, 4)
        ground = (1 + 0.05 * patches + 0.08 * grain)[..., None] * (0.4, 0.4, 0.41)
        edge_m = abs(x + 1.6)
        paint_m = np.minimum(abs(edge_m - 3.5), edge_m + (z % 9 > 4))
        ground = _mixed(ground, (0.86, 0.86, 0.82), 0.85 * ((0.07 - paint_m) / pixel_m).clip(0, 1))
        grass = (1 + 0.1 * patches + 0.25 * grain)[..., None] * (0.33, 0.42, 0.18)
        ground = _mixed(ground, grass, (edge_m - 3.95 + 0.03 * patches + 0.04 * grain) / 0.08)
        ground = _mixed(ground, HAZE, np.minimum(1.5 / down, 0.3) + 0 * x)
        return np.vstack([self._backdrop, ground]).astype(np.float32)


def _mixed(under: Any, over: Any, share: Any) -> Floats:
    return np.asarray(under + np.clip(share, 0, 1)[..., None] * (np.asarray(over) - under))


def _march(thing: Thing, points: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Follow rays to the surface: where they end, and how near to it they came."""
    nearest = np.full(len(points), np.inf)
    for _ in range(40):
        distance = np.minimum(thing.distance(*points.T), 1)
        nearest = np.minimum(nearest, np.where(points[:, 1] >= 0, distance, np.inf))
        points = points + distance[:, None] * directions
    return points, nearest


def _draw(picture: Floats, thing: Thing, driven_m: float) -> list[int]:
    """Draws the thing and its shadow; returns its box as x, y, width, height."""
    eye = np.array([-thing.place_xz[0], CAMERA_HEIGHT_M, driven_m - thing.place_xz[1]])
    reach = thing.radius_m + thing.height_m
    corners = np.array(np.meshgrid([-reach, reach], [0, thing.height_m], [-reach, reach]))
    x, y, z = corners.reshape(3, -1) - eye[:, None]
    columns = (WIDTH / 2 + FOCAL_PX * x / z).clip(0, WIDTH).astype(int)
    rows = (HORIZON - FOCAL_PX * y / z).clip(0, HEIGHT).astype(int)
    v, u = np.mgrid[rows.min() : rows.max(), columns.min() : columns.max()].reshape(2, -1)
    rays = np.column_stack([u + 0.5 - WIDTH / 2, HORIZON - v - 0.5, np.full(len(u), FOCAL_PX)])
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)

    ground = eye - rays * (CAMERA_HEIGHT_M / rays[:, 1:2]) + (0, 1e-6, 0)
    picture[v, u] *= 0.45 + 0.55 * (_march(thing, ground, SUN)[1] / 0.04).clip(0, 1)[:, None]
    points, nearest = _march(thing, eye + rays * (np.linalg.norm(eye) - reach), rays)
    hit = nearest < 0.003
    points, v, u = points[hit], v[hit], u[hit]
    slopes = [
        thing.distance(*(points + d).T) - thing.distance(*(points - d).T) for d in np.eye(3) / 200
    ]
    sunlit = (SUN @ slopes / np.linalg.norm(slopes, axis=0).clip(1e-9)).clip(0)
    picture[v, u] = thing.colour(*points.T) * (0.45 + 0.6 * sunlit[:, None])
    return [int(number) for number in (u.min(), v.min(), np.ptp(u) + 1, np.ptp(v) + 1)]
