"""Scores boxes with the detector's own scores for text prompts: the paper's method."""

from collections.abc import Sequence

import numpy as np

from ovood_ros.config import Config
from ovood_ros.detections import Detections, Findings, Floats
from ovood_ros.detectors.protocol import Detector
from ovood_ros.geometry.nms import best_overlaps, nms
from ovood_ros.prompts.ensemble import best_prompt, weighted_mean
from ovood_ros.prompts.parsing import Prompt, parse_prompts
from ovood_ros.road.finder import FrameRoad
from ovood_ros.views import FrameFeatures


class _Ensemble:
    """Some encoded prompts, and the way to combine their scores."""

    def __init__(
        self, detector: Detector, prompts: Sequence[Prompt], combine: str, config: Config
    ) -> None:
        self._detector, self._combine, self._config = detector, combine, config
        self._labels = [prompt.value for prompt in prompts]
        self._weights = np.array([abs(prompt.weight) for prompt in prompts], np.float32)
        self._encoded = prompts and detector.encode_prompts(self._labels, combine == "joint")

    def detect(self, frame: FrameFeatures) -> Detections | None:
        """The boxes of all views after NMS, or None if the model's output is not finite."""
        if not self._labels:
            return Detections.empty()
        parts, nms_iou, raw = [], self._config.nms_iou, self._config.raw_scores
        outputs = self._detector.detect(frame.features, self._encoded)
        for view, output in zip(frame.views, outputs, strict=True):
            if not (np.isfinite(output.scores).all() and np.isfinite(output.boxes_xyxy).all()):
                return None
            placed = view.in_source(output)
            scored = placed.boxes_xyxy, placed.scores, self._labels, self._weights
            if self._combine == "mean":
                parts.append(weighted_mean(*scored, nms_iou, raw.pair_iou, raw.boxes_per_prompt))
            else:
                parts.append(best_prompt(*scored))
        found = Detections.concatenate(parts)
        kept = nms(found.boxes_xyxy, found.scores, nms_iou)
        return found[kept[found.scores[kept] > 0]]


class RawScorer:
    def __init__(self, detector: Detector, config: Config) -> None:
        prompts, self._config = parse_prompts(config.prompts), config.raw_scores
        users = [Prompt("text", name) for name in sorted(config.road_users)]
        self._ensembles = [
            _Ensemble(detector, [p for p in prompts if p.weight > 0], config.combine, config),
            _Ensemble(detector, [p for p in prompts if p.weight < 0], "max", config),
            _Ensemble(detector, users, "joint", config),
        ]

    def __call__(
        self, features: Sequence[FrameFeatures], roads: Sequence[FrameRoad], threshold: float
    ) -> list[Findings | None]:
        """These scores do not depend on the road."""
        return [self._score(frame, threshold) for frame in features]

    def _score(self, frame: FrameFeatures, threshold: float) -> Findings | None:
        found, background, users = (ensemble.detect(frame) for ensemble in self._ensembles)
        if found is None or background is None or users is None:
            return None
        users = users[users.scores >= threshold]
        is_user = self._paired_scores(found, users) >= self._config.road_user_share * found.scores
        as_background = self._paired_scores(found, background)
        return Findings(
            candidates=found,
            background_factors=found.scores / (found.scores + as_background),
            road_user_factors=np.where(is_user, self._config.road_user_factor, 1),
            road_users=users,
        )

    def _paired_scores(self, found: Detections, others: Detections) -> Floats:
        """For each box, the score of the other box at the same place, or 0."""
        if not len(others):
            return np.zeros(len(found), np.float32)
        rows, overlaps = best_overlaps(found.boxes_xyxy, others.boxes_xyxy)
        return others.scores[rows] * (overlaps >= self._config.pair_iou)
