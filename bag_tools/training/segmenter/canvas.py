"""A crop of a real frame, on which things are placed with its perspective, light and lens."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from bag_tools.training.segmenter.backgrounds import Background
from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import inside
from ovood_ros.road.estimate import far_end

CAMERA_HEIGHT_M = 1.3
MIN_DEPTH_PX = 10
"""Nothing stands closer than this to the horizon or to the top of the view."""
Box = tuple[int, int, int, int]


@dataclass
class Canvas:
    """Each array is (height, width) in 0..1, except `rgb`."""

    rgb: Floats
    """(height, width, 3) in 0..255."""
    road: Floats
    anomaly: Floats
    unsure: Floats
    """Where the anomaly label does not count."""
    hidden: Floats
    horizon_y: float
    users_xyxy: Floats
    blur_px: float
    """The softness of the picture's edges, which pasted things are given too."""
    daylight: float
    """How bright a mid-grey object is, over the road around it."""
    sun: tuple[float, float, float]
    """A shadow's slant and length, in heights of its object, and its darkness."""
    boxes: list[Box] = field(default_factory=list)
    """Of the pasted hazards."""

    @classmethod
    def of(
        cls, frame: Background, rgb: Any, region: Box, size_wh: tuple[int, int], random: Generator
    ) -> Canvas:
        """The region of the frame's picture `rgb`, at this size."""
        (left, top, right, bottom), (height, width) = region, rgb.shape[:2]
        scale = np.divide(size_wh, (right - left, bottom - top))

        def cropped(values: Any) -> Floats:
            method = cv2.INTER_AREA if scale[0] < 1 else cv2.INTER_CUBIC
            part = cv2.resize(values[top:bottom, left:right], size_wh, interpolation=method)
            return np.asarray(part, np.float32)

        def placed(boxes: Floats) -> Floats:
            return np.asarray((boxes - (left, top, left, top)) * np.tile(scale, 2))

        road = cv2.resize((255 * frame.road).astype(np.uint8), (width, height))
        blank = np.zeros(size_wh[::-1], np.float32)
        unsure = blank.copy()
        for x1, y1, x2, y2 in (
            (placed(frame.unsure_xyxy) + np.array([-3, -3, 3, 3])).clip(0).astype(int)
        ):
            unsure[y1:y2, x1:x2] = 1
        # A road that reaches the frame's top has its horizon somewhere above it.
        far_y = (far_end(frame.road) or (0.5, 0.5))[1]
        horizon_y = ((far_y - 0.015 if far_y > 0.05 else -0.3) * height - top) * scale[1]
        return cls(
            rgb=cropped(rgb),
            road=cropped(road) / 255,
            anomaly=blank.copy() if frame.objects is None else cropped(frame.objects) / 255,
            unsure=unsure,
            hidden=blank,
            horizon_y=horizon_y,
            users_xyxy=placed(frame.users_xyxy),
            blur_px=random.uniform(0.3, 0.45 + 0.55 * min(scale[0], 1.5)),
            daylight=128 / random.uniform(80, 150),
            sun=(random.normal(0, 0.6), random.normal(0.05, 0.2), random.uniform(-0.4, 0.7)),
        )

    def spot(self, random: Generator, beside: bool = False) -> tuple[int, int] | None:
        """A point on the road, or on the ground beside it. Far rows are as likely as near ones."""
        road = self.road[::2, ::2]
        where = (road > 0.1) & (road < 0.45) if beside else road > 0.65
        rows = np.flatnonzero(where.sum(axis=1) > 2)
        if not len(rows := rows[2 * rows > max(self.horizon_y + MIN_DEPTH_PX, MIN_DEPTH_PX)]):
            return None
        y = rows[int(len(rows) * random.random() ** 1.3)]
        return 2 * int(random.choice(np.flatnonzero(where[y]))), 2 * int(y)

    def px_per_m(self, y: int) -> float:
        return max(y - self.horizon_y, 4) / CAMERA_HEIGHT_M

    def is_free(self, box: Box) -> bool:
        """Whether the box is mostly clear of road users and of the hazards so far."""
        taken = np.concatenate([self.users_xyxy, np.reshape(self.boxes, (-1, 4))])
        return not (inside(np.array([box], float), taken) > 0.3).any()

    def brightness(self, box: Box) -> Floats:
        """(3,) the mean colour of the ground at the box's foot."""
        height, width = self.road.shape
        y, reach = min(max(box[3], 1), height), max(3, (box[2] - box[0]) // 3)
        x1 = min(max(box[0] - reach, 0), width - 1)
        ground = self.rgb[max(y - reach, 0) : y + reach, x1 : max(box[2] + reach, x1 + 1)]
        return np.array(cv2.mean(ground)[:3], np.float32)

    def lit(self, sprite: Floats, box: Box, random: Generator) -> Floats:
        """The sprite under the light, and a part of the colour cast, of the ground at its foot."""
        ground = self.brightness(box) + 4
        tint = (ground / ground.mean()) ** random.uniform(0.2, 0.9)
        gain = np.clip(self.daylight * ground.mean() / 128, 0.35, 1.25) * random.uniform(0.8, 1.2)
        haze = random.uniform(0, 0.2)
        rgb = (1 - haze) * gain * tint * sprite[..., :3] + haze * ground
        return np.dstack([rgb.clip(0, 255), sprite[..., 3]]).astype(np.float32)

    def shade(self, sprite: Floats, box: Box, random: Generator) -> None:
        """Darkens the ground right under the object, and where the sun throws its shadow."""
        x1, y1, x2, y2 = box
        width, height, (slant, length, darkness) = x2 - x1, y2 - y1, self.sun
        black = sprite * np.array([0, 0, 0, 1], np.float32)
        depth = max(1, round(0.12 * min(width, height)))
        contact = black[len(black) // 2 :] * random.uniform(0.1, 0.8)
        self.draw(contact, (x1, y2 - 2 * depth, x2, y2 + (depth + 1) // 2), 0.5 * depth)
        if darkness > 0.1:
            rows, columns = black.shape[:2]
            shift = slant * height * columns / width
            shear = np.array([[1, -shift / rows, max(shift, 0)], [0, 1, 0]])
            cast: Any = cv2.warpAffine(black, shear, (columns + round(abs(shift)), rows)) * darkness
            left, right = round(min(slant, 0) * height), round(max(slant, 0) * height)
            span, y = max(2, round(abs(length) * height)), y2 - depth
            top = y if length > 0 else y - span + depth
            cast = cast[::-1] if length > 0 else cast
            self.draw(cast, (x1 + left, top, x2 + right, top + span), 0.02 * height)

    def draw(
        self, sprite: Floats, box: Box, blur_px: float = 0, label: float | None = None
    ) -> None:
        """Blends the sprite in. Where it covers, the anomaly label becomes `label`, if given."""
        x1, y1, x2, y2 = box
        blur_px = max(blur_px, self.blur_px)
        pad, (height, width) = int(2 * blur_px) + 1, self.road.shape
        left, top = max(x1 - pad, 0), max(y1 - pad, 0)
        right, bottom = min(x2 + pad, width), min(y2 + pad, height)
        if right <= left or bottom <= top:
            return
        weighted = sprite * sprite[..., 3:]
        weighted[..., 3] = sprite[..., 3]
        method = cv2.INTER_AREA if x2 - x1 < sprite.shape[1] else cv2.INTER_LINEAR
        sized = cv2.resize(weighted, (x2 - x1, y2 - y1), interpolation=method)
        padded = cv2.copyMakeBorder(sized, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
        sharp = padded[top - y1 + pad : bottom - y1 + pad, left - x1 + pad : right - x1 + pad]
        soft, area = cv2.GaussianBlur(sharp, (0, 0), blur_px), np.s_[top:bottom, left:right]
        self.rgb[area] = self.rgb[area] * (1 - soft[..., 3:]) + soft[..., :3]
        if label is not None:
            # People who label an object include its thin parts and its small gaps.
            cover = cv2.morphologyEx(
                (2 * sharp[..., 3]).clip(0, 1), cv2.MORPH_CLOSE, np.ones((3, 3))
            )
            self.anomaly[area] += cover * (label - self.anomaly[area])


def standing_box(
    sprite: Floats, foot_xy: tuple[int, int], size_px: float, aspect: float = 1
) -> Box:
    """A box of area `size_px` squared. `aspect` stretches the sprite's width over its height."""
    ratio = np.sqrt(aspect * sprite.shape[1] / sprite.shape[0])
    width, height = max(2, round(size_px * ratio)), max(2, round(size_px / ratio))
    x, y = foot_xy
    return x - width // 2, y - height, x - width // 2 + width, y
