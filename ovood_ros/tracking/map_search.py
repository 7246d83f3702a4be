"""Looks in the anomaly map for a confirmed hazard that has no box in this frame.

Beside a person or a kerb, an object often merges into a larger box or loses its score, although the
map still shows it. Its track knows where to look.
"""

import cv2
import numpy as np

from ovood_ros.detections import Detections, Floats
from ovood_ros.geometry.boxes import inside
from ovood_ros.tracking.sightings import Viewpoint
from ovood_ros.tracking.track import Track

REACH = 0.1
"""The search reaches this share of the expected size beyond the expected box."""
SURROUNDINGS = 0.5
"""And this far, it measures what the map shows around it."""
MIN_FILL = 0.4
"""The share of the expected box that the map must call an anomaly."""
MIN_CONTRAST = 2.0
"""It must be so many times the share around it, or else the anomaly is another, larger thing."""
MAX_COVERED = 0.5
"""Where another hazard's box covers more of the expected one, the map shows that hazard."""


def search_map(
    track: Track, expected_xyxy: Floats, anomaly_map: Floats, taken_xyxy: Floats, view: Viewpoint
) -> Detections | None:
    """The track's box in this frame, with a raw score of 0; or None."""
    middle = (expected_xyxy[:2] + expected_xyxy[2:]) / 2
    if not ((middle > 0) & (middle < view.size_wh)).all() or view.hides(middle[None])[0]:
        return None
    if inside(expected_xyxy[None], taken_xyxy).max(initial=0) > MAX_COVERED:
        return None
    cells = np.tile(anomaly_map.shape[::-1], 2)
    scale = cells / np.tile(view.size_wh, 2)

    def anomalous(share: float) -> tuple[Floats, Floats]:
        reach = share * (expected_xyxy[2:] - expected_xyxy[:2])
        grown = (expected_xyxy + np.concatenate([-reach, reach])) * scale
        left, top, right, bottom = corners = grown.round().astype(int).clip(0, cells)
        return (anomaly_map[top:bottom, left:right] > 0.5).view(np.uint8), corners[:2]

    (own, _), (near, corner), (wide, _) = map(anomalous, (0, REACH, SURROUNDINGS))
    fill = np.count_nonzero(own) / max(own.size, 1)
    around = (np.count_nonzero(wide) - np.count_nonzero(own)) / max(wide.size - own.size, 1)
    if fill < max(MIN_FILL, MIN_CONTRAST * around):
        return None
    x, y, width, height = cv2.boundingRect(near)
    box = (np.tile(corner, 2) + np.array([x, y, x + width, y + height])) / scale
    mask = near[y : y + height, x : x + width].astype(bool)
    return Detections.of([box], [0], [track.label], [track.name], [mask])
