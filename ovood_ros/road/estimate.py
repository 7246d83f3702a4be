"""The learned road estimate: how far to trust it, and where its far end is."""

import cv2
import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.frames import Road
from ovood_ros.road.sources import MIN_AREA

MIN_CONFIDENCE = 0.4
FAR_BAND = 0.1
"""The far road is this share of the frame's height, down from the road's top."""


def estimated_road(probability: Floats) -> Road | None:
    """Its confidence is 1 where all that may be road surely is, and 0 where all is even odds."""
    possible = probability[probability > 0.25]
    if np.count_nonzero(possible > 0.5) < MIN_AREA * probability.size:
        return None
    confidence = float(np.abs(2 * possible - 1).mean())
    return Road(probability, confidence) if confidence >= MIN_CONFIDENCE else None


def far_end(probability: Floats) -> tuple[float, float] | None:
    """The top of the largest stretch of road, in shares of the frame."""
    count, stretches, stats, _ = cv2.connectedComponentsWithStats(
        (probability > 0.5).view(np.uint8)
    )
    if count < 2:
        return None
    largest = 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())
    rows, columns = probability.shape
    top = int(stats[largest, cv2.CC_STAT_TOP])
    band = stretches[top : top + int(FAR_BAND * rows) + 1] == largest
    return float(np.nonzero(band)[1].mean() + 0.5) / columns, top / rows
