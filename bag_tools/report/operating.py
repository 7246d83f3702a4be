"""Operating points: what another threshold would give."""

import math
from typing import NamedTuple

from bag_tools.scoring.ranking import Tradeoff

RATES = (0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
"""False alarms a frame."""


class Point(NamedTuple):
    threshold: str
    recall: float
    false_alarms_per_frame: float
    own: bool
    """It is the run's own threshold."""


def threshold_text(tradeoff: Tradeoff, row: int) -> str:
    """A short number that lets through exactly the boxes of this row, so never rounded up."""
    high = float(tradeoff.thresholds[row])
    low = float(tradeoff.thresholds[row + 1]) if row + 1 < len(tradeoff.thresholds) else 0.0
    for digits in range(2, 13):
        # The pipeline compares in single precision, where a number just over `low` equals it.
        if (short := math.floor(high * 10**digits) / 10**digits) > low * (1 + 1e-7):
            return f"{short:.{digits}f}"
    return repr(high)


def operating_points(tradeoff: Tradeoff, rate: float, threshold: float | None) -> list[Point]:
    """From the highest threshold down. Each is the highest that gives its recall."""
    recalls = {tradeoff.recalls[tradeoff.at_rate(limit)] for limit in (*RATES, rate)} - {0}
    rows = {int((tradeoff.recalls >= recall).argmax()) for recall in recalls}
    listed = [(tradeoff.thresholds[row], threshold_text(tradeoff, row), row, False) for row in rows]
    if threshold is not None:
        own = tradeoff.at_threshold(threshold)
        listed = [entry for entry in listed if entry[2] != own]
        listed.append((threshold, f"{threshold:g}", own, True))
    return [
        Point(text, tradeoff.recalls[row], tradeoff.false_alarms_per_frame[row], own)
        for _, text, row, own in sorted(listed, reverse=True)
    ]
