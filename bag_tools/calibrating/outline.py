"""Finds what stays in one place in the picture while the world moves: the vehicle's own parts."""

from typing import Any

import cv2
import numpy as np
from scipy.ndimage import median_filter

from ovood_ros.detections import Floats, Pixels

WIDTH_PX = 640
"""Of the pictures that are compared. Lengths in pixels refer to it."""
NOISE_SLOPE = 1.5
"""In grey levels a pixel. A weaker gradient counts only in part."""
MIN_PERSISTENCE = 0.6
MIN_SLANT = 0.25
"""The sine of an edge's angle to the world's flow. Lane lines stay too, but lie along the flow."""
MIN_STEP = 5.0
"""In grey levels. A reflection in the windscreen is a line, with the same road on both sides."""
MIN_SLOPE_ON_ROAD, MIN_SLOPE_IN_SKY = 5.0, 12.0
"""Of an ornament or a clock. Clouds and reflections can stay in place too, but are softer."""
COLUMN_PX, MARGIN_PX = 4, 4
CLIMB_COST = 0.3
MIN_BONNET_WIDTH = 0.2
NEAR_BORDER = 0.1
AHEAD = np.array([-0.25, -0.2, 0.25, 0.12])
"""The box of the far road and its traffic, around the point ahead, in shares of the frame."""


class Persistence:
    """Running means of pictures and their gradients."""

    def __init__(self) -> None:
        self.count = 0
        self._colours: Any = 0
        self._gradients: Any = 0

    def add(self, rgb: Pixels) -> None:
        size_wh = WIDTH_PX, max(16, round(WIDTH_PX * len(rgb) / rgb.shape[1]))
        small = cv2.resize(rgb, size_wh, interpolation=cv2.INTER_AREA)
        colours: Any = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.8)
        dx, dy = (cv2.Sobel(colours, -1, x, 1 - x, scale=1 / 8)[3:-3, 3:-3] for x in (1, 0))
        # The strongest channel counts, since a red bonnet can be just as bright as the road.
        channel = (dx * dx + dy * dy).argmax(axis=2, keepdims=True)
        gradient = np.pad(np.take_along_axis(dx + 1j * dy, channel, 2)[..., 0], 3)
        unit = gradient / np.hypot(abs(gradient), NOISE_SLOPE)
        # The square of a direction is the same whichever side of the edge is brighter.
        self._gradients += np.stack([gradient, unit, unit**2])
        self._colours += np.stack([colours, colours**2])
        self.count += 1

    def polygons(self, ahead_xy: Floats) -> list[Floats]:
        """`ahead_xy` is where the vehicle drives to. It and the corners are shares of the frame."""
        mean, square = self._colours / self.count
        gradient, unit, axis = self._gradients / self.count
        size_wh = np.array(unit.shape[::-1])
        ahead_x, ahead_y = ahead_xy * size_wh
        rows, columns = np.indices(unit.shape)
        flow = np.angle(columns - ahead_x + 1j * (rows - ahead_y))
        slanted = abs(np.cos(np.angle(axis) / 2 - flow)) > MIN_SLANT
        limit = max(
            MIN_PERSISTENCE, 0.45 + 1.2 / np.sqrt(self.count)
        )  # Few frames agree by chance.
        edges = slanted & (np.maximum(abs(unit), abs(axis) - 0.1) > limit)
        min_slope = np.where(rows < ahead_y, MIN_SLOPE_IN_SKY, MIN_SLOPE_ON_ROAD)
        sharp = edges & (abs(gradient) > min_slope) & (abs(unit) > 0.8)

        for left, top, right, bottom in _boxes(sharp):
            if _is_followed((left, top, right, bottom) / np.tile(size_wh, 2), ahead_xy):
                edges[top : bottom + MARGIN_PX, left:right] = False
        spread = np.sqrt((square - mean**2).clip(0))
        border = edges & ((_step(mean) + _step(spread)).max(axis=2) > MIN_STEP)
        border[: max(0, round(ahead_y + 0.08 * size_wh[1]))] = False
        bonnet_y = _bonnet(border)

        sharp &= rows < bonnet_y.repeat(COLUMN_PX) - 2 * MARGIN_PX
        parts = [box for box in _boxes(sharp) if _is_own(box, bonnet_y, ahead_xy, size_wh)]
        polygons = _bonnet_polygons(bonnet_y, size_wh[1]) + [_padded(box) for box in parts]
        return [(corners / size_wh).clip(0, 1) for corners in polygons]


def _step(picture: Floats) -> Floats:
    """How much the rows just below each pixel differ from those just above it."""
    kernel = np.repeat([-0.2, 0, 0.2], [5, 7, 5])
    return np.asarray(abs(cv2.sepFilter2D(picture, -1, np.full(5, 0.2), kernel)))


def _boxes(edges: Any) -> Any:
    """(N, 4) around each cluster of edges. The words of a line of text join up."""
    joined = cv2.morphologyEx(edges.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 17), np.uint8))
    stats = cv2.connectedComponentsWithStats(joined)[2][1:]
    stats = stats[(stats[:, 4] >= 40) & (stats[:, 2:4].min(axis=1) >= 5)]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])


def _reaches_ahead(box: Floats, ahead_xy: Floats) -> bool:
    return bool((box[:2] < ahead_xy + AHEAD[2:]).all() and (box[2:] > ahead_xy + AHEAD[:2]).all())


def _is_followed(box: Floats, ahead_xy: Floats) -> bool:
    return _reaches_ahead(box, ahead_xy) and box[2] - box[0] < 0.6


def _is_own(box: Any, bonnet_y: Any, ahead_xy: Floats, size_wh: Any) -> bool:
    """An ornament stands on the bonnet; a clock or a mirror lies by the frame's border."""
    left, top, right, bottom = shares = box / np.tile(size_wh, 2)
    skyline = top > ahead_xy[1] - 0.25 and bottom < ahead_xy[1] + 0.12
    floor = bonnet_y[box[0] // COLUMN_PX : box[2] // COLUMN_PX].min() / size_wh[1]
    outside = min(left, top, 1 - right, 1 - bottom) < NEAR_BORDER or floor - bottom < 0.05
    return bool(outside and not skyline and not _reaches_ahead(shares, ahead_xy))


def _padded(box: Any) -> Floats:
    """Wider still if it is a line of text, since the last digits of a clock do not stay."""
    width, height = box[2:] - box[:2]
    margin = np.array([2.5 * height if width > 4 * height else 0, 0]) + 2 * MARGIN_PX
    (left, top), (right, bottom) = box[:2] - margin, box[2:] + margin
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def _bonnet(border: Any) -> Any:
    """The bonnet's top row in each group of columns; the picture's height where there is none."""
    thick = cv2.dilate(border.view(np.uint8), np.ones((3, 1), np.uint8))
    support = np.pad(thick.reshape(len(thick), -1, COLUMN_PX).mean(axis=2), ((0, 1), (0, 0)))
    rows = np.arange(len(support))[:, None]
    floor, min_columns = np.full(support.shape[1], len(border)), MIN_BONNET_WIDTH * support.shape[1]
    # A dashboard has several edges, one above the other. Each round climbs to the next.
    for _ in range(6):
        gain = np.where(rows < floor - MARGIN_PX, support - 0.5, -0.5)
        path = _best_path(np.where(rows >= floor, 0, gain))
        runs = [run for run in _runs(path < floor) if run.stop - run.start >= min_columns]
        if not runs:
            break
        for run in runs:
            floor[run] = path[run]
    return median_filter(floor, 5)


def _best_path(gain: Floats) -> Any:
    """The row in each column that gathers most gain, less a cost for climbing."""
    rows = np.arange(len(gain))
    jumps = abs(rows[:, None] - rows)
    cost = CLIMB_COST * np.maximum(jumps - 2, 0.1 * jumps)
    total, origins = gain[:, 0], []
    for column in gain.T[1:]:
        origins.append((total - cost).argmax(axis=1))
        total = total[origins[-1]] - cost[rows, origins[-1]] + column
    path = [total.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _runs(flags: Any) -> list[slice]:
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in changes.reshape(-1, 2).tolist()]


def _bonnet_polygons(bonnet_y: Any, height: int) -> list[Floats]:
    polygons = []
    for run in _runs(bonnet_y < height):
        x = np.linspace(run.start, run.stop, run.stop - run.start) * COLUMN_PX
        edge = np.column_stack([x, bonnet_y[run] - MARGIN_PX]).astype(np.float32)
        corners = cv2.approxPolyDP(edge, MARGIN_PX / 2, closed=False).reshape(-1, 2)
        polygons.append(np.vstack([corners, [[x[-1], height], [x[0], height]]]))
    return polygons
