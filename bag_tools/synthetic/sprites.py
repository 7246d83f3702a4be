"""The picture of an obstacle, from a file or from a rendered thing."""

import functools
from pathlib import Path
from typing import Any

import cv2

from bag_tools.synthetic.things import THINGS
from ovood_ros.detections import Pixels
from ovood_ros.errors import InputError


def read_cut_out(path: Path) -> Pixels:
    """(height, width, 4) RGBA, without its empty margins."""
    bgra: Any = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    if bgra is None or bgra.ndim != 3 or bgra.shape[2] != 4 or not bgra[..., 3].any():
        raise InputError(f"the cut-out {path} is no picture with an alpha channel")
    return _trimmed(cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGBA))


@functools.lru_cache(64)
def sprite(picture: Path | str) -> Pixels:
    return (
        read_cut_out(picture) if isinstance(picture, Path) else _trimmed(THINGS[picture].render())
    )


def _trimmed(rgba: Any) -> Pixels:
    x, y, width, height = cv2.boundingRect(rgba[..., 3])
    trimmed: Pixels = rgba[y : y + height, x : x + width]
    return trimmed
