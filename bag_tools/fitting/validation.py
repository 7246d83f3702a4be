"""Tries a head on frames through the pipeline itself, and sets its threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy.special import expit, logit

from bag_tools.datasets import Truth
from bag_tools.fingerprint import fingerprint
from bag_tools.fitting.examples import Example
from bag_tools.fitting.material import frame_of
from bag_tools.scoring.quick import rank
from bag_tools.scoring.ranking import COCO
from ovood_ros.detections import Detections
from ovood_ros.frames import Frame, Result
from ovood_ros.pipeline import Pipeline
from ovood_ros.views import Sight

THRESHOLD = 0.5


@dataclass(frozen=True)
class Probe:
    """A frame that has been encoded, so that any head can be tried on it at little cost."""

    example: Example
    truth: Truth
    road: Any
    """The true road, thinned to every fourth pixel, or None."""
    fingerprint: str
    sight: Sight

    @classmethod
    def of(cls, example: Example, pipeline: Pipeline) -> "Probe":
        frame, truth = frame_of(example), example.truth()
        [sight] = pipeline.look([(pipeline.stream(still=True), frame)])
        road = truth.road
        road = None if road is None else road[2::4, 2::4].copy()
        # From here on only the frame's size is read, so its pixels and masks need not be held.
        blank = np.broadcast_to(np.uint8(0), frame.rgb.shape)
        views = [replace(placed, view=replace(placed.view, rgb=blank)) for placed in sight.views]
        boxes_only = Truth.of(truth.boxes_xyxy, kinds=truth.kinds, crowd=truth.crowd)
        return cls(example, boxes_only, road, fingerprint(frame.rgb), replace(sight, views=views))

    def result(self, pipeline: Pipeline) -> Result:
        pair = pipeline.stream(still=True), Frame(self.sight.views[0].view.rgb)
        return pipeline.process([pair], [self.sight])[0]


Tried = Sequence[tuple[Probe, Result]]


def _by_offset(result: Result) -> Detections:
    """Each box scored by the highest offset at which it would be published, through a sigmoid."""
    found = result.candidates[result.candidates.scores > 0]
    raw = found.raw_scores.astype(np.float64)
    needed = np.clip(THRESHOLD * raw / found.scores, 0, 1 - 1e-12)
    offsets = np.where(needed < 0.999, logit(raw.clip(max=1 - 1e-7)) - logit(needed), -30)
    fallen = np.array([label.startswith("fallen ") for label in found.labels], bool)
    return replace(found, scores=expit(np.where(fallen, 15, offsets))).best_first()


def offset_for(tried: Tried, false_alarms_per_frame: float) -> float:
    """The offset that puts this rate at `THRESHOLD`, from results at offset 0."""
    curve = rank([p.truth for p, _ in tried], [_by_offset(result) for _, result in tried]).tradeoff
    row = curve.at_rate(false_alarms_per_frame)
    # Halfway to the first box that would be one too many.
    near = logit(np.clip(curve.thresholds[row : row + 2], expit(-6), expit(6)))
    return float(near.mean())


def false_alarms_left_out(tried: Tried, false_alarms_per_frame: float) -> dict[str, float]:
    """For each place, the rate that it gets from an offset chosen on the others; then in all."""
    places = sorted({probe.example.place for probe, _ in tried})
    if len(places) < 2:
        return {}
    counts = {}
    for place in places:
        own = [pair for pair in tried if pair[0].example.place == place]
        others = [pair for pair in tried if pair[0].example.place != place]
        least = expit(offset_for(others, false_alarms_per_frame))
        curve = rank([p.truth for p, _ in own], [_by_offset(result) for _, result in own]).tradeoff
        counts[place] = curve.false_alarms_per_frame[curve.at_threshold(least)] * len(own), len(own)
    counts["all"] = sum(count for count, _ in counts.values()), len(tried)
    return {place: round(float(count / frames), 3) for place, (count, frames) in counts.items()}


def _road_iou(tried: Tried) -> float:
    shared = either = 0
    for probe, result in tried:
        if probe.road is not None:
            chance = result.road.probability if result.road else np.zeros((1, 1), np.float32)
            estimate = cv2.resize(chance, probe.road.shape[::-1]) > 0.5
            shared += int((estimate & probe.road).sum())
            either += int((estimate | probe.road).sum())
    return shared / either if either else float("nan")


def figures(tried: Tried, threshold: float = THRESHOLD) -> dict[str, float]:
    """A figure that these frames cannot give is left out."""
    ranking = rank([probe.truth for probe, _ in tried], [result.ranked for _, result in tried])
    curve, objects = ranking.tradeoff, sum(len(probe.truth.hazards_xyxy) for probe, _ in tried)
    row = curve.at_threshold(threshold)
    values = {"frames": len(tried), "objects": objects, "road IoU": _road_iou(tried)}
    if objects:
        values["AP"] = ranking.average_precision(COCO)
        values["AP50"] = ranking.average_precision([50])
        values["found"] = float(curve.recalls[row])
    values["false alarms"] = float(curve.false_alarms_per_frame[row])
    return {name: round(float(value), 3) for name, value in values.items() if np.isfinite(value)}
