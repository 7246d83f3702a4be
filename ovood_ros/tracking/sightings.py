"""Boxes as the Kalman filter measures them: as directions and angular sizes, free of the lens."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.ground import Ground

SIGMAS_PX = np.array([0.25, 0.9, 1.0, 2.0])
SIGMA_SHARES = np.array([0.01, 0.025, 0.03, 0.04])
"""The standard deviations of a box's middle, foot, width and height are so many pixels, plus these
shares of its size. They are those of the default preset on generated drives."""
HIDDEN_FOOT_SIGMA_RAD = 0.1
"""Of a foot that the frame's edge or the bonnet hides."""
ASLANT_SIGMA = 0.4
"""The added error of a foot, as a share of the box's size, for a fully rolled or pitched camera."""
CUT_FACTOR = 5.0
"""On the sideways errors of a box that the frame's side cuts."""
MARGIN = 0.005
"""A box that comes within this share of the frame's edge is cut by it."""

_ENDS = [0, 3, 0, 1, 0, 1, 2, 1], [2, 3, 2, 1, 0, 3, 2, 3]
"""The columns of the two ends of a box's lower, upper, left and right edge."""


class Sightings(NamedTuple):
    values: Floats
    """(N, 4): x/z and y/z of the middle of the lower edge, and the logarithms of width/z and
    height/z."""
    variances: Floats
    """(N, 4)"""
    inverse_depths: Floats
    """(N,) 1/z of that point on the road; NaN where it is on none."""
    foot_hidden: NDArray[np.bool_]
    """(N,) the object may reach lower than its box."""

    def take(self, rows: NDArray[np.intp]) -> Sightings:
        return Sightings._make(column.take(rows, 0) for column in self)

    def loosened(self, shares: Floats) -> Sightings:
        """With further errors, each of a share of its box's size."""
        added = np.repeat(shares[:, None] ** 2, 4, axis=1)
        added[:, :2] *= np.exp(2 * self.values[:, 2:])
        return self._replace(variances=self.variances + added)


@dataclass(frozen=True)
class Viewpoint:
    """What is needed to turn one frame's boxes into sightings, and back."""

    size_wh: tuple[int, int]
    lens: Calibration
    ground: Ground | None
    ignored: Floats | None
    """The mask of the vehicle's own body."""

    def sight(self, boxes_xyxy: Floats) -> Sightings:
        points = (boxes_xyxy[:, _ENDS[0]] + boxes_xyxy[:, _ENDS[1]]).reshape(-1, 2) / 2
        rays = self.lens.rays(points, self.size_wh).reshape(-1, 4, 3)
        inverse_depths = np.full(len(rays), np.nan)
        if self.ground:
            inverse_depths = self.ground.inverse_depths(rays[:, 0])
        if np.isnan(rays).any():  # The lens model has no solution there, but tracking needs none.
            usual = Calibration.usual(self.size_wh).rays(points, self.size_wh).reshape(-1, 4, 3)
            rays = np.where(np.isnan(rays), rays[:, :1] + usual - usual[:, :1], rays)
            rays = np.where(np.isnan(rays), usual, rays)

        sizes = np.maximum(np.abs(rays[:, [3, 0], [0, 1]] - rays[:, [2, 1], [0, 1]]), 1e-4)
        sizes_px = np.maximum(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 1)
        sigmas = SIGMAS_PX / sizes_px[:, [0, 1, 0, 1]] + SIGMA_SHARES
        sigmas[:, :2] *= sizes
        if self.ground:  # Seen aslant or from above, a box's lower edge is not quite the foot.
            mount = self.ground.mount
            sigmas[:, :2] += ASLANT_SIGMA * abs(math.sin(mount.roll_rad)) * sizes[:, ::-1]
            sigmas[:, :2] += ASLANT_SIGMA * math.sin(mount.pitch_rad) ** 2 * sizes
        left, _, right, _ = boxes_xyxy.T / self.size_wh[0]
        sigmas[(left <= MARGIN) | (right >= 1 - MARGIN), ::2] *= CUT_FACTOR
        below_feet = points[::4] + np.array([0, MARGIN * self.size_wh[1]])
        hidden = self.hides(below_feet)
        sigmas[hidden, 1::2] = HIDDEN_FOOT_SIGMA_RAD, 1
        values = np.concatenate([rays[:, 0, :2], np.log(sizes)], axis=1)
        return Sightings(values, sigmas**2, inverse_depths, hidden)

    def hides(self, points_xy: Floats) -> NDArray[np.bool_]:
        """Whether each point lies below the frame, or on the vehicle's own body."""
        shares = points_xy / self.size_wh
        hidden: NDArray[np.bool_] = shares[:, 1] >= 1
        if self.ignored is not None:
            columns, rows = (shares.clip(0, 0.999) * self.ignored.shape[::-1]).astype(int).T
            hidden |= self.ignored[rows, columns] > 0.5
        return hidden

    def is_below_view(self, values: Floats) -> bool:
        """Whether an object with these four `Sightings.values` is mostly too near to be seen."""
        middle = np.array([[values[0], values[1] - math.exp(values[3]) / 2, 1]])
        # Far outside the frame, a distortion's polynomial may fold a point back into it.
        pinhole = replace(self.lens, distortion=()) if middle[0, 1] > 1 else self.lens
        return bool(self.hides(pinhole.pixels(middle, self.size_wh))[0])

    def box_of(self, values: Floats) -> Floats:
        """The box that would give these four `Sightings.values`."""
        x, y, width, height = *values[:2], *np.exp(values[2:])
        rays = np.array([[x - width / 2, y - height, 1], [x + width / 2, y, 1]])
        return self.lens.pixels(rays, self.size_wh).ravel()
