"""How boxes move through the picture, and which new box continues which track.

A track's motion is a row of: centre x, centre y, log width, log height, the centre's speed in x
and y, and the rate of approach (1 / time to contact). Lengths are in widths of the frame.
"""

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Floats

COLUMNS = 7
CENTRE_SIGMA = 0.25
"""Of a detector's box, in sizes of the box."""
SIZE_SIGMA = 0.25
"""Of the log of a side."""
TURN_SIGMA = 0.08
"""Frame widths a second by which the camera's turning moves everything."""
DRIFT_SIGMA = 1.0
"""Sizes of the box a second by which an object strays from its course."""
UNSEEN_SPEED = 2.0
"""How much wider both are for a track that has been seen only once."""
GATE = 12.0
"""In squared sigmas."""
SMOOTHING_S = 0.2


def measured(boxes_xyxy: Floats) -> Floats:
    """Motions of boxes that are seen for the first time."""
    motions = np.zeros((len(boxes_xyxy), COLUMNS))
    motions[:, :2] = (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2
    motions[:, 2:4] = np.log(np.maximum(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 1e-3))
    return motions


def match(
    motions: Floats, ages_s: Floats, fresh: NDArray[np.bool_], seen: Floats, penalties: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs of rows of `motions` and `seen`. `penalties` (tracks, boxes) adds to their cost."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and stills never need it.

    # What keeps its speed in the world grows, and speeds up in the picture, as 1 / distance.
    growth = 1 / np.clip(1 - motions[:, 6] * ages_s, 0.4, 2)
    expected = motions[:, :4].copy()
    expected[:, :2] += motions[:, 4:6] * (ages_s * growth)[:, None]
    expected[:, 2:] += np.log(growth)[:, None]
    size = np.exp((expected[:, 2] + expected[:, 3]) / 2)
    doubt_s = np.minimum(ages_s, 0.5) * np.where(fresh, UNSEEN_SPEED, 1)
    centre_variance = (CENTRE_SIGMA * size + (TURN_SIGMA + DRIFT_SIGMA * size) * doubt_s) ** 2
    size_variance = (SIZE_SIGMA + 0.3 * doubt_s) ** 2

    squares = (expected.T[:, :, None] - seen.T[:4, None]) ** 2
    distances = (squares[0] + squares[1]) / centre_variance[:, None]
    distances += (squares[2] + squares[3]) / size_variance[:, None]
    # Without the log, a vague track would be nearer to every box than a sure one.
    costs = distances + np.log(centre_variance / size**2)[:, None] + penalties
    allowed = (distances < GATE) & np.isfinite(penalties)
    tracks, boxes = linear_sum_assignment(np.where(allowed, np.minimum(costs - 2 * GATE, -1e-3), 0))
    return tracks[allowed[tracks, boxes]], boxes[allowed[tracks, boxes]]


def advanced(motions: Floats, ages_s: Floats, fresh: NDArray[np.bool_], seen: Floats) -> Floats:
    """The motions after each has been seen again."""
    moved = seen[:, :4] - motions[:, :4]
    growth = np.exp((moved[:, 2] + moved[:, 3]) / 2)
    rates = np.column_stack([moved[:, :2] * growth[:, None], growth - 1]) / ages_s[:, None]
    trust = ages_s / (ages_s + np.where(fresh, SMOOTHING_S / 4, SMOOTHING_S))
    return np.hstack([seen[:, :4], motions[:, 4:] + trust[:, None] * (rates - motions[:, 4:])])
