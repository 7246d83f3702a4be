"""Figures from arrays in memory, under the default protocol."""

from collections.abc import Sequence
from pathlib import Path

from bag_tools.datasets import Sample, Truth
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import judge
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import Ranking
from ovood_ros.detections import Detections
from ovood_ros.frames import Result


def rank(truths: Sequence[Truth], ranked: Sequence[Detections]) -> Ranking:
    records = (FrameRecord("", 0, result=Result(found)) for found in ranked)
    pairs = zip(truths, records, strict=True)
    return Ranking([judge(Sample("", Path()), *pair, Protocol()) for pair in pairs])


def threshold_at(
    truths: Sequence[Truth], ranked: Sequence[Detections], false_alarms_per_frame: float
) -> float:
    """The lowest threshold that keeps to this rate."""
    tradeoff = rank(truths, ranked).tradeoff
    return float(tradeoff.thresholds[tradeoff.at_rate(false_alarms_per_frame)])
