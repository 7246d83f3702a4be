"""One frame's ground truth, the same for every layout."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import areas

Flags = NDArray[np.bool_]
Mask = NDArray[np.uint16]

OTHER, ROAD, VOID, FIRST_OBJECT = range(4)
"""The values of a `Mask`; object k has `FIRST_OBJECT + k`."""


class Kind(IntEnum):
    HAZARD = 0
    ROAD_USER = 1
    NON_HAZARD = 2
    """Labelled as something that a car can drive over."""


@dataclass(frozen=True)
class Truth:
    size_wh: tuple[int, int]
    """(0, 0) where the labels do not say."""
    boxes_xyxy: Floats
    """(N, 4) around the pixels, so that one pixel is 1 wide."""
    areas: Floats
    """(N,) for the size bands: the box's, unless a COCO file gives another."""
    classes: tuple[str, ...]
    kinds: NDArray[np.uint8]
    crowd: Flags
    has_road: bool = False
    load_mask: Callable[[], Mask] | None = field(default=None, compare=False)
    in_shares: bool = False
    """The boxes are shares of the frame, whose size is not known yet."""
    tracks: tuple[int | str | None, ...] = ()
    """For each object, its id in all frames of a sequence. Empty if the labels have no tracks."""
    ranges_m: tuple[float | None, ...] = ()
    """For each object, its distance on the ground. Empty if the labels do not say."""

    @classmethod
    def of(cls, boxes_xyxy: ArrayLike, size_wh: tuple[int, int] = (0, 0), **more: Any) -> Truth:
        """Plain hazards, except where `more` gives other fields."""
        boxes = np.asarray(boxes_xyxy, np.float64).reshape(-1, 4)
        count = len(boxes)
        return cls(
            size_wh,
            boxes,
            np.asarray(more.pop("areas", areas(boxes)), np.float64),
            tuple(more.pop("classes", ["hazard"] * count)),
            np.asarray(more.pop("kinds", [Kind.HAZARD] * count), np.uint8),
            np.asarray(more.pop("crowd", [False] * count), bool),
            **more,
        )

    @classmethod
    def of_masks(
        cls,
        instances: NDArray[Any],
        road: Flags | None = None,
        void: Flags | None = None,
        min_pixels: int = 1,
        describe: Callable[[int], tuple[str, Kind]] = lambda _: ("hazard", Kind.HAZARD),
    ) -> Truth:
        """An object for each value of `instances` but 0. One under `min_pixels` becomes void."""
        height, width = instances.shape
        mask = np.zeros((height, width), np.uint16)
        for zone, value in ((road, ROAD), (void, VOID)):
            if zone is not None:
                mask += zone * np.uint16(value)
        pixels = np.flatnonzero(instances != 0)
        pixels = pixels[np.argsort(instances.flat[pixels], kind="stable")]
        values, starts = np.unique(instances.flat[pixels], return_index=True)
        boxes: list[tuple[int, int, int, int]] = []
        described = []
        for value, own in zip(values, np.split(pixels, starts[1:]), strict=False):
            mask.flat[own] = FIRST_OBJECT + len(boxes) if len(own) >= min_pixels else VOID
            if len(own) >= min_pixels:
                rows, columns = np.divmod(own, width)
                boxes.append((columns.min(), rows[0], columns.max() + 1, rows[-1] + 1))
                described.append(describe(int(value)))
        return cls.of(
            boxes,
            (width, height),
            classes=[name for name, _ in described],
            kinds=[kind for _, kind in described],
            has_road=road is not None,
            load_mask=lambda: mask,
        )

    def in_pixels(self, size_wh: tuple[int, int]) -> Truth:
        """For a frame of this size. Labels that are in pixels already stay as they are."""
        if not (self.in_shares and all(size_wh)):
            return self
        # A share has few digits, and rounding keeps a box of 32 px from being one of 31.9999.
        boxes = (self.boxes_xyxy * (size_wh * 2)).round(2)
        return replace(self, size_wh=size_wh, boxes_xyxy=boxes, areas=areas(boxes), in_shares=False)

    @property
    def hazards_xyxy(self) -> Floats:
        hazards: Floats = self.boxes_xyxy[(self.kinds == Kind.HAZARD) & ~self.crowd]
        return hazards

    @property
    def objects(self) -> Flags | None:
        """(height, width), like `road` and `void`; None where the layout has no such label."""
        return self.load_mask() >= FIRST_OBJECT if self.load_mask else None

    @property
    def road(self) -> Flags | None:
        """The free road, without the objects on it."""
        return np.equal(self.load_mask(), ROAD) if self.load_mask and self.has_road else None

    @property
    def void(self) -> Flags | None:
        return np.equal(self.load_mask(), VOID) if self.load_mask else None


def components(objects: Flags) -> NDArray[Any]:
    """Numbers the 8-connected regions from 1."""
    return cv2.connectedComponents(objects.view(np.uint8), connectivity=8)[1]
