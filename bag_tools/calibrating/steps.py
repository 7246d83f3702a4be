"""How the camera moved between two frames, from the points that can be followed."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ovood_ros.detections import Floats, Pixels
from ovood_ros.geometry.camera import Calibration

CELL_PX = 24
MIN_POINTS = 30
MIN_FLOW_PX = 0.5
"""A point that moves less may be on the vehicle itself, or on one that it follows."""
TOLERANCE_PX = 0.5


@dataclass(frozen=True)
class Step:
    direction: Floats
    """The ray, with z = 1, along which the camera moved in its first optical frame."""
    points: Floats
    """(N, 3): the standing points that were followed, in that frame, in lengths of the step."""
    forwards: bool


def step_between(first: Pixels, second: Pixels, calibration: Calibration) -> Step | None:
    """Of two grey pictures. None unless the camera moved roughly along its own axis."""
    size_wh = first.shape[1], first.shape[0]
    rays = np.stack([calibration.rays(each + 0.5, size_wh) for each in _followed(first, second)])
    before, after = rays[:, np.isfinite(rays).all(axis=(0, 2))]
    if len(before) < MIN_POINTS:
        return None
    focal_px = calibration.focal_xy[0] * size_wh[0] / calibration.size_wh[0]

    def flows_px(unknowns: Floats) -> tuple[Floats, Floats]:
        """Without the turn, a standing point flows straight away from the direction of travel."""
        unturned = after @ Rotation.from_rotvec(unknowns[2:]).as_matrix()
        flow = unturned[:, :2] / unturned[:, 2:] - before[:, :2]
        x, y = (before[:, :2] + flow / 2 - unknowns[:2]).T
        scale = focal_px / np.maximum(np.hypot(x, y), 1e-3)
        return (flow[:, 0] * x + flow[:, 1] * y) * scale, (flow[:, 0] * y - flow[:, 1] * x) * scale

    unknowns = np.zeros(5)
    for tolerance_px in (4 * TOLERANCE_PX, TOLERANCE_PX / 2):
        fit = least_squares(
            lambda x: flows_px(x)[1], unknowns, loss="cauchy", f_scale=tolerance_px, max_nfev=40
        )
        unknowns = fit.x
    outwards, aside = flows_px(unknowns)
    fitting = abs(aside) < TOLERANCE_PX
    forwards = bool(outwards[fitting].sum() > 0)
    standing = fitting & (outwards * (1 if forwards else -1) > 2 * TOLERANCE_PX)
    # Traffic that passes a standing vehicle moves on one side only.
    offsets = before[standing, :2] - unknowns[:2]
    sides = min((offsets[:, 0] < 0).sum(), (offsets[:, 0] > 0).sum())
    if sides < MIN_POINTS / 3 or standing.sum() < max(MIN_POINTS, len(before) / 4):
        return None
    direction = np.array([*unknowns[:2], 1])
    depths = 1 + np.hypot(*offsets.T) * focal_px / outwards[standing]
    return Step(
        direction, before[standing] * abs(depths[:, None]) / np.linalg.norm(direction), forwards
    )


def _followed(first: Pixels, second: Pixels) -> tuple[Floats, Floats]:
    """Each cell's best corner, so that the road has as many as the trees, and where it went."""
    rows, columns = np.array(first.shape) // CELL_PX
    strength = cv2.cornerMinEigenVal(first, 7)[: rows * CELL_PX, : columns * CELL_PX]
    cells = strength.reshape(rows, CELL_PX, columns, CELL_PX).transpose(0, 2, 1, 3)
    y, x = np.divmod(cells.reshape(rows, columns, -1).argmax(axis=2), CELL_PX)
    corners = np.dstack([x, y]) + CELL_PX * np.dstack(np.meshgrid(range(columns), range(rows)))
    start = corners.reshape(-1, 2).astype(np.float32)

    def follow(source: Pixels, target: Pixels, points: Any) -> Any:
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            source, target, points, points.copy(), winSize=(15, 15), maxLevel=4
        )
        return ends, found.ravel() > 0

    end, there = follow(first, second, start)
    back, back_again = follow(second, first, end)
    kept = there & back_again & (np.hypot(*(back - start).T) < TOLERANCE_PX)
    kept &= np.hypot(*(end - start).T) > MIN_FLOW_PX
    return start[kept], end[kept]
