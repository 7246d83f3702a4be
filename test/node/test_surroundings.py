"""The two clouds, in a grid that marks and clears as Nav2's obstacle layer does."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from fakes import blob_pipeline, scene

from ovood_ros.config.vehicle import MountConfig
from ovood_ros.frames import Frame, Result
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.node.surroundings import Surroundings
from ovood_ros.objects import VehicleObject

LENS = Calibration((320, 180), (300, 300), (159.5, 89.5))
PITCHED = Mount(1.5, pitch_rad=0.3, roll_rad=0.05, x_m=2.0)
CELL_M, HALF_M, SHAPE = 0.05, 30, (1200, 1200)


def around(*objects, mount=PITCHED):
    frame = Frame(scene(), calibration=LENS, mount=mount)
    return Surroundings.of(frame, Result(objects=objects), MountConfig())


def thing(x, y=0.0, height_m=0.5, **rest):
    return VehicleObject(
        1, False, "box", "", 0.9, position_m=(x, y, 0), width_m=1.0, height_m=height_m, **rest
    )


def in_vehicle_frame(points_m, mount=PITCHED):
    return points_m @ mount.rotation.T + mount.position_m


def cells(points_m):
    return np.floor((points_m[..., :2] + HALF_M) / CELL_M).astype(int)


def marks_m(grid):
    return (np.nonzero(grid.T) + np.array(0.5)) * CELL_M - HALF_M


def update(grid, surroundings):
    """Each ray is cut at the map's edge, and then drawn from cell to cell."""
    origin = PITCHED.position_m[:2]
    rays = in_vehicle_frame(surroundings.clearing_points(), surroundings.mount)[:, :2] - origin
    room = (np.copysign(HALF_M - 0.001, rays) - origin) / rays
    for end in cells(origin + rays * room.min(axis=1, keepdims=True).clip(max=1)).tolist():
        cv2.line(grid, cells(origin).tolist(), end, 0)
    x, y = cells(in_vehicle_frame(surroundings.marking_points())).T
    grid[y, x] = 1
    return grid


def test_a_wall_stands_upright_for_a_pitched_camera_also_for_a_track_out_of_sight():
    points = in_vehicle_frame(around(thing(12, height_m=1.8, unseen_s=0.5)).marking_points())
    assert points.min(axis=0) == pytest.approx([12, -0.5, 0.1])
    assert points.max(axis=0) == pytest.approx([12, 0.5, 1.8])


def test_a_hazard_that_is_not_confirmed_yet_is_marked_too():
    pipeline = blob_pipeline({"tracking.enabled": True})
    frame = Frame(scene(((150, 100, 170, 120), 0.4)), calibration=LENS, mount=Mount(1.5))
    [result] = pipeline.process([(pipeline.stream(), frame)])
    [crate] = Surroundings.of(frame, result, MountConfig()).obstacles
    assert not result.objects and (crate.range_m, crate.width_m) == pytest.approx((15, 1), rel=0.02)


@pytest.mark.parametrize("yaw", [0, 0.8, -3.0])
def test_a_clear_frame_clears_every_cell_in_view_and_none_beside_it(yaw):
    mount = replace(PITCHED, yaw_rad=yaw)
    grid = update(np.ones(SHAPE, np.uint8), around(mount=mount))
    for cleared in False, True:
        x, y = marks_m(grid != cleared)
        rays = (x - mount.x_m + 1j * y) * np.exp(-1j * yaw)
        bearings = np.abs(np.angle(rays[(np.abs(rays) > 5) & (np.abs(rays) < 30)]))
        assert bearings.max() < 0.5 if cleared else bearings.min() > 0.48


def test_a_moving_object_leaves_no_trail_and_a_tall_one_shields_the_marks_behind_it():
    grid = update(np.zeros(SHAPE, np.uint8), around(thing(25), thing(10, 3)))
    x, y = marks_m(update(grid, around(thing(10, 0, height_m=2))))
    assert set(x.round()) == {10, 25} and np.abs(y).max() < 0.6
