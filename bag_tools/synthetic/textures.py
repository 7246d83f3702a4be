"""Smooth noise, and blending of colours."""

from typing import Any

import cv2
import numpy as np

from ovood_ros.detections import Floats

PERIOD = 256
_TILE = np.random.default_rng(0).standard_normal((PERIOD, PERIOD), np.float32)


def noise(x: Any, y: Any, octaves: int = 1) -> Floats:
    """Has features about one unit wide. Each octave is half as large, and weaker."""
    x, y = (np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(x, y))
    layers = [
        cv2.remap(_TILE, x * k % PERIOD, y * k % PERIOD, cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
        / k**0.7
        for k in (2**octave for octave in range(octaves))
    ]
    return np.asarray(sum(layers))


def mixed(under: Any, over: Any, share: Any) -> Floats:
    """`share` has no axis for the colour, and is clipped to 0..1."""
    under, over = np.asarray(under, np.float32), np.asarray(over, np.float32)
    return np.asarray(under + np.clip(share, 0, 1).astype(np.float32)[..., None] * (over - under))
