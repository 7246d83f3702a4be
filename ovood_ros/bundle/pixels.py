"""Cuts a view out of its frame and resizes it, on the host."""

import numpy as np
from PIL import Image

from ovood_ros.detections import Floats
from ovood_ros.frames import View


def picture_of(view: View, size_wh: tuple[int, int]) -> Floats:
    """(1, 3, height, width) in 0..255. Pillow's bicubic filter is the one that torch imitates."""
    left, top, right, bottom = view.region_xyxy
    crop = Image.fromarray(view.rgb[top:bottom, left:right])
    resized = np.asarray(crop.resize(size_wh, Image.Resampling.BICUBIC))
    return np.ascontiguousarray(resized.transpose(2, 0, 1)[None], np.float32)
