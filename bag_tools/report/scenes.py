"""A frame with marks on it. The browser draws the marks, so they stay sharp at any size."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np

from bag_tools.runs.record import FrameRecord

ASPECT = 5 / 3
CONTEXT = 3.0
"""A close-up is this many times as large as its object."""
MIN_WIDTH_PX = 200
SPECK = 0.04
"""An object under this share of a view's width gets a ring."""
Kind = Literal["focus", "published", "truth", "drawn"]


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def of(cls, box_xyxy: Iterable[float]) -> Rectangle:
        x1, y1, x2, y2 = map(float, box_xyxy)
        return cls(*(round(value, 1) for value in (x1, y1, x2 - x1, y2 - y1)))

    def overlaps(self, other: Rectangle) -> bool:
        return -other.width < other.x - self.x < self.width and (
            -other.height < other.y - self.y < self.height
        )

    def at_least(self, width: float) -> Rectangle:
        """Widened about its middle."""
        more = max(0, width - self.width)
        return self._replace(x=self.x - more / 2, width=self.width + more)

    @property
    def path(self) -> str:
        return f"M{self.x} {self.y}h{self.width}v{self.height}h{-self.width}z"


@dataclass(frozen=True)
class Mark:
    kind: Kind
    box: Rectangle
    mask: Any = None
    """Booleans that span the box."""

    @property
    def outline(self) -> str:
        """The mask's edge as an SVG path."""
        if self.mask is None:
            return ""
        # A contour runs through the middle of the outer cells, so small cells keep it exact.
        zoom = max(1, 256 // max(self.mask.shape))
        cells = np.kron(self.mask, np.ones((zoom, zoom))).astype(np.uint8, order="C")
        contours, _ = cv2.findContours(cells, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        scale = np.divide(self.box[2:], cells.shape[::-1])
        rings = ((contour[:, 0] + 0.5) * scale + self.box[:2] for contour in contours)
        return "".join(f"M{' '.join(f'{x:.1f} {y:.1f}' for x, y in ring)}z" for ring in rings)


@dataclass(frozen=True)
class Scene:
    record: FrameRecord | None
    centre: Rectangle
    """What a close-up shows."""
    marks: Sequence[Mark]
    caption: str = ""

    def close_up(self, size_wh: Sequence[float]) -> Rectangle:
        x, y, width, height = self.centre
        wanted = max(MIN_WIDTH_PX, CONTEXT * width, CONTEXT * height * ASPECT)
        crop_wh = np.minimum([wanted, wanted / ASPECT], size_wh).round()
        middle = np.array([x + width / 2, y + height / 2])
        left_top = np.clip(middle - crop_wh / 2, 0, size_wh - crop_wh).round()
        return Rectangle(*(int(value) for value in (*left_top, *crop_wh)))


class Picture(NamedTuple):
    url: str
    extent: Rectangle
    """The part of the frame that it holds."""
    shared_as: str = ""
    """The id under which a page holds it once for several views."""


@dataclass(frozen=True)
class View:
    """A region of a scene, ready for the template."""

    scene: Scene
    region: Rectangle
    picture: Picture

    @property
    def placement(self) -> str:
        """CSS that moves and scales the picture so that the region fills its element."""
        extent, (x, y, width, height) = self.picture.extent, self.region
        return (
            f"left:{(extent.x - x) / width:.3%};top:{(extent.y - y) / height:.3%};"
            f"width:{extent.width / width:.3%};height:{extent.height / height:.3%}"
        )

    @property
    def marks(self) -> list[Mark]:
        return [mark for mark in self.scene.marks if mark.box.overlaps(self.region)]

    def ring_radius(self, box: Rectangle) -> float:
        """0 for a box that is large enough to be seen."""
        speck = SPECK * self.region.width
        return round(speck, 1) if max(box.width, box.height) < speck else 0


def marks_of(kind: Kind, boxes_xyxy: Iterable[Iterable[float]], but: Rectangle) -> list[Mark]:
    return [Mark(kind, box) for box in map(Rectangle.of, boxes_xyxy) if box != but]
