"""Single figures from arrays in memory, under the default protocol."""

from collections.abc import Sequence
from pathlib import Path

from bag_tools.datasets import Sample, Truth
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import judge
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import COCO, Ranking
from ovood_ros.detections import Detections
from ovood_ros.frames import Result


def rank(truths: Sequence[Truth], ranked: Sequence[Detections]) -> Ranking:
    """Take several figures from this, rather than calling the functions below one by one."""
    records = (FrameRecord("", 0, result=Result(found)) for found in ranked)
    pairs = zip(truths, records, strict=True)
    return Ranking([judge(Sample("", Path()), *pair, Protocol()) for pair in pairs])


def average_precision(
    truths: Sequence[Truth], ranked: Sequence[Detections], iou: float | None = None
) -> float:
    return rank(truths, ranked).average_precision(COCO if iou is None else [round(100 * iou)])


def threshold_at(
    truths: Sequence[Truth], ranked: Sequence[Detections], false_alarms_per_frame: float
) -> float:
    """The lowest threshold that keeps to this rate."""
    tradeoff = rank(truths, ranked).tradeoff
    return float(tradeoff.thresholds[tradeoff.at_rate(false_alarms_per_frame)])


def recall_at(truths: Sequence[Truth], ranked: Sequence[Detections], threshold: float) -> float:
    tradeoff = rank(truths, ranked).tradeoff
    return float(tradeoff.recalls[tradeoff.at_threshold(threshold)])


def false_alarm_rate(
    truths: Sequence[Truth], ranked: Sequence[Detections], threshold: float
) -> float:
    tradeoff = rank(truths, ranked).tradeoff
    return float(tradeoff.false_alarms_per_frame[tradeoff.at_threshold(threshold)])
