"""Where the segmenter looks, and how its views become one map of the frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ovood_ros.config.segmenter import SegmenterConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.frames import View
from ovood_ros.parameters import Parameters
from ovood_ros.runtime.arrays import Array
from ovood_ros.views import zoom_view

PATCH_PX = 14
"""The side of the backbone's patch."""
MAP_SIDE_PX = 1024
"""The long side of the frame's anomaly map, unless the frame is smaller."""


class ViewMaps(NamedTuple):
    """The decoder's `Logits` for one view, on the host. Each spans the view's region."""

    view: View
    anomaly: Floats
    road: Floats
    hidden: Floats


class ViewParameters(Parameters):
    above_road: float
    """The share of a strip that lies above the road's far end."""
    max_magnification: float
    """A strip enlarges the frame by at most this, as in training."""
    finer_weight: float
    """Where two views overlap, the share of the finer one in the logit."""
    coarser_floor: float
    """The coarser one counts as at least this logit, since it cannot see a small object."""
    feather_share: float
    """A strip's weight fades out towards its inner edges, over this share of its height."""


def strips(
    rgb: Pixels, far_xy: tuple[float, float], config: SegmenterConfig, p: ViewParameters
) -> list[View]:
    """Views of the far road, coarsest first. A small frame has fewer, since they would be alike."""
    size_wh = config.zoom_width_px, config.zoom_height_px
    least_share = size_wh[0] / p.max_magnification / max(rgb.shape[:2])
    if least_share > 1:
        patches = max(1, round(size_wh[0] / least_share / PATCH_PX))
        size_wh, least_share = (patches * PATCH_PX, size_wh[1]), 1
    shares = sorted({max(share, least_share) for share in config.zoom_shares}, reverse=True)
    return [zoom_view(rgb, far_xy, share, size_wh, p.above_road) for share in shares]


def in_windows(pictures: Array, windows: int) -> Array:
    """Splits the last axis, the width, into (windows, width of one) between patches."""
    count = math.gcd(windows, pictures.shape[-1] // PATCH_PX)
    return pictures.reshape(*pictures.shape[:-1], count, -1)


def blend(views: Sequence[ViewMaps], p: ViewParameters) -> Floats:
    """The anomaly logits of the whole frame, from those of its views, coarsest first."""
    height, width = views[0].view.rgb.shape[:2]
    scale = min(1, MAP_SIDE_PX / max(width, height))
    columns, rows = max(1, round(scale * width)), max(1, round(scale * height))
    logits = np.asarray(cv2.resize(views[0].anomaly, (columns, rows)))
    for view, finer, _, _ in views[1:]:
        exact = np.array(view.region_xyxy) * np.tile([columns / width, rows / height], 2)
        left, top, right, bottom = exact.round().astype(int).tolist()
        if right <= left or bottom <= top:
            continue
        # The strip's corners fall between the map's cells, and small boxes need that precision.
        step = (exact[2:] - exact[:2]) / finer.shape[::-1]
        shift = exact[:2] - (left, top) + step / 2 - 0.5
        matrix = np.array([[step[0], 0, shift[0]], [0, step[1], shift[1]]])
        size_wh = right - left, bottom - top
        placed = cv2.warpAffine(finer, matrix, size_wh, borderMode=cv2.BORDER_REPLICATE)
        feather = max(p.feather_share * size_wh[1], 1)
        weight = np.minimum(
            _fade(size_wh[1], top > 0, bottom < rows, feather)[:, None],
            _fade(size_wh[0], left > 0, right < columns, feather),
        )
        part = logits[top:bottom, left:right]
        mixed = cv2.addWeighted(
            placed, p.finer_weight, np.maximum(part, p.coarser_floor), 1 - p.finer_weight, 0
        )
        part += weight * (mixed - part)
    return np.asarray(logits, np.float32)


def _fade(length: int, at_start: bool, at_end: bool, feather: float) -> Floats:
    rising = ((np.arange(length, dtype=np.float32) + 0.5) / feather).clip(max=1)
    return np.asarray(
        (rising if at_start else 1) * (rising[::-1] if at_end else np.ones_like(rising))
    )
