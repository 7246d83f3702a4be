"""Which parts of a frame the detector looks at, and how their boxes get back to the frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ovood_ros.config.schema import ViewsConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.frames import STEP_PX, Segmentation, View
from ovood_ros.geometry.warps import Warped, mirrored, turned

USUAL_SIZE_WH = (1920, 1080)
FAR_ROAD_XY = (0.5, 0.42)
"""Where the road is taken to end when nothing says otherwise."""


@dataclass(frozen=True)
class PlacedView:
    """A view, and the way from it back to the frame."""

    view: View
    warp: Warped | None = None
    """Set if the view is of a mirrored or turned copy of the frame."""
    edge_margin: float = 0.0
    """As `views.edge_margin`."""

    def in_source(self, proposals: Proposals) -> Proposals:
        """Boxes in source pixels. One that an inner edge of the view cuts scores 0."""
        left, top, right, bottom = self.view.region_xyxy
        height, width = self.view.rgb.shape[:2]
        # Corners come first here, as NumPy is slow along a last axis of four.
        unit = np.ascontiguousarray(proposals.boxes_xyxy.transpose(2, 0, 1))
        scores, margin = proposals.scores, self.edge_margin
        for corner, inner in enumerate((left > 0, top > 0, right < width, bottom < height)):
            if inner:
                edge = unit[corner]
                scores = scores * (edge >= margin if corner < 2 else edge <= 1 - margin)
        span = np.array([(right - left, bottom - top) * 2, (left, top) * 2], np.float32)
        boxes: Floats = (unit * span[0, :, None, None] + span[1, :, None, None]).transpose(1, 2, 0)
        return Proposals(self.warp.boxes_in_source(boxes) if self.warp else boxes, scores)

    def resample(self, mask: Floats, frame_wh: tuple[int, int], size_wh: tuple[int, int]) -> Floats:
        """The part of a mask of the whole frame that this view shows, at `size_wh`."""
        left, top, right, bottom = self.view.region_xyxy
        to_picture = _scaling((right - left) / size_wh[0], (bottom - top) / size_wh[1], left, top)
        to_frame = np.vstack([self.warp.to_source, (0, 0, 1)]) if self.warp else np.eye(3)
        # OpenCV counts from the centre of the first pixel, and regions from its corner.
        to_mask = _scaling(mask.shape[1] / frame_wh[0], mask.shape[0] / frame_wh[1], -0.5, -0.5)
        matrix = to_mask @ to_frame @ to_picture @ _scaling(1, 1, 0.5, 0.5)
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        return np.asarray(cv2.warpAffine(mask, matrix[:2], size_wh, flags=flags, borderMode=border))


def _scaling(x: float, y: float, shift_x: float, shift_y: float) -> Floats:
    return np.array([[x, 0, shift_x], [0, y, shift_y], [0, 0, 1]], float)


@dataclass(frozen=True)
class FrameFeatures:
    """A frame as the detector has encoded it, whatever the prompts. The whole frame comes first."""

    views: Sequence[PlacedView]
    features: Sequence[Any]
    """For each view, as `Detector.encode_views` gives them."""
    segmentation: Segmentation | None = None
    """The segmenter's maps, where it runs."""

    @property
    def size_wh(self) -> tuple[int, int]:
        height, width = self.views[0].view.rgb.shape[:2]
        return width, height


def whole_view(rgb: Pixels, side_px: int, step_px: int = STEP_PX) -> View:
    if not side_px:
        return View.whole(rgb)
    height, width = rgb.shape[:2]
    steps = side_px / step_px / max(width, height)
    columns, rows = (max(1, int(side * steps + 0.5)) for side in (width, height))
    return View.whole(rgb, (columns * step_px, rows * step_px))


def zoom_view(
    rgb: Pixels,
    far_xy: tuple[float, float],
    share: float,
    size_wh: tuple[int, int],
    above_road: float,
) -> View:
    """`far_xy` is in shares of the frame; the view slides to stay inside it."""
    height, width = rgb.shape[:2]
    scale = min(share * max(width, height) / size_wh[0], width / size_wh[0], height / size_wh[1])
    view_w, view_h = (max(1, round(side * scale)) for side in size_wh)
    left = min(max(round(far_xy[0] * width - view_w / 2), 0), width - view_w)
    top = min(max(round(far_xy[1] * height - above_road * view_h), 0), height - view_h)
    return View(rgb, (left, top, left + view_w, top + view_h), size_wh)


def plan_views(
    rgb: Pixels, config: ViewsConfig, far_xy: tuple[float, float] | None = None
) -> list[PlacedView]:
    """The whole frame comes first."""
    x, y = far_xy or FAR_ROAD_XY

    def views_of(picture: Pixels, far_x: float, warp: Warped | None) -> list[PlacedView]:
        shares = config.zoom_shares if config.zoom else []
        shape = config.zoom_size_wh, config.zoom_above_road
        zooms = [zoom_view(picture, (far_x, y), share, *shape) for share in shares]
        whole = whole_view(picture, config.side_px)
        return [PlacedView(view, warp, config.edge_margin) for view in (whole, *zooms)]

    views = views_of(rgb, x, None)
    if config.flip:
        mirror = mirrored(rgb)
        views += views_of(mirror.rgb, 1 - x, mirror)
    warps = [turned(rgb, angle) for angle in config.rotations_deg]
    return views + [PlacedView(whole_view(warp.rgb, config.side_px), warp) for warp in warps]
