"""Which parts of a frame the detector looks at, and how their boxes get back to the frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ovood_ros.augment import Warped, mirrored, turned
from ovood_ros.config.schema import ViewsConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.protocol import Proposals, View

STEP_PX = 32
FAR_ROAD_XY = (0.5, 0.42)
"""Where the road is taken to end when nothing says otherwise."""
ABOVE_ROAD = 0.25
"""The share of a zoomed view that lies above the road's far end."""
EDGE = 0.01


@dataclass(frozen=True)
class PlacedView:
    view: View
    warp: Warped | None = None

    def in_source(self, proposals: Proposals) -> Proposals:
        """Boxes in source pixels. One that an inner edge of the view cuts scores 0."""
        left, top, right, bottom = self.view.region_xyxy
        height, width = self.view.rgb.shape[:2]
        # Corners come first here, as NumPy is slow along a last axis of four.
        unit = np.ascontiguousarray(proposals.boxes_xyxy.transpose(2, 0, 1))
        scores = proposals.scores
        for corner, inner in enumerate((left > 0, top > 0, right < width, bottom < height)):
            if inner:
                scores = scores * (unit[corner] >= EDGE if corner < 2 else unit[corner] <= 1 - EDGE)
        span = np.array([(right - left, bottom - top) * 2, (left, top) * 2], np.float32)
        boxes: Floats = (unit * span[0, :, None, None] + span[1, :, None, None]).transpose(1, 2, 0)
        return Proposals(self.warp.boxes_in_source(boxes) if self.warp else boxes, scores)


@dataclass(frozen=True)
class Sight:
    """A frame as the detector has encoded it, whatever the prompts. The whole frame comes first."""

    views: Sequence[PlacedView]
    features: Sequence[Any]


def whole_view(rgb: Pixels, side_px: int) -> View:
    if not side_px:
        return View.whole(rgb)
    height, width = rgb.shape[:2]
    steps = side_px / STEP_PX / max(width, height)
    columns, rows = (max(1, int(side * steps + 0.5)) for side in (width, height))
    return View.whole(rgb, (columns * STEP_PX, rows * STEP_PX))


def zoom_view(rgb: Pixels, far_xy: tuple[float, float], share: float, config: ViewsConfig) -> View:
    """`far_xy` is in shares of the frame; the view slides to stay inside it."""
    height, width = rgb.shape[:2]
    size_wh = config.zoom_width_px, config.zoom_height_px
    scale = min(share * max(width, height) / size_wh[0], width / size_wh[0], height / size_wh[1])
    view_w, view_h = (max(1, round(side * scale)) for side in size_wh)
    left = min(max(round(far_xy[0] * width - view_w / 2), 0), width - view_w)
    top = min(max(round(far_xy[1] * height - ABOVE_ROAD * view_h), 0), height - view_h)
    return View(rgb, (left, top, left + view_w, top + view_h), size_wh)


def plan_views(
    rgb: Pixels, config: ViewsConfig, far_xy: tuple[float, float] | None = None
) -> list[PlacedView]:
    """The whole frame comes first."""
    x, y = far_xy or FAR_ROAD_XY

    def looks(picture: Pixels, far_x: float, warp: Warped | None) -> list[PlacedView]:
        shares = config.zoom_shares if config.zoom else []
        zooms = [zoom_view(picture, (far_x, y), share, config) for share in shares]
        return [PlacedView(view, warp) for view in (whole_view(picture, config.side_px), *zooms)]

    views = looks(rgb, x, None)
    if config.flip:
        mirror = mirrored(rgb)
        views += looks(mirror.rgb, 1 - x, mirror)
    warps = [turned(rgb, angle) for angle in config.rotations_deg]
    return views + [PlacedView(whole_view(warp.rgb, config.side_px), warp) for warp in warps]
