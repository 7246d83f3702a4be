"""The boxes that the fusion chooses from, each with the features that it is judged by."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ovood_ros.detections import Detections, Findings, Floats
from ovood_ros.frames import Segmentation
from ovood_ros.geometry.boxes import areas, inside, iou
from ovood_ros.geometry.masks import mean_inside, peak_inside
from ovood_ros.parameters import Parameters
from ovood_ros.segmenter.components import component_boxes

NO_ROW = -1
_UNIT = (1, 1)


class CandidateParameters(Parameters):
    detector_boxes: int = Field(ge=1)
    """How many of the detector's best boxes take part."""
    components: int = Field(ge=1)
    """How many components take part, of each level."""
    levels: tuple[float, ...] = Field(min_length=1)
    """The logits at which the blended map is cut."""
    whole_levels: tuple[float, ...]
    """The same for the map of the whole view alone, which holds large objects together better."""
    padding: float
    """Components grow by this share of the frame's long side, to match how people label."""
    same_iou: float
    """A box of the detector that overlaps a candidate by this shows the same object."""
    ring_share: float = Field(gt=0)
    """The surroundings of a box reach this share of its size beyond it."""
    logit_limit: float = Field(gt=0)
    """Features that are logits are clipped to plus or minus this."""


class Candidates(NamedTuple):
    unit_xyxy: Floats
    """(N, 4) in shares of the frame."""
    features: dict[str, Floats]
    """Each (N,), in the order in which the fusion's network takes them."""
    detector_rows: NDArray[np.intp]
    """The detector's box for the same object, or `NO_ROW`."""

    @property
    def table(self) -> Floats:
        """(N, features)"""
        return np.stack(list(self.features.values()), axis=1, dtype=np.float32)


def find_candidates(
    found: Findings,
    segmentation: Segmentation,
    road: Floats,
    size_wh: tuple[int, int],
    p: CandidateParameters,
) -> Candidates:
    """The detector's best boxes, then the components. `found` is sorted best first."""
    size = np.array(size_wh * 2, np.float32)
    detected = (found.candidates.boxes_xyxy[: p.detector_boxes] / size).clip(0, 1)
    scores = found.candidates.scores[: len(detected)]
    cuts = [(segmentation.anomaly, level) for level in p.levels]
    cuts += [(segmentation.whole_anomaly, level) for level in p.whole_levels]
    padding = np.array([-1, -1, 1, 1], np.float32) * p.padding * size.max() / size
    components = [(component_boxes(*cut, p.components) + padding).clip(0, 1) for cut in cuts]
    boxes = np.concatenate([detected, *components])
    source = np.repeat(np.arange(len(cuts) + 1), [len(own) for own in (detected, *components)])

    overlaps = iou(boxes, detected)
    same = overlaps > p.same_iou
    # The detector's boxes are sorted, so the first one that matches is the best.
    rows = np.where(same.any(axis=1), np.pad(same, ((0, 0), (0, 1))).argmax(axis=1), NO_ROW)
    rows[: len(detected)] = np.arange(len(detected))
    width, height = ((boxes[:, 2:] - boxes[:, :2]) * size[:2] / size.max()).clip(1e-3).T
    users = found.road_users.boxes_xyxy / size

    def logit(values: Floats) -> Floats:
        odds = values.clip(1e-9) / (1 - values).clip(1e-9)
        return np.asarray(np.log(odds).clip(-p.logit_limit, p.logit_limit))

    def best(table: Floats) -> Floats:
        return np.asarray(table.max(axis=1, initial=0))

    features = {
        **{f"from source {k}": source == k for k in range(len(cuts) + 1)},
        "log size": np.log(width * height) / 2,
        "log aspect": np.log(width / height),
        "detector's score": logit(np.append(scores, 0)[rows]),
        "detector's score by overlap": logit(best(overlaps * scores)),
        "overlap with its box": np.pad(overlaps, ((0, 0), (0, 1)))[np.arange(len(boxes)), rows],
        "part of a detector's box": best((inside(boxes, detected) - overlaps) * scores),
        **{f"overlap at cut {k}": best(iou(boxes, own)) for k, own in enumerate(components)},
        "part of a component": best(inside(boxes, components[0]) - iou(boxes, components[0])),
        **_map_features(boxes, segmentation, road, p),
        "inside a road user": best(inside(boxes, users) * found.road_users.scores),
        "is a road user": best(iou(boxes, users) * found.road_users.scores),
    }
    return Candidates(boxes, features, rows)


def _map_features(
    boxes: Floats, segmentation: Segmentation, road: Floats, p: CandidateParameters
) -> dict[str, Floats]:
    x1, _, x2, y2 = boxes.T
    reach = p.ring_share * (boxes[:, 2:] - boxes[:, :2])
    around = (boxes + np.hstack([-reach, reach])).clip(0, 1)
    inner, outer = np.split(
        mean_inside(segmentation.probability, np.vstack([boxes, around]), _UNIT), 2
    )
    ring = (outer * areas(around) - inner * areas(boxes)) / (areas(around) - areas(boxes)).clip(
        1e-9
    )
    below = np.stack([x1, y2, x2, y2 + reach[:, 1]], axis=1)
    peaks = [peak_inside(own, boxes) for own in (segmentation.anomaly, segmentation.whole_anomaly)]
    return {
        "mean anomaly": inner,
        "anomaly around": ring.clip(0, 1),
        "peak anomaly": peaks[0].clip(-p.logit_limit, p.logit_limit),
        "peak in the whole view": peaks[1].clip(-p.logit_limit, p.logit_limit),
        "road below": mean_inside(road, below, _UNIT),
        "road around": mean_inside(road, around, _UNIT),
    }


def feature_count(p: CandidateParameters) -> int:
    nothing, blank = Detections.empty(), np.zeros((1, 1), np.float32)
    found = Findings(nothing, nothing.scores, nothing.scores, nothing)
    maps = Segmentation(blank, blank, blank, blank)
    return len(find_candidates(found, maps, blank, _UNIT, p).features)
