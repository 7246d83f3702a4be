"""Makes one training view: a crop of a street, things pasted on, and another camera's faults."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training.segmenter import pasting
from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.bonnets import add_bonnet
from bag_tools.training.segmenter.canvas import Box, Canvas
from bag_tools.training.segmenter.objects import Objects
from bag_tools.training.segmenter.visibility import obscure
from ovood_ros.detections import Floats, Pixels
from ovood_ros.road.estimate import far_end


def _region(frame: Background, shape: Any, size_wh: Any, zoomed: bool, random: Generator) -> Box:
    """Most of the frame, or a strip around the road's far end, a real hazard or a road user."""
    anchor: Any
    full = np.array(shape[1::-1])
    if not zoomed:
        aspect = size_wh[0] / size_wh[1] * np.exp(random.normal(0, 0.07))
        size = (
            min(full[0], full[1] * aspect)
            * min(random.uniform(0.6, 1.2), 1)
            / np.array([1, aspect])
        )
        corner = (full - size) * (random.random(), random.random() ** 0.4)
    else:
        scale = min(np.exp(random.uniform(-0.35, 0.95)), *(full / size_wh))
        size, anchor = np.array(size_wh) * scale, (far_end(frame.road) or (0.5, 0.5)) * full
        above = random.uniform(-0.15, 0.45)
        if frame.objects is not None and frame.objects[::4, ::4].any() and random.random() < 0.7:
            rows, columns = np.nonzero(frame.objects[::4, ::4])
            at = random.integers(len(rows))
            anchor, above = 4 * np.array([columns[at], rows[at]]), random.uniform(0.2, 0.8)
        elif len(frame.users_xyxy) and random.random() < 0.25:  # Wheels and legs are no hazard.
            x1, _, x2, y2 = frame.users_xyxy[random.integers(len(frame.users_xyxy))]
            anchor, above = np.array([(x1 + x2) / 2, y2]), random.uniform(0.3, 0.8)
        corner = (anchor - size * (random.uniform(0.1, 0.9), above)).clip(0, (full - size).clip(0))
    left, top, right, bottom = np.concatenate([corner, corner + size]).clip(0).astype(int).tolist()
    return left, top, right, bottom


def through_a_camera(rgb: Floats, random: Generator) -> Pixels:
    """Other colours, contrast, sharpness, noise and compression."""
    saturation = random.uniform(0.5, 1.4) * (random.random() > 0.04)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gains = np.exp(random.normal(0, 0.06, (3, 1)) + random.normal(0, 0.12))
    image: Any = cv2.transform(rgb.clip(0, 255), gains * mixing).clip(0, 255).astype(np.uint8)
    curve = np.linspace(0, 1, 256) ** np.exp(random.normal(-0.12, 0.25))
    black, white = random.uniform(-40, 35, 1).clip(0), random.uniform(170, 400, 1).clip(0, 255)
    image = cv2.LUT(image, (black + (white - black) * curve).astype(np.uint8))
    if (lens := random.random()) < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.1))
    elif lens < 0.45:
        amount = random.uniform(0.3, 1.3)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1), -amount, 0)
    if random.random() < 0.5:
        grain = random.uniform(0.5, 4) * random.standard_normal((*image.shape[:2], 1), np.float32)
        image = (image + grain).clip(0, 255).astype(np.uint8)
    if random.random() < 0.6:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 98))]
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return np.asarray(image)


def training_view(
    frame: Background, objects: Objects, size_wh: tuple[int, int], zoomed: bool, random: Generator
) -> tuple[Pixels, Canvas]:
    """The picture, and the canvas with its labels."""
    rgb = frame.rgb()
    canvas = Canvas.of(
        frame, rgb, _region(frame, rgb.shape, size_wh, zoomed, random), size_wh, random
    )
    if frame.objects is None or random.random() < 0.4:
        pasting.harmless(canvas, objects, random)
        scene = random.random()
        if scene < 0.14:
            pasting.spill(canvas, objects, random, herd=scene < 0.06)
        if scene < 0.85:
            pasting.scatter(canvas, objects, int(random.integers(1, 7)), random)
        if random.random() < (0.1 if zoomed else 0.3):
            pasting.huge(canvas, objects, random)
    if random.random() < (0.06 if zoomed else 0.35):
        add_bonnet(canvas, random)
    # A real frame's blown-out road may or may not hide something, so it teaches neither.
    blown_out = canvas.rgb.min(axis=2) > 248
    if random.random() < (0.08 if zoomed else 0.4):
        obscure(canvas, random)
    canvas.unsure = np.maximum(canvas.unsure, (canvas.hidden > 0.3) * canvas.anomaly)
    canvas.hidden[blown_out & (canvas.hidden < 0.5)] = np.nan
    return through_a_camera(canvas.rgb, random), canvas
