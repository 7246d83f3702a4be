"""The vehicle's motion at one moment, from the poses and twists of a frame that moves with it."""

import math
from bisect import bisect_right

import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.errors import InputError
from ovood_ros.geometry.series import Series
from ovood_ros.geometry.transforms import Pose, between, checked, inverse, matrix_of
from ovood_ros.geometry.vehicle import Odometry

Sample = tuple[float, ...]
"""A `Pose`, and after it, if the source has one, the linear and the angular velocity."""

BASELINE_S = 0.09
"""Poses at least this far apart give a velocity, so that jitter in their stamps matters little."""
MAX_BASELINE_S = 1.0
MAX_SPEED_MPS = 120.0
MAX_YAW_RATE_RPS = 10.0
_LEVEL: Pose = (0, 0, 0, 0, 0, 0, 1)


def odometry_at(
    samples: Series[Sample], child_pose: Floats, stamp_ns: int, timeout_s: float
) -> Odometry:
    """`child_pose` (4, 4) takes a point from the samples' frame to the vehicle's."""
    before, after, share = samples.around(stamp_ns, timeout_s)
    first, second = samples.values[before], samples.values[after]
    if any(first[7:]) or any(second[7:]) or (first[7:] and not any(first[3:7])):
        twist = np.array([a + share * (b - a) for a, b in zip(first[7:], second[7:], strict=True)])
    else:  # Many sources fill only the pose. If the vehicle does stand, that gives zero too.
        twist = _twist_from_poses(samples, after)
    linear, angular = (twist.reshape(2, 3) @ child_pose[:3, :3].T).tolist()
    (roll_rate, pitch_rate, yaw_rate), (x, y, z) = angular, child_pose[:3, 3].tolist()
    ahead = linear[0] - (pitch_rate * z - yaw_rate * y)
    left = linear[1] - (yaw_rate * x - roll_rate * z)
    if not (math.hypot(ahead, left) < MAX_SPEED_MPS and abs(yaw_rate) < MAX_YAW_RATE_RPS):
        raise InputError(f"{samples.name} gives {ahead:.3g} m/s and {yaw_rate:.3g} rad/s")
    pose = matrix_of(between(_pose(samples, before), _pose(samples, after), share))
    rise = float(pose[2, :3] @ child_pose[0, :3]) if any(first[3:7]) else 0.0
    return Odometry((ahead, left), yaw_rate, -math.asin(max(-1.0, min(rise, 1.0))))


def _pose(samples: Series[Sample], index: int) -> Pose:
    """A source of twists alone leaves its quaternion at zero."""
    sample = samples.values[index]
    return _LEVEL if sample[7:] and not any(sample[3:7]) else checked(sample[:7], samples.name)


def _twist_from_poses(samples: Series[Sample], last: int) -> Floats:
    stamps = samples.stamps_ns
    first = max(bisect_right(stamps, stamps[last] - round(BASELINE_S * 1e9)) - 1, 0)
    if not 0 < (elapsed_s := (stamps[last] - stamps[first]) / 1e9) <= MAX_BASELINE_S:
        raise InputError(f"{samples.name} has no velocity, and no earlier pose to find it from")
    step = inverse(matrix_of(_pose(samples, first))) @ matrix_of(_pose(samples, last))
    rotation, shift = step[:3, :3], step[:3, 3]
    turn = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)] / 2
    # The chord of an arc points along the heading at its middle, between the two poses.
    return np.concatenate([(shift + shift @ rotation) / 2, turn]) / elapsed_s
