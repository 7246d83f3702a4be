"""COCO's greedy matching, for all frames, IoU thresholds and size bands at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bag_tools.datasets.truth import Flags
from ovood_ros.detections import Floats

Rows = NDArray[np.intp]
UNMATCHED = -1


@dataclass(frozen=True)
class Pairs:
    """Boxes and objects that overlap, sorted by box. Boxes are numbered by frame, then by rank."""

    frame: Rows
    box: Rows
    object: Rows
    iou: Floats

    def __getitem__(self, rows: Flags) -> Pairs:
        return Pairs(self.frame[rows], self.box[rows], self.object[rows], self.iou[rows])


def match(
    pairs: Pairs, thresholds: Floats, ignored: Flags, crowd: Flags
) -> tuple[Rows, NDArray[np.int32]]:
    """The R boxes of `pairs`, and the object that each takes: (bands, thresholds, R).

    `ignored` is (bands, objects). A box takes the free object that it overlaps most, and an ignored
    one only if there is no other; a crowd is always free. Frames cannot affect each other, so one
    round settles the next box of every frame.
    """
    boxes, first, slot = np.unique(pairs.box, return_index=True, return_inverse=True)
    frames = pairs.frame[first]
    rounds = (np.arange(len(boxes)) - np.searchsorted(frames, frames))[slot]
    count = len(slot)
    by_merit = np.lexsort((pairs.object, pairs.iou))
    merit = np.argsort(by_merit) + count * ~ignored[:, None, pairs.object]
    taken = np.zeros((len(ignored), len(thresholds), len(crowd)), bool)
    matched = np.full((*taken.shape[:2], len(boxes)), UNMATCHED, np.int32)
    by_round = np.argsort(rounds, kind="stable")
    for now in np.split(by_round, np.flatnonzero(np.diff(rounds[by_round])) + 1) if count else ():
        slots, starts = np.unique(slot[now], return_index=True)
        possible = (pairs.iou[now] >= thresholds[:, None]) & ~taken[..., pairs.object[now]]
        best = np.maximum.reduceat(np.where(possible, merit[..., now], -1), starts, axis=2)
        band, threshold, column = np.nonzero(best >= 0)
        objects = pairs.object[by_merit[best[band, threshold, column] % count]]
        matched[band, threshold, slots[column]] = objects
        taken[band, threshold, objects] = ~crowd[objects]
    return boxes, matched
