"""A tree of transforms, as tf2 keeps it. A lookup that cannot be answered raises InputError."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.errors import InputError
from ovood_ros.geometry.series import Series

Pose = tuple[float, ...]
"""A translation x, y, z and a quaternion x, y, z, w."""

MAX_MOVING_FRAMES = 500
"""Some programs name a new frame for each thing that they detect."""
QUATERNION_TOLERANCE = 0.01
"""On its squared length, as in tf2."""


def checked(pose: Pose, name: str) -> Pose:
    if not math.isfinite(sum(pose)):
        raise InputError(f"{name} is not finite")
    if abs((length := math.hypot(*pose[3:])) ** 2 - 1) > QUATERNION_TOLERANCE:
        raise InputError(f"{name} has a quaternion of length {length:.3g}, not 1")
    return pose


def between(first: Pose, second: Pose, share: float) -> Pose:
    """Interpolates linearly, which for neighbouring samples is as good as on the sphere."""
    alike = sum(a * b for a, b in zip(first[3:], second[3:], strict=True)) >= 0
    end = second if alike else (*second[:3], *(-value for value in second[3:]))
    return tuple(a + share * (b - a) for a, b in zip(first, end, strict=True))


@functools.lru_cache(64)
def matrix_of(pose: Pose) -> Floats:
    """(4, 4). It is shared, so do not change it."""
    tx, ty, tz, x, y, z, w = pose
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def inverse(matrix: Floats) -> Floats:
    result = IDENTITY.copy()
    result[:3, :3] = matrix[:3, :3].T
    result[:3, 3] = -(matrix[:3, 3] @ matrix[:3, :3])
    return result


IDENTITY = np.eye(4)


@dataclass(frozen=True)
class Link:
    """Where a frame is in its parent."""

    parent: str
    poses: Series[Pose]
    fixed: Pose | None = None
    """Of a static transform, which has no `poses`."""

    def at(self, stamp_ns: int, timeout_s: float) -> Floats:
        name = self.poses.name
        # ROS 1 publishes fixed transforms on /tf, seldom and stamped ahead.
        if constant := self.fixed or self.poses.constant_at(stamp_ns):
            return matrix_of(checked(constant, name))
        before, after, share = self.poses.around(stamp_ns, timeout_s)
        first, second = (checked(self.poses.values[i], name) for i in (before, after))
        return matrix_of(between(first, second, share))


class TransformTree:
    def __init__(self) -> None:
        self.links: dict[str, Link] = {}
        """By the child's name."""
        self._moving: dict[str, None] = {}
        """The children of moving links, the one that was updated last at the end."""

    def add(self, parent: str, child: str, pose: Pose, stamp_ns: int | None = None) -> None:
        """Without a stamp it is static. Poses are checked when they are used."""
        link, static = self.links.get(child), stamp_ns is None
        if static or link is None or link.parent != parent or link.fixed:
            poses = Series[Pose](f"the transform from {parent} to {child}")
            link = self.links[child] = Link(parent, poses, pose if static else None)
        self._moving.pop(child, None)
        if stamp_ns is not None:
            link.poses.add(stamp_ns, pose)
            self._moving[child] = None
            if len(self._moving) > MAX_MOVING_FRAMES:
                oldest = next(iter(self._moving))
                del self._moving[oldest], self.links[oldest]

    def forget_motion(self) -> None:
        for link in self.links.values():
            link.poses.clear()

    def ancestors(self, frame: str) -> list[str]:
        """The frame itself, its parent, and so on to the root."""
        chain = [frame]
        while link := self.links.get(chain[-1]):
            if link.parent in chain:
                raise InputError(f"tf has a loop: {' -> '.join([link.parent, *chain[::-1]])}")
            chain.append(link.parent)
        return chain

    def connects(self, first: str, second: str) -> bool:
        return self.ancestors(first)[-1] == self.ancestors(second)[-1]

    def lookup(self, target: str, source: str, stamp_ns: int, timeout_s: float) -> Floats:
        """(4, 4), which takes a point from `source` to `target`."""
        up, down = self.ancestors(source), self.ancestors(target)
        if up[-1] != down[-1]:
            raise InputError(f"tf does not connect '{source}' to '{target}'")
        shared, pose = set(up) & set(down), IDENTITY
        for frame in (frame for frame in up if frame not in shared):
            pose = self.links[frame].at(stamp_ns, timeout_s) @ pose
        for frame in (frame for frame in reversed(down) if frame not in shared):
            pose = inverse(self.links[frame].at(stamp_ns, timeout_s)) @ pose
        return pose
