"""Compares a fitted prompt with the one that it started from, and refuses one that finds less."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bag_tools.scoring.quick import rank
from bag_tools.training.tuning.observations import Observation
from ovood_ros.detections import Detections, Floats
from ovood_ros.errors import InputError
from ovood_ros.geometry.boxes import iou

MAX_RECALL_LOSS = 0.05
MIN_FOUND = 10
"""With fewer pasted obstacles found, before or after, the check says nothing."""
FOUND_IOU, SAME_IOU = 0.1, 0.3


@dataclass(frozen=True)
class Figure:
    title: str
    before: int
    after: int
    of: int
    """How many objects, boxes or frames the counts are of."""
    unit: str = ""
    """Empty where the counts are shares of `of`."""


@dataclass(frozen=True)
class Check:
    false_alarms: Figure
    hazards: Figure
    """These two count the user's labels."""
    others: Sequence[Figure]
    pasted: Figure
    left_out: bool
    """False if there were too few frames, so that the check had to use those of the fit."""

    @property
    def figures(self) -> list[Figure]:
        every = self.false_alarms, self.hazards, *self.others, self.pasted
        return [figure for figure in every if figure.of]

    def remarks(self) -> Iterator[str]:
        """What the figures mean, where the fit has done less than was asked."""
        false, real = self.false_alarms, self.hazards
        if false.after:
            yield (
                f"False alarms that remain: {false.after}. They look too much like a hazard that "
                "you labelled or like a pasted obstacle. Check your verdicts, or judge more."
            )
        if false.of > false.before:
            yield (
                f"False alarms that the learned prompt did not publish: {false.of - false.before}. "
                "If they come from a text or image prompt, they stay; change that prompt."
            )
        if real.of > real.after:
            yield (
                f"Hazards that are still missed: {real.of - real.after}. A fit cannot raise what "
                "has no box, or what a filter rules out."
            )
        if not self.left_out:
            yield "There were too few frames to leave any out; only the obstacles are new."

    def require_passed(self) -> None:
        before, after, count = self.pasted.before, self.pasted.after, self.pasted.of
        if max(before, after) < MIN_FOUND:
            raise InputError(
                f"nothing was written: only {max(before, after)} of {count} pasted obstacles are "
                "found in these frames, which is too few to show that the fit does no harm"
            )
        if before - after > MAX_RECALL_LOSS * count:
            raise InputError(
                f"nothing was written: the fit finds {after / count:.0%} of the pasted obstacles, "
                f"against {before / count:.0%} before, and may lose {100 * MAX_RECALL_LOSS:g} "
                "points at most. Look for real objects that were judged 'no' or have no label"
            )


def _published(frame: Observation, threshold: float) -> list[Detections]:
    """Before and after."""
    assert frame.after is not None
    return [own[own.scores >= threshold] for own in (frame.candidates, frame.after)]


def _hits(
    title: str,
    frames: Sequence[Observation],
    boxes: Sequence[Floats],
    least_iou: float,
    threshold: float,
) -> Figure:
    counts = np.zeros(2, int)
    for frame, own in zip(frames, boxes, strict=True):
        overlaps = (iou(own, found.boxes_xyxy) for found in _published(frame, threshold))
        counts += [(table >= least_iou).any(axis=1).sum() for table in overlaps]
    return Figure(title, int(counts[0]), int(counts[1]), sum(map(len, boxes)))


def hazards_found(title: str, frames: Sequence[Observation], threshold: float) -> Figure:
    return _hits(title, frames, [f.truth.hazards_xyxy for f in frames], FOUND_IOU, threshold)


def false_alarms_kept(title: str, frames: Sequence[Observation], threshold: float) -> Figure:
    """Of the boxes that were judged "no"."""
    judged = [frame for frame in frames if frame.example.false_alarms_xyxy is not None]
    boxes = [np.asarray(frame.example.false_alarms_xyxy) for frame in judged]
    return _hits(title, judged, boxes, SAME_IOU, threshold)


def other_boxes(title: str, frames: Sequence[Observation], threshold: float) -> Figure:
    """Published boxes that are on no labelled hazard."""
    truths, counts = [frame.truth for frame in frames], [0, 0]
    for side, found in enumerate(zip(*(_published(f, threshold) for f in frames), strict=True)):
        curve = rank(truths, found).tradeoff
        rate = curve.false_alarms_per_frame[curve.at_threshold(threshold)]
        counts[side] = round(float(rate) * len(frames))
    return Figure(title, counts[0], counts[1], len(frames), "frames")
