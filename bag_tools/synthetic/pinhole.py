"""Between pixels and the vehicle's frame. Pixels count from the picture's corner, as boxes do."""

import cv2
import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount

COLUMN_STEP = 8
"""What a ray hits changes slowly along a row, so only every eighth column is traced."""


def project(points_m: Floats, calibration: Calibration, mount: Mount) -> tuple[Floats, Floats]:
    """The pixels (..., 2) of points (..., 3), and their depths."""
    optical = (points_m - mount.position_m) @ mount.rotation
    depth = optical[..., 2:]
    pixels = optical[..., :2] / np.maximum(depth, 1e-6) * calibration.focal_xy
    return pixels + calibration.centre_xy + 0.5, depth[..., 0]


def sparse_rays(calibration: Calibration, mount: Mount) -> Floats:
    """(height, columns, 3), with one more column on each side of the picture."""
    width, height = calibration.size_wh
    columns = (np.arange(-1, width // COLUMN_STEP + 2) + 0.5) * COLUMN_STEP
    pixels = np.dstack(np.meshgrid(columns, np.arange(height) + 0.5))
    rays = calibration.rays(pixels.reshape(-1, 2), calibration.size_wh)
    return np.asarray(rays @ mount.rotation.T).reshape(height, -1, 3)


def densified(sparse: Floats, width: int) -> Floats:
    """A value for each pixel, from one for each of `sparse_rays`."""
    dense = cv2.resize(sparse.astype(np.float32), None, fx=COLUMN_STEP, fy=1)
    return np.asarray(dense[:, COLUMN_STEP : COLUMN_STEP + width], np.float32)


def reach_to_road(rays: Floats, mount: Mount) -> Floats:
    """The multiple of each ray that ends on the road; huge for those that never do."""
    return np.asarray(mount.height_m / np.maximum(-rays[..., 2], 1e-6))
