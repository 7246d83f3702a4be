"""Sorts the candidates of all frames into hazards, false alarms and those that nobody judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from bag_tools.training.tuning.observations import Observation
from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import inside, iou
from ovood_ros.geometry.masks import mean_inside

SAME_IOU = 0.3
"""A candidate that overlaps a label by this shows its object."""
FIXED_IOU, FIXED_SCORE, FIXED_SHARE, FIXED_FRAMES = 0.5, 0.1, 1 / 3, 3
"""A false alarm is fixed to the vehicle if this share of its camera's frames, and this many,
have a candidate of this score in its place."""


class Role(IntEnum):
    UNKNOWN = 0
    """Published and not judged, or a part of something labelled. It may move either way."""
    HAZARD = 1
    PASTED = 2
    FALSE_ALARM = 3
    FIXED_FALSE_ALARM = 4
    BACKGROUND = 5
    """Unpublished, in a frame where every hazard has a label."""
    QUIET = 6
    """Unpublished and not judged. It may be a hazard that nobody has drawn."""


@dataclass(frozen=True)
class Targets:
    """A row for each candidate."""

    descriptors: Floats
    scores: Floats
    """Before the filters."""
    factors: Floats
    """What the filters leave of the score."""
    roles: NDArray[np.int64]

    def having(self, *roles: Role) -> NDArray[np.bool_]:
        return np.isin(self.roles, roles)


def targets_of(
    plain: Sequence[Observation], pasted: Sequence[Observation], threshold: float
) -> Targets:
    roles = [_roles(frame, plain, threshold) for frame in plain]
    for frame in pasted:
        own = np.full(len(frame.candidates), Role.UNKNOWN)
        own[_best_matches(frame)] = Role.PASTED
        roles.append(own)
    frames = [*plain, *pasted]
    raw = np.concatenate([frame.candidates.raw_scores for frame in frames])
    factors = np.concatenate([frame.candidates.scores for frame in frames]) / raw
    descriptors = np.concatenate([frame.descriptors for frame in frames])
    return Targets(descriptors, raw, factors, np.concatenate(roles))


def _best_matches(frame: Observation) -> NDArray[np.intp]:
    """The candidate that stands for each hazard that has one."""
    boxes, hazards = frame.candidates.boxes_xyxy, frame.truth.hazards_xyxy
    overlaps = iou(boxes, hazards)
    # People draw generously around a small object.
    same = (overlaps >= SAME_IOU) | ((overlaps >= 0.1) & (inside(boxes, hazards) > 0.9))
    merits = same * overlaps * frame.candidates.scores[:, None]
    return merits.argmax(axis=0)[merits.any(axis=0)] if merits.size else np.empty(0, np.intp)


def _roles(frame: Observation, every: Sequence[Observation], threshold: float) -> NDArray[np.int64]:
    boxes, truth, judged = frame.candidates.boxes_xyxy, frame.truth, frame.example.false_alarms_xyxy
    published = frame.candidates.scores >= threshold
    if judged is None:
        roles = np.where(published, Role.FALSE_ALARM, Role.BACKGROUND)
    else:
        roles = np.where(published, Role.UNKNOWN, Role.QUIET)
    touching = (iou(boxes, truth.boxes_xyxy) > 0.1) | (inside(boxes, truth.boxes_xyxy) > 0.5)
    roles[touching.any(axis=1)] = Role.UNKNOWN
    if (void := truth.void) is not None:
        roles[mean_inside(void.astype(np.float32), boxes, frame.size_wh) > 0.5] = Role.UNKNOWN
    if judged is not None and len(boxes):
        overlaps = iou(boxes, judged)
        closest = overlaps == overlaps.max(axis=0)
        wrong = (overlaps >= SAME_IOU) & (closest | published[:, None])
        roles[wrong.any(axis=1)] = Role.FALSE_ALARM
    wrong_rows = np.flatnonzero(roles == Role.FALSE_ALARM)
    camera = [other for other in every if other.example.place == frame.example.place]
    roles[wrong_rows[_is_fixed(boxes[wrong_rows], camera)]] = Role.FIXED_FALSE_ALARM
    roles[_best_matches(frame)] = Role.HAZARD
    return roles


def _is_fixed(boxes_xyxy: Floats, frames: Sequence[Observation]) -> NDArray[np.bool_]:
    counts = np.zeros(len(boxes_xyxy))
    for found in (frame.candidates for frame in frames if len(boxes_xyxy)):
        others = found.boxes_xyxy[found.raw_scores >= FIXED_SCORE]
        counts += (iou(boxes_xyxy, others) >= FIXED_IOU).any(axis=1)
    return counts >= max(FIXED_FRAMES, FIXED_SHARE * len(frames))
