"""Pastes generated obstacles on the user's frames, as faint and as grainy as those frames are."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training import sprites
from bag_tools.training.segmenter import pasting
from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.canvas import Box, Canvas
from bag_tools.training.segmenter.objects import restyled, toy_vehicle
from ovood_ros.detections import Floats, Pixels

DAYLIGHT_GROUND, DAYLIGHT_RANGE = 100, 90
"""In grey levels: the road by day, and the range of a row of the picture in clear air."""
HUGE_SHARE = 0.1


class Obstacles:
    """Each is drawn anew, so the check never meets one that the fit has learned from."""

    def hazard(self, random: Generator, large: bool = False) -> Floats:
        draw = (sprites.solid, sprites.contraption, toy_vehicle)[
            random.choice(3, p=(0.8, 0.1, 0.1))
        ]
        return restyled(draw(random), random)


class MatchedCanvas(Canvas):
    """Darkness and fog take as much contrast from an obstacle as from the picture around it."""

    smooth: Any
    """The grey levels before anything was pasted, without their noise."""
    contrast = 1.0
    """Of the obstacle that is being pasted, as a share of that by day."""

    def lit(self, sprite: Floats, box: Box, random: Generator) -> Floats:
        ground, y = self.brightness(box), min(max(box[3], 1), len(self.rgb))
        low, high = np.percentile(self.smooth[max(y - 6, 0) : y + 6], [1, 99])
        clearness = max((high - low) / DAYLIGHT_RANGE, 0.12) ** random.uniform(0.5, 1.1)
        light = min(ground.mean() / DAYLIGHT_GROUND, clearness, 1.2)
        self.contrast = float(light * np.exp(random.normal(0, 0.25)))
        grey = sprite[..., :3].mean(axis=2, keepdims=True)
        rgb = grey + (sprite[..., :3] - grey) * random.uniform(0.4, 1)
        tint = ground / max(ground.mean(), 1)
        rgb = ground + self.contrast * tint * (rgb - random.uniform(70, 140))
        return np.dstack([rgb.clip(0, 255), sprite[..., 3]]).astype(np.float32)

    def shade(self, sprite: Floats, box: Box, random: Generator) -> None:
        """Fog fills a shadow in."""
        depth = self.contrast * DAYLIGHT_GROUND / max(self.brightness(box).mean(), 1)
        super().shade(sprite * np.array([1, 1, 1, min(depth, 1)], np.float32), box, random)


def with_obstacles(frame: Background, count: int, random: Generator) -> tuple[Pixels, Floats]:
    """The frame with about `count` obstacles, and their boxes."""
    rgb = frame.rgb()
    size_wh = rgb.shape[1], rgb.shape[0]
    canvas = cast(MatchedCanvas, MatchedCanvas.of(frame, rgb, (0, 0, *size_wh), size_wh, random))
    canvas.smooth = cv2.blur(cv2.cvtColor(canvas.rgb, cv2.COLOR_RGB2GRAY), (7, 7))
    canvas.blur_px = random.uniform(0.3, 1)
    # Without the sensor's noise, an obstacle would give itself away by being smooth.
    detail = canvas.rgb - cv2.GaussianBlur(canvas.rgb, (0, 0), 1.5)
    limit = 3.75 * np.median(np.abs(detail[::4, ::4]))
    pasting.scatter(canvas, Obstacles(), count, random)
    if random.random() < HUGE_SHARE:
        pasting.huge(canvas, Obstacles(), random)
    grainy = canvas.rgb + canvas.anomaly[..., None] * detail.clip(-limit, limit)
    boxes = np.reshape(canvas.boxes, (-1, 4)).clip(0, size_wh * 2).astype(np.float32)
    return grainy.clip(0, 255).round().astype(np.uint8), boxes
