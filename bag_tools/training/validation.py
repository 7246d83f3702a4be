"""Evaluates a learned prompt on frames through the pipeline itself, and sets its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy.special import expit, logit

from bag_tools.datasets import Truth
from bag_tools.fingerprint import fingerprint
from bag_tools.scoring.quick import rank
from bag_tools.scoring.ranking import COCO
from bag_tools.training.examples import Example
from bag_tools.training.feature_cache import frame_of
from ovood_ros.detections import Detections
from ovood_ros.frames import Frame, Result
from ovood_ros.pipeline import Pipeline
from ovood_ros.views import FrameFeatures

THRESHOLD = 0.5


@dataclass(frozen=True)
class EncodedFrame:
    """A frame that has been encoded, so that any head can be evaluated on it at little cost."""

    example: Example
    truth: Truth
    road: Any
    """The true road, thinned to every fourth pixel, or None."""
    fingerprint: str
    features: FrameFeatures

    @classmethod
    def of(cls, example: Example, pipeline: Pipeline) -> "EncodedFrame":
        frame, truth = frame_of(example), example.truth()
        [encoded] = pipeline.encode([(pipeline.stream(still=True), frame)])
        road = truth.road
        road = None if road is None else road[2::4, 2::4].copy()
        # From here on only the frame's size is read, so its pixels and masks need not be held.
        blank = np.broadcast_to(np.uint8(0), frame.rgb.shape)
        views = [replace(placed, view=replace(placed.view, rgb=blank)) for placed in encoded.views]
        boxes_only = Truth.of(truth.boxes_xyxy, kinds=truth.kinds, crowd=truth.crowd)
        return cls(example, boxes_only, road, fingerprint(frame.rgb), replace(encoded, views=views))

    def result(self, pipeline: Pipeline) -> Result:
        pair = pipeline.stream(still=True), Frame(self.features.views[0].view.rgb)
        return pipeline.process([pair], [self.features])[0]


Evaluated = Sequence[tuple[EncodedFrame, Result]]


def _by_offset(result: Result) -> Detections:
    """Rescores each box as the sigmoid of the highest offset at which it would be published."""
    found = result.candidates[result.candidates.scores > 0]
    raw = found.raw_scores.astype(np.float64)
    needed = np.clip(THRESHOLD * raw / found.scores, 0, 1 - 1e-12)
    offsets = np.where(needed < 0.999, logit(raw.clip(max=1 - 1e-7)) - logit(needed), -30)
    fallen = np.array([label.startswith("fallen ") for label in found.labels], bool)
    return replace(found, scores=expit(np.where(fallen, 15, offsets))).best_first()


def offset_for(evaluated: Evaluated, false_alarms_per_frame: float) -> float:
    """Returns the offset that gives this rate at `THRESHOLD`, from results at offset 0."""
    rescored = [_by_offset(result) for _, result in evaluated]
    curve = rank([frame.truth for frame, _ in evaluated], rescored).tradeoff
    row = curve.at_rate(false_alarms_per_frame)
    # Halfway to the first box that would be one too many.
    near = logit(np.clip(curve.thresholds[row : row + 2], expit(-6), expit(6)))
    return float(near.mean())


def false_alarms_left_out(evaluated: Evaluated, false_alarms_per_frame: float) -> dict[str, float]:
    """Returns each place's false-alarm rate at an offset chosen on the others, and the total."""
    places = sorted({frame.example.place for frame, _ in evaluated})
    if len(places) < 2:
        return {}
    counts = {}
    for place in places:
        own = [pair for pair in evaluated if pair[0].example.place == place]
        others = [pair for pair in evaluated if pair[0].example.place != place]
        least = expit(offset_for(others, false_alarms_per_frame))
        curve = rank([p.truth for p, _ in own], [_by_offset(result) for _, result in own]).tradeoff
        counts[place] = curve.false_alarms_per_frame[curve.at_threshold(least)] * len(own), len(own)
    counts["all"] = sum(count for count, _ in counts.values()), len(evaluated)
    return {place: round(float(count / frames), 3) for place, (count, frames) in counts.items()}


def _road_iou(evaluated: Evaluated) -> float:
    shared = either = 0
    for frame, result in evaluated:
        if frame.road is not None:
            chance = result.road.probability if result.road else np.zeros((1, 1), np.float32)
            estimate = cv2.resize(chance, frame.road.shape[::-1]) > 0.5
            shared += int((estimate & frame.road).sum())
            either += int((estimate | frame.road).sum())
    return shared / either if either else float("nan")


def figures(evaluated: Evaluated, threshold: float = THRESHOLD) -> dict[str, float]:
    """Returns AP, recall and false alarms. A figure that these frames cannot give is left out."""
    ranking = rank(
        [frame.truth for frame, _ in evaluated], [result.ranked for _, result in evaluated]
    )
    curve, objects = ranking.tradeoff, sum(len(frame.truth.hazards_xyxy) for frame, _ in evaluated)
    row = curve.at_threshold(threshold)
    values = {"frames": len(evaluated), "objects": objects, "road IoU": _road_iou(evaluated)}
    if objects:
        values["AP"] = ranking.average_precision(COCO)
        values["AP50"] = ranking.average_precision([50])
        values["found"] = float(curve.recalls[row])
    values["false alarms"] = float(curve.false_alarms_per_frame[row])
    return {name: round(float(value), 3) for name, value in values.items() if np.isfinite(value)}
