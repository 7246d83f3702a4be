"""The config that calibration writes, and the picture to check it by."""

import math
import textwrap

import cv2
import numpy as np
import yaml

from bag_tools.calibrating.findings import Findings
from bag_tools.calibrating.survey import Survey
from ovood_ros.detections import Floats, Pixels
from ovood_ros.drawing import HAZARD, Colour
from ovood_ros.geometry.polygons import fill_polygons

WIDTH_PX = 1280
DISTANCES_M = (5, 10, 20, 40)
HORIZON: Colour = (255, 210, 0)
DISTANCE: Colour = (90, 220, 255)


def config_text(found: Findings) -> str:
    polygons = [" ".join(f"{x:.3f},{y:.3f}" for x, y in corners) for corners in found.polygons]
    comments = [line for each in found.sentences for line in textwrap.wrap(each, 96)]
    text = yaml.safe_dump({**found.keys, "ignore": polygons}, sort_keys=False, width=math.inf)
    return "".join(f"# {line}\n" for line in ("Made by `ovood calibrate`.", *comments)) + text


def check_picture(survey: Survey, found: Findings) -> Pixels:
    """A frame with what is ignored in red, the horizon, and distances ahead of the camera."""
    height, width = survey.rgb.shape[:2]
    size_wh = WIDTH_PX, round(WIDTH_PX * height / width)
    canvas = np.asarray(cv2.resize(survey.rgb, size_wh, interpolation=cv2.INTER_AREA), np.uint8)
    if mount := found.mount:
        pixels = np.indices(size_wh).T.reshape(-1, 2) + 0.5
        rays = survey.calibration.rays(pixels, size_wh) @ mount.rotation.T
        descent = (-rays[:, 2] / abs(rays[:, 0])).reshape(size_wh[::-1])
        _draw_level(canvas, descent, 0, "horizon", HORIZON)
        for distance_m in DISTANCES_M if math.isfinite(mount.height_m) else ():
            _draw_level(canvas, descent, mount.height_m / distance_m, f"{distance_m} m", DISTANCE)
    ignored = fill_polygons(found.polygons, size_wh) > 0
    canvas[ignored] = 0.65 * canvas[ignored] + 0.35 * np.array(HAZARD)
    outlines = [np.rint(corners * size_wh).astype(np.int32) for corners in found.polygons]
    cv2.polylines(canvas, outlines, True, HAZARD, 2, cv2.LINE_AA)
    return canvas


def _draw_level(canvas: Pixels, values: Floats, level: float, text: str, colour: Colour) -> None:
    """The line at which the values, which rise downwards, pass the level."""
    rows, columns = np.nonzero((values[:-1] < level) & (values[1:] >= level))
    canvas[rows, columns] = canvas[rows + 1, columns] = colour
    if len(rows):
        corner = int(columns.min()) + 8, int(rows[columns.argmin()]) - 4
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
