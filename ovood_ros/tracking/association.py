"""Pairs the tracks with a frame's boxes, by their predicted place and size and by appearance."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ovood_ros.detections import Floats
from ovood_ros.tracking.boxes import Boxes
from ovood_ros.tracking.kalman import BOX, FOOT, LOG_SIZE, Estimates
from ovood_ros.tracking.sightings import Sightings
from ovood_ros.tracking.track import Track

LOOSE_SIGMA = 0.25
"""Added to a box's errors, as a share of its size: now and then it shows only a part."""
GATE = 14.0
"""The largest squared Mahalanobis distance at which a box can continue a track."""
FAINT_GATE = 6.0
"""The same for a faint box, for which the filter's own uncertainty counts only up to the box's."""
USUAL_SIMILARITY = 0.8
"""Of the embeddings of two boxes. More speaks for one object, and less against."""
APPEARANCE_WEIGHT = 10.0
MAX_UNLIKE = 3.0
"""An embedding changes with what is behind the object too, so it ranks boxes but rules none out."""
UNCONFIRMED_COST = 3.0
"""Of two tracks that fit a box alike, the confirmed one takes it."""
FAINT_WEIGHT = 1e-4
"""So small that faint boxes go only to the tracks that the better boxes leave over."""
MAX_MARGIN_GAIN = 2.0
"""A box's margin lowers its cost by up to this, so that a track prefers the better box."""
UNPAIRED_COST = 40.0
"""The cost of leaving a track and a box apart. It is above that of a usual pair in the gate."""


def assign(
    tracks: Sequence[Track],
    predicted: Estimates,
    appearances: Floats,
    boxes: Boxes,
    seen: Sightings,
    memory_s: float,
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of the tracks and of the boxes that pair up, at the least cost in all."""
    if not (tracks and len(boxes.rows)):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    flags = [(t.road_user, t.confirmed, t.holds(memory_s)) for t in tracks]
    road_user, confirmed, holds = np.array(flags).T[..., None]

    # These are (tracks, boxes, 4).
    loose = np.full((len(tracks), 1, 4), LOOSE_SIGMA**2)
    loose[:, 0, :2] *= np.exp(predicted.means[:, LOG_SIZE].sum(axis=1, keepdims=True))
    box_variances = loose + np.array([t.jitter for t in tracks])[:, None, None] * seen.variances
    variances = box_variances + predicted.covariances.diagonal(0, 1, 2)[:, None, BOX]
    squares = (seen.values - predicted.means[:, None, BOX]) ** 2
    # A box with a hidden foot says nothing of foot and height to a track that is expected as low.
    as_low = predicted.means[:, None, FOOT] >= seen.values[:, FOOT]
    squares[as_low & seen.foot_hidden, FOOT::2] = 0

    distances = (squares / variances).sum(axis=2)
    strict = (squares / np.minimum(variances, 2 * box_variances)).sum(axis=2)
    close = holds & (strict < FAINT_GATE) & (as_low | ~seen.foot_hidden)
    within = np.where(boxes.faint, close, distances < GATE)
    allowed = within & (road_user == boxes.road_user)

    # Without the logarithm, an uncertain track would be nearer to every box than a certain one.
    costs = distances + np.log(variances / loose).sum(axis=2) + UNCONFIRMED_COST * ~confirmed
    costs -= np.minimum(boxes.margins, MAX_MARGIN_GAIN)
    similarities = appearances @ boxes.embeddings.T
    unlike = APPEARANCE_WEIGHT * (USUAL_SIMILARITY - similarities)
    costs += np.minimum(unlike, MAX_UNLIKE) * (similarities != 0)
    gains = np.maximum(UNPAIRED_COST - costs, 1) * allowed * np.where(boxes.faint, FAINT_WEIGHT, 1)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    paired = allowed[rows, columns]
    return rows[paired], columns[paired]
