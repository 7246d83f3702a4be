"""Text prompts with the model's own scores, on any detector: the paper's method."""

from collections.abc import Sequence

import numpy as np

from ovood_ros.boxes import best_overlaps, nms
from ovood_ros.config import Config
from ovood_ros.detections import Detections, Floats
from ovood_ros.detectors.protocol import Detector
from ovood_ros.prompts.ensemble import PAIR_IOU, best_prompt, weighted_mean
from ovood_ros.prompts.parsing import Prompt, parse_prompts
from ovood_ros.prompts.scorer import Findings
from ovood_ros.views import Sight

ROAD_USER_LEAD = 0.8
"""A box is a road user if it scores at least this share of its hazard score as one."""
ROAD_USER_FACTOR = 0.1


class _Question:
    """Some prompts, encoded, and the way to combine them."""

    def __init__(
        self, detector: Detector, prompts: Sequence[Prompt], combine: str, nms_iou: float
    ) -> None:
        self._detector, self._combine, self._nms_iou = detector, combine, nms_iou
        self._labels = [prompt.value for prompt in prompts]
        self._weights = np.array([abs(prompt.weight) for prompt in prompts], np.float32)
        self._encoded = prompts and detector.encode_prompts(self._labels, combine == "joint")

    def ask(self, sight: Sight) -> Detections | None:
        if not self._labels:
            return Detections.empty()
        parts = []
        answers = self._detector.detect(sight.features, self._encoded)
        for view, answer in zip(sight.views, answers, strict=True):
            if not (np.isfinite(answer.scores).all() and np.isfinite(answer.boxes_xyxy).all()):
                return None
            arguments = view.in_source(answer), self._labels, self._weights
            mean = self._combine == "mean"
            parts.append(
                weighted_mean(*arguments, self._nms_iou) if mean else best_prompt(*arguments)
            )
        found = Detections.concatenate(parts)
        kept = nms(found.boxes_xyxy, found.scores, self._nms_iou)
        return found[kept[found.scores[kept] > 0]]


def _rival_scores(found: Detections, rivals: Detections) -> Floats:
    """For each box, the score of the rival at the same place, or 0."""
    if not len(rivals):
        return np.zeros(len(found), np.float32)
    rows, overlaps = best_overlaps(found.boxes_xyxy, rivals.boxes_xyxy)
    return rivals.scores[rows] * (overlaps >= PAIR_IOU)


class RawScorer:
    def __init__(self, detector: Detector, config: Config) -> None:
        prompts, iou = parse_prompts(config.prompts), config.nms_iou
        users = [Prompt("text", name) for name in sorted(config.road_users)]
        self._questions = [
            _Question(detector, [p for p in prompts if p.weight > 0], config.combine, iou),
            _Question(detector, [p for p in prompts if p.weight < 0], "max", iou),
            _Question(detector, users, "joint", iou),
        ]

    def find(self, sights: Sequence[Sight], threshold: float) -> list[Findings | None]:
        return [self._find(sight, threshold) for sight in sights]

    def _find(self, sight: Sight, threshold: float) -> Findings | None:
        found, background, users = (question.ask(sight) for question in self._questions)
        if found is None or background is None or users is None:
            return None
        users = users[users.scores >= threshold]
        kept = found.scores / (found.scores + _rival_scores(found, background))
        is_user = _rival_scores(found, users) >= ROAD_USER_LEAD * found.scores
        return Findings(found, kept, users, np.where(is_user, ROAD_USER_FACTOR, 1))
