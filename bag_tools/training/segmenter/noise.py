"""Smooth random fields, for dirt, mud and outlines."""

import cv2
import numpy as np
from numpy.random import Generator

from ovood_ros.detections import Floats


def smooth_noise(shape: tuple[int, ...], blob_px: float, random: Generator) -> Floats:
    """(height, width) with a standard deviation of about 1, in blobs of this size."""
    height, width = shape[:2]
    cells = max(2, round(height / blob_px)), max(2, round(width / blob_px))
    coarse = random.standard_normal(cells, np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def blob(shape: tuple[int, ...], roughness: float, random: Generator) -> Floats:
    """(height, width): positive inside an irregular patch that about fills the array."""
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    bumps = sum(smooth_noise(shape, max(shape[:2]) / n, random) / n**0.5 for n in (4, 12))
    radius = np.hypot(x, y)
    return np.asarray(np.minimum(0.7 - radius + roughness * bumps, 1 - radius), np.float32)
