"""The learned road estimate: how far to trust it, and where its far end is."""

from typing import Any

import numpy as np

from ovood_ros.detections import Floats
from ovood_ros.frames import Road
from ovood_ros.road.sources import MIN_AREA
from ovood_ros.runtime.compiled import compiled

MIN_CONFIDENCE = 0.4
FAR_BAND = 0.1
"""The far road is this share of the frame's height, down from the road's top."""


def estimated_road(probability: Floats) -> Road | None:
    """Its confidence is 1 where all that may be road surely is, and 0 where all is even odds."""
    possible = probability[probability > 0.25]
    if np.count_nonzero(possible > 0.5) < MIN_AREA * probability.size:
        return None
    confidence = 2 * float(np.abs(possible - 0.5).sum()) / len(possible)
    return Road(probability, confidence) if confidence >= MIN_CONFIDENCE else None


@compiled
def _far_end(road: Any, band: int, queue: Any) -> tuple[float, int]:
    """Floods each stretch, and so clears `road`. The largest one's mean column and top, or -1."""
    rows, columns = road.shape
    largest, middle, top = 0, 0.0, -1
    for first_y in range(rows):
        for first_x in range(columns):
            if not road[first_y, first_x]:
                continue
            road[first_y, first_x] = False
            queue[0, 0], queue[0, 1] = first_y, first_x
            done, found, far, far_x = 0, 1, 0, 0
            while done < found:
                y, x = queue[done, 0], queue[done, 1]
                done += 1
                if y <= first_y + band:
                    far, far_x = far + 1, far_x + x
                for near_y in range(max(y - 1, 0), min(y + 2, rows)):
                    for near_x in range(max(x - 1, 0), min(x + 2, columns)):
                        if road[near_y, near_x]:
                            road[near_y, near_x] = False
                            queue[found, 0], queue[found, 1] = near_y, near_x
                            found += 1
            if found > largest:
                largest, middle, top = found, far_x / far, first_y
    return middle, top


def far_end(probability: Floats) -> tuple[float, float] | None:
    """The top of the largest stretch of road, in shares of the frame."""
    rows, columns = probability.shape
    queue = np.empty((probability.size, 2), np.int64)
    middle, top = _far_end(probability > 0.5, int(FAR_BAND * rows), queue)
    return None if top < 0 else ((middle + 0.5) / columns, top / rows)
