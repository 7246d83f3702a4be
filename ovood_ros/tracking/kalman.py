"""An extended Kalman filter for objects that move evenly over the road, many at a time.

A state is a direction and an inverse depth, and not x, y and z. In that form a box measures it
linearly, "it stands on the road" is linear too, and a far object's uncertain range does no harm.
Without a road plane the depth stays a guess, which only scales the velocity: directions, sizes and
the time to contact are still right.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ovood_ros.detections import Floats
from ovood_ros.geometry.ground import Ground
from ovood_ros.stored import StoredArray
from ovood_ros.tracking.camera_motion import Step
from ovood_ros.tracking.sightings import Sightings

BOX = slice(0, 4)
"""As in `Sightings.values`."""
DIRECTION, LOG_SIZE = slice(0, 2), slice(2, 4)
FOOT, LOG_WIDTH, LOG_HEIGHT, INVERSE_DEPTH = 1, 2, 3, 4
VELOCITY = slice(5, 8)
"""Relative to the camera, in its optical frame."""
TILT = 8
"""The error in the camera's pitch against the road. It lasts for some frames, and as a state it is
not averaged away."""
STATES = 9

USUAL_SIZE_M = 0.5
"""Gives a depth to an object that is on no known road."""
UNKNOWN_SPEED_SIGMAS_MPS = np.array([2.0, 1.0, 15.0])
"""Of the camera's own velocity, without odometry."""
LEVEL_SHARES = np.array([1.0, 0.3, 1.0])
"""Of an object's speed, along each axis: it moves less up and down."""
TRAFFIC_SHARE = 0.6
"""An object may also move along the road, with this share of the vehicle's speed as its sigma."""
STANDING_GATE = 6.0
"""Within this squared Mahalanobis distance, an object's velocity agrees with standing still."""
ACCELERATION_SHARE = 0.25
"""In a second, a velocity changes by this share of its prior standard deviation."""
BRAKING_SIGMAS_MPS = np.array([0.5, 0.15, 1.5])
"""And the camera's by this much, without odometry."""
RESIZE_SIGMA = 0.1
"""In a second, an object that turns or walks changes its size by this share."""
TILT_S = 1.0
"""The time over which the error of pitch changes."""
ON_ROAD_SIGMAS = np.array([2e-4, 0.1])
"""How exactly an object stands on the road, in radians, and stays on it, in m/s."""
OUTLIER = 1.5
"""A box whose surprise is over this counts for less."""
CUT_SHORT_GATE = 4.0
CUT_SHORT_SHARE = 0.2
"""A box is too short if its height is off by this squared distance, and by this share of it."""
UNMEASURED = 1e6
"""A variance so large that the measurement has no effect."""
MIN_INVERSE_DEPTH = 1e-4
MIN_DEPTH_SHARE = 0.2
"""An object whose depth would shrink to less than this in one step has passed the camera."""

_DIAGONAL = np.arange(STATES)
_NUDGE = 1e-6
_NUDGES = np.vstack([np.zeros(STATES), _NUDGE * np.eye(STATES)])


@dataclass(frozen=True)
class Estimates:
    means: StoredArray
    """(N, STATES)"""
    covariances: StoredArray
    """(N, STATES, STATES)"""

    @classmethod
    def empty(cls) -> Estimates:
        return cls(np.zeros((0, STATES)), np.zeros((0, STATES, STATES)))

    def take(self, rows: ArrayLike) -> Estimates:
        index = np.asarray(rows, np.intp)
        return Estimates(self.means.take(index, 0), self.covariances.take(index, 0))

    def put(self, rows: NDArray[np.intp], other: Estimates) -> None:
        self.means[rows], self.covariances[rows] = other.means, other.covariances

    def with_room(self, count: int) -> Estimates:
        """With so many more rows, which are yet to be filled."""
        means = np.concatenate([self.means, np.ones((count, STATES))])
        covariances = np.concatenate([self.covariances, np.zeros((count, STATES, STATES))])
        return Estimates(means, covariances)


def start(
    seen: Sightings, speed_sigmas_mps: Floats, ground: Ground | None, step: Step
) -> Estimates:
    """From one box each. An object is expected to stand still, but may move with the traffic."""
    count, on_road = len(seen.values), np.isfinite(seen.inverse_depths)
    means, variances = np.zeros((2, count, STATES))
    means[:, BOX], variances[:, BOX] = seen.values, seen.variances
    guessed = np.exp(seen.values[:, LOG_SIZE].mean(axis=1)) / USUAL_SIZE_M
    means[:, INVERSE_DEPTH] = np.where(on_road, seen.inverse_depths, guessed)
    variances[:, VELOCITY] = (speed_sigmas_mps[:, None] * LEVEL_SHARES) ** 2
    if step.velocity_mps is None:
        variances[:, VELOCITY] += UNKNOWN_SPEED_SIGMAS_MPS**2
    else:
        means[:, VELOCITY] = -step.velocity_mps
    # Each state is a sum of independent errors. The depth has none but those of foot and tilt.
    mixing = np.tile(np.eye(STATES), (count, 1, 1))
    if ground:
        variances[:, TILT] = ground.pitch_sigma_rad**2
        weights = np.array([*ground.down[:2], 0, 0, 0, 0, 0, 0, 1]) / ground.mount.height_m
        mixing[on_road, INVERSE_DEPTH] = weights
    covariances = (mixing * variances[:, None]) @ mixing.swapaxes(1, 2)
    if step.velocity_mps is not None:
        along = TRAFFIC_SHARE * step.velocity_mps
        covariances[:, VELOCITY, VELOCITY] += np.outer(along, along)
    return Estimates(means, covariances)


def predict(
    tracks: Estimates, speed_sigmas_mps: Floats, ground: Ground | None, step: Step
) -> tuple[Estimates, NDArray[np.bool_]]:
    """Returns the estimates for the new frame, and which objects are still before the camera."""
    step_s, tilt_kept = step.duration_s, math.exp(-step.duration_s / TILT_S)
    moved, depths = _moved(tracks.means[:, None] + _NUDGES, step, tilt_kept)
    transposed_jacobians = (moved[:, 1:] - moved[:, :1]) / _NUDGE
    covariances = transposed_jacobians.swapaxes(1, 2) @ tracks.covariances @ transposed_jacobians

    noise = np.zeros(STATES)
    noise[DIRECTION] = np.square(step.turn_sigmas_rad)
    noise[LOG_SIZE] = RESIZE_SIGMA**2 * step_s
    noise[VELOCITY] = BRAKING_SIGMAS_MPS**2 * step_s * (step.velocity_change_mps is None)
    noise[TILT] = ground.pitch_sigma_rad**2 * (1 - tilt_kept**2) if ground else 0
    noises = np.tile(noise, (len(moved), 1))
    changes_mps = ACCELERATION_SHARE * speed_sigmas_mps[:, None] * LEVEL_SHARES
    noises[:, VELOCITY] += changes_mps**2 * step_s
    covariances[:, _DIAGONAL, _DIAGONAL] += noises
    return Estimates(moved[:, 0], covariances), depths[:, 0, 0] > MIN_DEPTH_SHARE


def _moved(states: Floats, step: Step, tilt_kept: float) -> tuple[Floats, Floats]:
    """The states one step later, and their new depths as shares of the old ones."""
    change = 0 if step.velocity_change_mps is None else step.velocity_change_mps
    inverse_depths = states[..., INVERSE_DEPTH, None]
    velocities = states[..., VELOCITY] @ step.rotation.T
    points = states[..., DIRECTION] @ step.rotation.T[:2] + step.rotation[:, 2]
    points += inverse_depths * (velocities - change / 2) * step.duration_s
    depths = np.maximum(points[..., 2:], MIN_DEPTH_SHARE)
    parts = (
        points[..., :2] / depths,
        states[..., LOG_SIZE] - np.log(depths),
        inverse_depths / depths,
        velocities - change,
        states[..., TILT, None] * tilt_kept,
    )
    return np.concatenate(parts, axis=-1), depths


def update(tracks: Estimates, seen: Sightings, ground: Ground | None) -> tuple[Estimates, Floats]:
    """Corrects each track by its box and, where that is on the road, by the road's plane.

    Also returns each box's *surprise*: its squared errors against the expected ones, in the mean.
    """
    rows = np.zeros((6, STATES))
    rows[BOX, BOX] = np.eye(4)
    measured, variances = np.zeros((2, len(seen.values), 6))
    measured[:, BOX], variances[:, BOX], variances[:, 4:] = seen.values, seen.variances, UNMEASURED
    if ground:
        # down · (x/z, y/z, 1) + tilt = height / z, and down · velocity = 0.
        rows[4, DIRECTION], rows[4, TILT], measured[:, 4] = ground.down[:2], 1, -ground.down[2]
        rows[4, INVERSE_DEPTH], rows[5, VELOCITY] = -ground.mount.height_m, ground.down
        variances[np.isfinite(seen.inverse_depths), 4:] = ON_ROAD_SIGMAS**2
    errors = measured - tracks.means @ rows.T
    shared = rows @ tracks.covariances
    total = shared @ rows.T
    expected = total.diagonal(0, 1, 2)[:, BOX] + seen.variances
    # Where something hides an object's lower part, its top is measured, and its height is not.
    top_errors = errors[:, FOOT] - np.expm1(errors[:, LOG_HEIGHT]) * np.exp(
        tracks.means[:, LOG_HEIGHT]
    )
    if (short := _is_cut_short(errors, expected, top_errors, seen)).any():
        errors[short, FOOT], errors[short, LOG_HEIGHT] = top_errors[short], 0
        variances[short, LOG_HEIGHT] = UNMEASURED
    surprises = (errors[:, BOX] ** 2 / expected).sum(axis=1) / 4
    variances[:, BOX] *= np.maximum(surprises[:, None] / OUTLIER, 1)
    total[:, _DIAGONAL[:6], _DIAGONAL[:6]] += variances
    gains = np.linalg.solve(total, shared).swapaxes(1, 2)
    means = tracks.means + (gains @ errors[..., None])[..., 0]
    means[:, INVERSE_DEPTH] = np.maximum(means[:, INVERSE_DEPTH], MIN_INVERSE_DEPTH)
    covariances = tracks.covariances - gains @ shared
    return Estimates(means, (covariances + covariances.swapaxes(1, 2)) / 2), surprises


def _is_cut_short(
    errors: Floats, expected: Floats, top_errors: Floats, seen: Sightings
) -> NDArray[np.bool_]:
    """The bonnet is known to hide a foot. Anything else shows as a box that shrinks from below."""
    lost = -errors[:, LOG_HEIGHT]
    shrunk = (lost > CUT_SHORT_SHARE) & (lost**2 > CUT_SHORT_GATE * expected[:, LOG_HEIGHT])
    shrunk &= (np.abs(top_errors) < -errors[:, FOOT]) & (np.abs(errors[:, LOG_WIDTH]) < lost / 2)
    return np.asarray(shrunk | (seen.foot_hidden & (lost > 0)))


def assume_standing(tracks: Estimates, speed_sigmas_mps: Floats, step: Step) -> Estimates:
    """Adds that an object stands still, give or take its sigma, unless its boxes say otherwise.

    The result is for reporting. Fed back into the filter, an early guess could not be undone.
    """
    if step.velocity_mps is None or not (speed_mps := math.hypot(*step.velocity_mps)):
        return tracks
    ahead = step.velocity_mps / speed_mps
    errors = -speed_mps - tracks.means[:, VELOCITY] @ ahead
    shared = tracks.covariances[:, :, VELOCITY] @ ahead
    total = shared[:, VELOCITY] @ ahead + speed_sigmas_mps**2
    gains = shared * ((errors**2 < STANDING_GATE * total) / total)[:, None]
    means = tracks.means + gains * errors[:, None]
    means[:, INVERSE_DEPTH] = np.maximum(means[:, INVERSE_DEPTH], MIN_INVERSE_DEPTH)
    return Estimates(means, tracks.covariances - gains[:, :, None] * shared[:, None])
