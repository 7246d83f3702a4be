"""Joins the segmenter's objects and the detector's boxes, to one calibrated score for each object.

A small fitted network judges every candidate box of either. The best ones survive NMS, and their
edges are a vote of all the candidates that show the same object.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logit

from ovood_ros.detections import UNKNOWN, Detections, Findings, Floats
from ovood_ros.frames import Segmentation
from ovood_ros.geometry.masks import masks_inside
from ovood_ros.parameters import Parameters
from ovood_ros.postprocess.box_voting import VotingParameters, is_nested_duplicate, vote
from ovood_ros.segmenter.candidates import (
    NO_ROW,
    CandidateParameters,
    Candidates,
    feature_count,
    find_candidates,
)

LABEL = "learned:default"
"""The prompt on whose scores the fusion was fitted."""


class FusionParameters(Parameters):
    candidates: CandidateParameters
    tightness_exponent: float
    """The probability of a hazard is multiplied by that of a tight box, to this power."""
    vote_tightness_exponent: float
    """The same power in a box's weight in box voting."""
    voting: VotingParameters
    offset: float
    """Subtracted from the logit, so that a score of 0.5 gives the chosen rate of false alarms."""
    detector_offset: float
    """An object's logit is at least that of the detector's own score, less this. So what the
    detector is sure of stays a hazard, even if it is of a kind that the segmenter does not know."""
    detector_slope: float
    """The factor on that lower bound. Under 1, it leaves the ranking of sure objects alone."""
    detector_min_road: float
    """The bound holds only for a box with this much road below it, and so not on the bonnet."""
    detector_min_peak: float
    """Nor does it hold where the anomaly map's logit stays under this."""
    mask_level: float
    """An object's mask is where the anomaly map's logit is over this."""


@dataclass(frozen=True)
class FusionNetwork:
    """One hidden layer. It is NumPy, since a frame has only about a hundred candidates."""

    hidden_weight: Floats
    hidden_bias: Floats
    output_weight: Floats
    output_bias: Floats

    def __call__(self, features: Floats) -> Floats:
        """(N, 2): the logits that a box is on a hazard, and that it fits it tightly."""
        hidden = features @ self.hidden_weight + self.hidden_bias
        return np.asarray((hidden * expit(hidden)) @ self.output_weight + self.output_bias)


@dataclass(frozen=True)
class Fusion:
    network: FusionNetwork
    p: FusionParameters
    unknown_name: str = UNKNOWN
    """For an object that the detector has no box for."""

    def check(self) -> None:
        """For a fusion that comes from a file."""
        if len(self.network.hidden_weight) != feature_count(self.p.candidates):
            raise ValueError("its fusion was fitted on other features")

    def __call__(
        self,
        found: Findings,
        segmentation: Segmentation,
        road: Floats,
        size_wh: tuple[int, int],
        nms_iou: float,
    ) -> Findings:
        """`found` holds the boxes of `LABEL`, best first."""
        candidates = find_candidates(found, segmentation, road, size_wh, self.p.candidates)
        return self.select(candidates, found, size_wh, nms_iou)

    def with_masks(
        self, found: Findings, segmentation: Segmentation, size_wh: tuple[int, int]
    ) -> Findings:
        unit = (found.candidates.boxes_xyxy / (size_wh * 2)).clip(0, 1)
        masks = masks_inside(segmentation.anomaly, unit, self.p.mask_level)
        return replace(found, candidates=replace(found.candidates, masks=masks))

    def select(
        self, candidates: Candidates, found: Findings, size_wh: tuple[int, int], nms_iou: float
    ) -> Findings:
        """One box for each object, best first. `found` is what the candidates' rows refer to."""
        p, (hazard, tight) = self.p, log_expit(self.network(candidates.table)).T
        boxes = candidates.unit_xyxy * np.array(size_wh * 2, np.float32)
        log_scores = hazard + p.tightness_exponent * tight
        log_weights = hazard + p.vote_tightness_exponent * tight
        voted = vote(boxes, log_scores, log_weights, nms_iou, p.voting)
        kept = ~is_nested_duplicate(voted.boxes_xyxy, p.voting)
        kept[kept] = _first_of_each(candidates.detector_rows[voted.rows[kept]])
        best = voted.rows[kept]
        fused = logit(np.exp(log_scores[best], dtype=np.float64)) - p.offset
        scores = expit(np.maximum(fused, self._lower_bounds(candidates, found)[best]))

        # An object takes all but its box and score from the detector's box. `NO_ROW` is the last.
        rows = candidates.detector_rows[best]
        names = np.append(found.candidates.names, np.array([self.unknown_name], object))[rows]
        embeddings = found.candidates.embeddings
        embeddings = np.vstack([embeddings, np.full((1, embeddings.shape[1]), np.nan)])[rows]
        labels = [LABEL] * len(rows)
        return Findings(
            Detections.of(voted.boxes_xyxy[kept], scores, labels, names, embeddings=embeddings),
            background_factors=np.append(found.background_factors, 1)[rows],
            road_user_factors=np.append(found.road_user_factors, 1)[rows],
            road_users=found.road_users,
        )

    def _lower_bounds(self, candidates: Candidates, found: Findings) -> Floats:
        """The logit that each candidate keeps on the detector's word alone."""
        p, features = self.p, candidates.features
        scores = np.append(found.candidates.scores, 0)[candidates.detector_rows]
        holds = features["road below"] >= p.detector_min_road
        holds &= features["peak anomaly"] >= p.detector_min_peak
        logits = logit((scores * holds).clip(max=1 - 1e-6)) - p.detector_offset
        return np.asarray(np.minimum(logits, p.detector_slope * logits))


def _first_of_each(detector_rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Boxes that match the same box of the detector show one object, so only the best stays."""
    first: NDArray[np.bool_] = detector_rows == NO_ROW
    first[np.unique(detector_rows, return_index=True)[1]] = True
    return first
