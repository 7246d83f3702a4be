"""From the filter's states to what a planner asks: where, how large, how fast, and in the way?"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ovood_ros.config.vehicle import VehicleConfig
from ovood_ros.detections import Detections, Fate, Floats, Objects
from ovood_ros.geometry.ground import MAX_RANGE_M, Ground
from ovood_ros.geometry.vehicle import Odometry
from ovood_ros.objects import NAN, VehicleObject
from ovood_ros.tracking.camera_motion import Step
from ovood_ros.tracking.kalman import DIRECTION, INVERSE_DEPTH, LOG_SIZE, VELOCITY, Estimates
from ovood_ros.tracking.track import NO_ROW, Track

HEIGHT_SIGMA = 0.02
"""Of the camera's height, as a share of it."""
MAX_SPEED_SIGMA_MPS = 3.0
MAX_SPEED_SIGMA = 0.5
"""A speed is unknown while its standard deviation is over both, the second as a share of it."""
MIN_TURNING_MPS = 0.5
"""At a lower speed the yaw rate says nothing about the path."""
_POINT = [0, 1, INVERSE_DEPTH]
_DEPTH_RATE = VELOCITY.stop - 1


def optical_positions(
    tracks: Sequence[Track], estimates: Estimates, ground: Ground
) -> tuple[Floats, Floats]:
    """(N, 3) in the camera's optical frame and their covariances; NaN for what is on no road."""
    inverse = estimates.means[:, INVERSE_DEPTH]
    placed = (inverse > 1 / MAX_RANGE_M) & [track.on_road for track in tracks]
    depths = np.where(placed, 1 / inverse, np.nan)
    jacobians = np.eye(3) * depths[:, None, None]
    positions = jacobians[:, :, 2].copy()
    positions[:, :2] = estimates.means[:, DIRECTION] * depths[:, None]
    jacobians[:, :, 2] = -positions * depths[:, None]

    errors = estimates.covariances[:, _POINT][:, :, _POINT]
    # These errors are the same in every frame, so the filter could not have averaged them away.
    lasting = np.array([track.foot_variance for track in tracks]) + ground.slope_sigma_rad**2
    errors[:, 2, 2] += lasting / ground.mount.height_m**2 + (HEIGHT_SIGMA * inverse) ** 2
    return positions, jacobians @ errors @ jacobians.swapaxes(1, 2)


def with_positions(
    objects: Objects, tracks: Sequence[Track], positions_m: Floats, covariances_m2: Floats
) -> Objects:
    """Writes each track's position into its box, if that is published."""

    def placed(found: Detections, road_user: bool) -> Detections:
        own = [i for i, t in enumerate(tracks) if t.road_user == road_user and t.row != NO_ROW]
        if not (own := [i for i in own if found.fates[tracks[i].row] == Fate.PUBLISHED.value]):
            return found
        rows = [tracks[index].row for index in own]
        positions, covariances = found.positions_m.copy(), found.covariances_m2.copy()
        positions[rows], covariances[rows] = positions_m[own], covariances_m2[own]
        return replace(found, positions_m=positions, covariances_m2=covariances)

    return Objects(placed(objects.candidates, False), placed(objects.road_users, True))


def locate(
    objects: Objects,
    tracks: Sequence[Track],
    estimates: Estimates,
    ground: Ground | None,
    step: Step | None,
    odometry: Odometry | None,
    vehicle: VehicleConfig,
) -> tuple[Objects, tuple[VehicleObject, ...]]:
    """`step` is None where nothing is tracked: every box is then an object, and has no motion."""
    if not tracks:
        return objects, ()
    fields: list[dict[str, Any]] = [{} for _ in tracks]  # Of each `VehicleObject`, where known.
    if step:
        for own, time_s in zip(fields, _times_by_growth_s(estimates), strict=True):
            own["time_to_contact_s"] = time_s
    if ground:
        positions, covariances = optical_positions(tracks, estimates, ground)
        objects = with_positions(objects, tracks, positions, covariances)
        places = _places(estimates, positions, covariances, ground, odometry, vehicle)
        motions = _motions(estimates, positions, ground, step, vehicle) if step else fields
        for own, place, motion in zip(fields, places, motions, strict=True):
            if math.isfinite(place["width_m"]):
                own |= place | motion
    return objects, tuple(
        VehicleObject(
            t.id, t.road_user, t.label, t.name, t.confidence, t.row, t.age_s, t.unseen_s, **own
        )
        for t, own in zip(tracks, fields, strict=True)
        if not step or t.coasts or (t.confirmed and t.row != NO_ROW)
    )


def _times_by_growth_s(estimates: Estimates) -> list[float]:
    """Until each object reaches the camera. The growth of its box tells this without any metres."""
    inverse_depths = estimates.means[:, INVERSE_DEPTH]
    rates = -estimates.means[:, _DEPTH_RATE] * inverse_depths
    sigmas = np.sqrt(estimates.covariances[:, _DEPTH_RATE, _DEPTH_RATE]) * inverse_depths
    return [
        1 / rate if sigma < MAX_SPEED_SIGMA * rate else NAN
        for rate, sigma in zip(rates.tolist(), sigmas.tolist(), strict=True)
    ]


def _places(
    estimates: Estimates,
    positions: Floats,
    covariances: Floats,
    ground: Ground,
    odometry: Odometry | None,
    vehicle: VehicleConfig,
) -> list[dict[str, Any]]:
    mount, level = ground.mount, ground.rotation[:2]
    columns = (
        positions @ level.T + (mount.x_m, mount.y_m),
        level @ covariances @ level.T,
        np.exp(estimates.means[:, LOG_SIZE]) * positions[:, 2:],
    )
    return [
        {
            "position_m": (x, y, mount.road_z_m),
            "covariance_m2": (tuple(first), tuple(second)),
            "width_m": width,
            "height_m": height,
            "in_path": in_path(x, y, width, odometry, vehicle),
        }
        for (x, y), (first, second), (width, height) in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def _motions(
    estimates: Estimates, positions: Floats, ground: Ground, step: Step, vehicle: VehicleConfig
) -> list[dict[str, Any]]:
    mount, level = ground.mount, ground.rotation[:2]
    heading = np.array([math.cos(mount.yaw_rad), math.sin(mount.yaw_rad)]) @ level
    bumper_m = max(vehicle.front_m - mount.x_m, 0) * max(math.cos(mount.yaw_rad), 0)
    relative, spreads = estimates.means[:, VELOCITY], estimates.covariances[:, VELOCITY, VELOCITY]
    over_ground, over_ground_spreads = np.full_like(relative, NAN), np.full_like(spreads, NAN)
    if step.velocity_mps is not None:
        over_ground, over_ground_spreads = relative + step.velocity_mps, spreads
    columns = (
        positions @ heading - bumper_m,
        relative @ -heading,
        np.sqrt(spreads @ heading @ heading),
        over_ground @ level.T,
        level @ over_ground_spreads @ level.T,
    )
    return [
        {
            "velocity_mps": tuple(velocity),
            "velocity_covariance": (tuple(first), tuple(second)),
            **_approach(gap_m, closing_mps, sigma_mps),
        }
        for gap_m, closing_mps, sigma_mps, velocity, (first, second) in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def _approach(gap_m: float, closing_mps: float, sigma_mps: float) -> dict[str, float]:
    if sigma_mps > max(MAX_SPEED_SIGMA_MPS, MAX_SPEED_SIGMA * abs(closing_mps)):
        return {}
    time_s = max(gap_m, 0) / closing_mps if closing_mps > 0 else math.inf
    return {"closing_speed_mps": closing_mps, "time_to_contact_s": time_s}


def in_path(
    x_m: float, y_m: float, width_m: float, odometry: Odometry | None, vehicle: VehicleConfig
) -> bool:
    """The corridor has the vehicle's width, and follows the circle on which it now drives."""
    speed_mps = odometry.velocity_mps[0] if odometry else 0.0
    moving = abs(speed_mps) > MIN_TURNING_MPS
    curvature = odometry.yaw_rate_rps / speed_mps if odometry and moving else 0.0
    # The distance from the circle, in a form that holds for a straight line too.
    aside_m = (2 * y_m - curvature * (x_m**2 + y_m**2)) / (
        1 + math.hypot(curvature * x_m, 1 - curvature * y_m)
    )
    ahead = x_m * (speed_mps if moving else 1) > 0
    # In a bend, the outer front corner swings out further.
    swing_m = vehicle.front_m**2 * abs(curvature) / (2 + abs(curvature) * vehicle.width_m)
    outside = aside_m * curvature < 0
    return ahead and abs(aside_m) <= (vehicle.width_m + width_m) / 2 + swing_m * outside
