"""The two ways to draw the road and what is around it. In both, the road is an exact plane."""

import math

import cv2
import numpy as np

from bag_tools.synthetic.drive import Drive
from bag_tools.synthetic.pinhole import densified, project, reach_to_road, sparse_rays
from bag_tools.synthetic.road_surface import LENGTH_M, RoadSurface
from bag_tools.synthetic.scenery import Scenery
from ovood_ros.detections import Floats, Pixels

BACKDROP_BEYOND_M = 130.0
"""How far the backdrop still is at the drive's end."""
WALLS_M, END_WALL_M = 7.0, 70.0


def _sampled(rgb: Pixels, x: Floats, y: Floats, width: int) -> Pixels:
    maps = densified(x, width), densified(y, width)
    return np.asarray(cv2.remap(rgb, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), np.uint8)


class OpenRoad:
    """A road of any length, inside a far cylinder that shows the scenery above its horizon."""

    def __init__(self, drive: Drive, scenery: Scenery) -> None:
        self._drive, self._scenery = drive, scenery
        self._surface = RoadSurface(scenery, np.random.default_rng(drive.seed))
        self._radius_m = abs(drive.speed_mps) * drive.duration_s + BACKDROP_BEYOND_M

    def draw(self, time_s: float) -> Pixels:
        drive, scenery = self._drive, self._scenery
        pose, mount, width = (
            drive.pose(time_s),
            drive.true_mount(time_s),
            drive.calibration.size_wh[0],
        )
        rays = sparse_rays(drive.calibration, mount)

        eye, flat = pose.to_world(mount.position_m[:2]), rays[..., :2] @ pose.rotation.T
        square, towards = flat[..., 0] ** 2 + flat[..., 1] ** 2, flat @ eye
        reach = (np.sqrt(towards**2 + square * (self._radius_m**2 - eye @ eye)) - towards) / square
        x, y = pose.rotation.T @ eye
        bearing = np.arctan2(y + reach * rays[..., 1], x + reach * rays[..., 0]) + pose.heading_rad
        px_per_m, (column, row) = scenery.focal_px / self._radius_m, scenery.vanishing_xy
        rise_m = reach * rays[..., 2]
        rgb = _sampled(
            scenery.rgb, column - scenery.focal_px * bearing, row - px_per_m * rise_m, width
        )

        road_share = (0.5 - px_per_m * (mount.height_m + rise_m) / 3).clip(0, 1)
        if (rows := road_share.any(axis=1)).any():
            reach = np.minimum(reach_to_road(rays[rows], mount), 2 * reach[rows])
            road = self._road(mount.position_m + reach[..., None] * rays[rows], reach, time_s)
            share = densified(road_share[rows], width)
            rgb[rows] = cv2.blendLinear(road, rgb[rows], share, 1 - share)
        return rgb

    def _road(self, points_m: Floats, depths_m: Floats, time_s: float) -> Pixels:
        drive, along_m, left_m = self._drive, points_m[..., 0], points_m[..., 1]
        if bend := drive.curvature:
            x, y = along_m * bend, 1 - left_m * bend
            along_m, left_m = np.arctan2(x, y) / bend, (1 - np.hypot(x, y)) / bend
        along_m = along_m + math.fmod(drive.speed_mps * time_s, LENGTH_M)
        depths_m = depths_m[:, depths_m.shape[1] // 2]
        footprints_m = depths_m**2 / (drive.calibration.focal_xy[1] * drive.mount.height_m)
        width = drive.calibration.size_wh[0]
        return self._surface.colours(
            densified(along_m, width), densified(left_m, width), footprints_m
        )


class WholeStreet:
    """The photograph, projected on the road, on a wall at each side and on one at the end.

    Whatever stands in it is thus flat, and is sheared as the vehicle moves.
    """

    def __init__(self, drive: Drive, scenery: Scenery) -> None:
        self._drive, self._scenery = drive, scenery

    def draw(self, time_s: float) -> Pixels:
        drive = self._drive
        pose, mount = drive.pose(time_s), drive.true_mount(time_s)
        rays = sparse_rays(drive.calibration, mount)
        rays[..., :2] = rays[..., :2] @ pose.rotation.T
        eye = np.array([*pose.to_world(mount.position_m[:2]), mount.height_m])
        to_side = (WALLS_M - eye[1] * np.sign(rays[..., 1])) / np.maximum(abs(rays[..., 1]), 1e-6)
        to_end = (END_WALL_M - eye[0]) / np.maximum(rays[..., 0], 1e-6)
        reach = np.minimum(reach_to_road(rays, mount), np.minimum(to_side, to_end))
        pixels, _ = project(eye + reach[..., None] * rays, *self._scenery.camera(drive.mount))
        x, y = (pixels - 0.5).clip(-1e4, 1e4).transpose(2, 0, 1)
        return _sampled(self._scenery.rgb, x, y, drive.calibration.size_wh[0])
