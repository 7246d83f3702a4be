"""Which parts of a frame the detector looks at, and how their boxes get back to the frame."""

from dataclasses import dataclass

import numpy as np

from ovood_ros.augment import Warped, mirrored, turned
from ovood_ros.config.schema import ViewsConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.protocol import Proposals, View

STEP_PX = 32
ZOOM_SIZE_WH = (768, 288)
ZOOM_WIDTH = 0.4
EDGE = 0.01


@dataclass(frozen=True)
class PlacedView:
    view: View
    warp: Warped | None = None

    def in_source(self, proposals: Proposals) -> Proposals:
        """Boxes in source pixels. One that an inner edge of the view cuts scores 0."""
        left, top, right, bottom = self.view.region_xyxy
        height, width = self.view.rgb.shape[:2]
        unit = proposals.boxes_xyxy
        inner = np.array([left > 0, top > 0, right < width, bottom < height])
        scores = proposals.scores
        if inner.any():
            near = np.concatenate([unit[..., :2] < EDGE, unit[..., 2:] > 1 - EDGE], axis=-1)
            scores = scores * ~(near & inner).any(axis=-1)
        boxes: Floats = unit * np.array([right - left, bottom - top] * 2, np.float32)
        boxes += np.array([left, top] * 2, np.float32)
        return Proposals(self.warp.boxes_in_source(boxes) if self.warp else boxes, scores)


def whole_view(rgb: Pixels, side_px: int) -> View:
    if not side_px:
        return View.whole(rgb)
    height, width = rgb.shape[:2]
    steps = side_px / STEP_PX / max(width, height)
    columns, rows = (max(1, int(side * steps + 0.5)) for side in (width, height))
    return View.whole(rgb, (columns * STEP_PX, rows * STEP_PX))


def zoom_view(rgb: Pixels, centre_xy: tuple[float, float]) -> View:
    """`centre_xy` is in shares of the frame; the view slides to stay inside it."""
    height, width = rgb.shape[:2]
    view_w = round(ZOOM_WIDTH * width)
    view_h = min(height, round(view_w * ZOOM_SIZE_WH[1] / ZOOM_SIZE_WH[0]))
    left = min(max(round(centre_xy[0] * width - view_w / 2), 0), width - view_w)
    top = min(max(round(centre_xy[1] * height - view_h / 2), 0), height - view_h)
    return View(rgb, (left, top, left + view_w, top + view_h), ZOOM_SIZE_WH)


def plan_views(rgb: Pixels, config: ViewsConfig) -> list[PlacedView]:
    """The whole frame comes first."""
    views = [PlacedView(whole_view(rgb, config.side_px))]
    if config.zoom:
        views.append(PlacedView(zoom_view(rgb, (0.5, 0.4))))
    warps = [mirrored(rgb)] if config.flip else []
    warps += [turned(rgb, angle) for angle in config.rotations_deg]
    return views + [PlacedView(whole_view(warp.rgb, config.side_px), warp) for warp in warps]
