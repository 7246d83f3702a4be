"""Objects that need no picture file: distance fields in metres, with y up from the road."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats, Pixels

SUN = np.array([-0.5, 0.75, -0.43])
SIGHT = np.array([0, -0.087, 0.996])
"""A thing is seen from five degrees above."""
PIXEL_M = 0.004


@dataclass(frozen=True)
class Thing:
    radius_m: float
    height_m: float
    distance: Callable[[Floats, Floats, Floats], Floats]
    """From x, y, z to the surface, or less."""
    colour: Callable[[Floats, Floats, Floats], Floats]
    """(N, 3) in 0..1."""

    def render(self) -> Pixels:
        """RGBA, by marching parallel rays to the surface."""
        across = np.arange(-self.radius_m, self.radius_m, PIXEL_M)
        x, y = np.meshgrid(across, np.arange(self.height_m + 0.1, -0.1, -PIXEL_M))
        points = np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]) - self.radius_m * SIGHT
        for _ in range(40):
            distance = np.minimum(self.distance(*points.T), 1)
            points += distance[:, None] * SIGHT
        hit = (distance < 0.003) & (points[:, 1] >= 0)
        slopes = [
            self.distance(*(points + step).T) - self.distance(*(points - step).T)
            for step in np.eye(3) / 200
        ]
        sunlit = (SUN @ slopes / np.linalg.norm(slopes, axis=0).clip(1e-9)).clip(0)
        rgb = self.colour(*points.T) * (0.45 + 0.6 * sunlit[:, None])
        return np.asarray(255 * np.c_[rgb, hit].clip(0, 1), np.uint8).reshape(*x.shape, 4)


def _where(
    condition: NDArray[np.bool_], then: tuple[float, ...], other: tuple[float, ...]
) -> Floats:
    return np.where(condition[:, None], then, other)


def _cone(x: Floats, y: Floats, z: Floats) -> Floats:
    body = np.maximum(np.hypot(x, z) - 0.16 + 0.18 * y, y - 0.75)
    plate = np.maximum(np.maximum(abs(x + 0.4 * z), abs(z - 0.4 * x)) - 0.24, y - 0.04)
    return np.asarray(0.9 * np.minimum(body, plate))


def _cone_colour(x: Floats, y: Floats, z: Floats) -> Floats:
    stripes = (abs(y - 0.3) < 0.05) | (abs(y - 0.52) < 0.05)
    return _where(stripes, (0.95, 0.95, 0.92), (0.98, 0.33, 0.08))


def _turned(x: Floats, z: Floats) -> tuple[Floats, Floats]:
    return 0.82 * x + 0.57 * z, 0.82 * z - 0.57 * x


def _carton(x: Floats, y: Floats, z: Floats) -> Floats:
    along, across = _turned(x, z)
    return np.asarray(np.maximum(np.maximum(abs(along) - 0.36, abs(across) - 0.26), y - 0.5))


def _carton_colour(x: Floats, y: Floats, z: Floats) -> Floats:
    along, across = _turned(x, z)
    tape = (abs(across) < 0.035) & (y > 0.33)
    label = (abs(along - 0.12) < 0.1) & (abs(y - 0.3) < 0.06)
    return np.where(tape[:, None], (0.45, 0.3, 0.15), _where(label, (0.9,) * 3, (0.72, 0.54, 0.34)))


def _ball(x: Floats, y: Floats, z: Floats) -> Floats:
    return np.asarray(np.hypot(np.hypot(x, z), y - 0.25) - 0.25)


def _ball_colour(x: Floats, y: Floats, z: Floats) -> Floats:
    """Dark patches at the corners of an icosahedron."""
    a, b, c = abs(0.9 * x + 0.44 * z), abs(y - 0.25), abs(0.9 * z - 0.44 * x)
    nearest = np.max([a + 1.62 * b, b + 1.62 * c, c + 1.62 * a], axis=0) / (1.9 * 0.25)
    return _where(nearest > 0.94, (0.06, 0.06, 0.08), (0.95, 0.95, 0.95))


THINGS = {
    "carton": Thing(0.46, 0.5, _carton, _carton_colour),
    "cone": Thing(0.34, 0.75, _cone, _cone_colour),
    "ball": Thing(0.26, 0.5, _ball, _ball_colour),
}
