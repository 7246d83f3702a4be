"""What a map of road probabilities says: whether it can be trusted, and where the road ends."""

import cv2
import numpy as np

from ovood_ros.config.road import RoadConfig
from ovood_ros.detections import Floats
from ovood_ros.frames import Road

FAR_BAND = 0.1
"""The far road is this share of the frame's height, down from the road's top."""


def estimated_road(probability: Floats, config: RoadConfig) -> Road | None:
    """Its confidence is 1 where all that may be road surely is, and 0 where all is even odds."""
    possible = probability[probability > config.min_probability]
    if np.count_nonzero(possible > 0.5) < config.min_area * probability.size:
        return None
    confidence = 2 * float(np.abs(possible - 0.5).sum()) / len(possible)
    if confidence < config.min_confidence:
        return None
    return Road(probability, confidence, estimated=True)


def far_end(probability: Floats) -> tuple[float, float] | None:
    """The top of the largest stretch of road, as x and y in shares of the frame."""
    rows, columns = probability.shape
    count, labels, stats, _ = cv2.connectedComponentsWithStats((probability > 0.5).view(np.uint8))
    if count < 2:
        return None
    largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    top = int(stats[largest, cv2.CC_STAT_TOP])
    _, x = np.nonzero(labels[top : top + int(FAR_BAND * rows) + 1] == largest)
    return (float(x.mean()) + 0.5) / columns, top / rows
