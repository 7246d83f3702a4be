"""Roads that are given, or that the detector is asked for by name."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ovood_ros.config.road import RoadConfig
from ovood_ros.detections import Floats
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Road
from ovood_ros.geometry.polygons import fill_polygons, parse_polygon

MASK_SIZE_WH = (256, 144)


def road_from_mask(mask: NDArray[np.generic], config: RoadConfig) -> Road | None:
    """The mask spans the frame, and is not 0 on the road."""
    on_road = (np.atleast_3d(mask) != 0).any(axis=2).astype(np.float32)
    probability = np.asarray(cv2.resize(on_road, MASK_SIZE_WH, interpolation=cv2.INTER_AREA))
    return Road(probability) if probability.mean() >= config.min_area else None


def fixed_road(config: RoadConfig) -> Road | None:
    """The road that the config itself gives, if it does."""
    if config.source == "polygon":
        return Road(fill_polygons([parse_polygon(config.polygon)], MASK_SIZE_WH))
    if config.source != "mask" or not config.mask_file:
        return None
    path = Path(config.mask_file).expanduser()
    mask = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH) if path.is_file() else None
    if mask is None:
        raise ConfigError(f"road.mask_file: cannot read {path} as an image")
    if (road := road_from_mask(mask, config)) is None:
        raise ConfigError(
            f"road.mask_file: {path} marks under {config.min_area:.0%} of the frame as road"
        )
    return road


def prompted_road(boxes_xyxy: Floats, scores: Floats, config: RoadConfig) -> Road | None:
    """The best of the road prompt's boxes, which are in shares of the frame."""
    x1, y1, x2, y2 = boxes_xyxy[scores.argmax()].clip(0, 1)
    if not (x2 - x1) * (y2 - y1) >= config.min_area:
        return None
    return Road(fill_polygons([np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])], MASK_SIZE_WH))
