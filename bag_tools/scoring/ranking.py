"""All boxes of a set of frames in one ranking, and the curves that follow from it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bag_tools.datasets.truth import Flags
from bag_tools.scoring.frame import LOOSE_IOU, Judged
from bag_tools.scoring.matching import UNMATCHED, Pairs, Rows, match
from ovood_ros.detections import Floats
from ovood_ros.geometry.boxes import areas

MAX_BOXES = 100
PERCENTS = range(10, 100, 5)
COCO = range(50, 100, 5)
"""IoU thresholds are named in percent."""
FOUND = float(np.nextafter(LOOSE_IOU, 1))
IOUS = np.array([*(np.array(PERCENTS) / 100), FOUND])
RECALLS = np.linspace(0, 1, 101)
ALL, SMALL, MEDIUM, LARGE = range(4)
BANDS = np.array([(0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10)])
CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Outcome:
    """The result of matching the published boxes to the objects, one to one."""

    found: Flags
    """For each object, whether it was found."""
    missed: Flags
    false_alarms: Flags
    """For each box, whether it is a false alarm."""
    finders: Rows
    """For each object, the box that found it, or `UNMATCHED`."""


@dataclass(frozen=True)
class Tradeoff:
    """What each threshold would give, from the highest down."""

    thresholds: Floats
    recalls: Floats
    false_alarms_per_frame: Floats

    def at_rate(self, per_frame: float) -> int:
        """The row of the lowest threshold that keeps to this rate."""
        return int(np.searchsorted(self.false_alarms_per_frame, per_frame, "right")) - 1

    def at_threshold(self, threshold: float) -> int:
        return int(np.count_nonzero(self.thresholds[1:] >= threshold))


class Ranking:
    """Boxes and objects are numbered through all frames, in the frames' order."""

    def __init__(self, frames: Sequence[Judged]) -> None:
        self.frames = frames
        sizes = np.array([frame.overlaps.shape for frame in frames]).T
        self.first_box, self.first_object = sizes.cumsum(axis=1) - sizes
        self.box_frame, self.object_frame = (np.arange(len(frames)).repeat(n) for n in sizes)
        self.scores = np.concatenate([frame.scores for frame in frames])
        self.published = np.concatenate([frame.published for frame in frames])
        self.rank = np.arange(len(self.scores)) - self.first_box[self.box_frame]
        self.trusted = np.array([frame.status == "ok" for frame in frames])
        self.areas = np.concatenate([frame.truth.areas[frame.objects] for frame in frames])
        self.crowd = np.concatenate([frame.truth.crowd[frame.objects] for frame in frames])
        self.ignored = self.crowd | ~_in_bands(self.areas)
        self.pairs = self._pairs(*sizes)
        best = self.pairs[self.rank[self.pairs.box] < MAX_BOXES]
        boxes, matched = match(best, IOUS, self.ignored, self.crowd)
        order = np.flatnonzero(self.rank < MAX_BOXES)
        self._order = order[np.argsort(-self.scores[order], kind="stable")]
        place = np.empty(len(self.scores), np.intp)
        place[self._order] = np.arange(len(order))
        by_place = np.argsort(place[boxes])
        self._places, self._matched = place[boxes][by_place], matched[..., by_place]
        all_boxes = np.concatenate([frame.boxes_xyxy for frame in frames], dtype=np.float64)
        self._counted = _in_bands(areas(all_boxes)[self._order])
        self._frame_at = self.box_frame[self._order]

    def _pairs(self, boxes: Rows, objects: Rows) -> Pairs:
        overlaps = np.concatenate([frame.overlaps.ravel() for frame in self.frames])
        cells = np.flatnonzero(overlaps >= IOUS[0])
        starts = np.cumsum(boxes * objects) - boxes * objects
        frame = np.searchsorted(starts, cells, "right") - 1
        row, column = np.divmod(cells - starts[frame], objects[frame])
        box, target = self.first_box[frame] + row, self.first_object[frame] + column
        return Pairs(frame, box, target, overlaps[cells])

    def _matches(self, band: int, row: int) -> tuple[Rows, Flags]:
        """The places of the boxes that took an object, and whether that object counts."""
        objects = self._matched[band, row]
        took = objects != UNMATCHED
        return self._places[took], ~self.ignored[band, objects[took]]

    def precisions(
        self, percents: Iterable[int], band: int = ALL, weights: NDArray[Any] | None = None
    ) -> Floats:
        """COCO's (thresholds, B, `RECALLS`), with each frame counted `weights` (B, frames) times.

        NaN where there is no object.
        """
        weights = np.ones((1, len(self.frames)), np.int32) if weights is None else weights
        total = weights[:, self.object_frame[~self.ignored[band]]].sum(axis=1, keepdims=True)
        needed = np.ceil(RECALLS * total - 1e-9).astype(np.int64)
        needed += needed / np.maximum(total, 1) < RECALLS
        end = self._places[-1] + 1 if len(self._places) else 0
        counted = self._counted[band, :end]
        reported = (weights.take(self._frame_at[:end], 1) * counted).cumsum(1, dtype=np.int32)
        apart = np.arange(len(weights))[:, None]
        curves = []
        for percent in percents:
            places, counts = self._matches(band, PERCENTS.index(percent))
            weight = weights.take(self._frame_at[places], 1)
            true = (weight * counts).cumsum(1)
            false = reported.take(places, 1) - (weight * counted[places]).cumsum(1)
            precision = np.zeros((len(weights), len(places) + 1))
            precision[:, :-1] = true / np.maximum(true + false, 1)
            envelope = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            # One search serves all B rows, once each row's counts are lifted above the last one's.
            lift = apart * (total.max() + 2)
            columns = np.searchsorted((true + lift).ravel(), needed + lift) - apart * len(places)
            curves.append(np.where(total > 0, envelope[apart, columns], np.nan))
        return np.array(curves)

    def average_precision(self, percents: Iterable[int] = COCO, band: int = ALL) -> float:
        return float(self.precisions(percents, band).mean())

    def average_recall(self, boxes_per_frame: int) -> float:
        found = [
            np.sum(counts & (self.rank[self._order[places]] < boxes_per_frame))
            for places, counts in (self._matches(ALL, PERCENTS.index(p)) for p in COCO)
        ]
        return ratio(np.mean(found), np.sum(~self.crowd))

    def resampled_ap(self, seed: int = 0, percents: Sequence[int] = COCO) -> Floats:
        """Returns the AP of each bootstrap sample. A seed gives every run the same samples."""
        weights = draws(len(self.frames), seed)
        step = max(1, CELLS_AT_ONCE // max(len(self.scores), 2000))
        chunks = np.split(weights, range(step, len(weights), step))
        return np.concatenate([self.precisions(percents, ALL, w).mean(axis=(0, 2)) for w in chunks])

    @cached_property
    def tradeoff(self) -> Tradeoff:
        """False alarms are counted on trusted frames only. The first row publishes nothing."""
        places, counts = self._matches(ALL, len(PERCENTS))
        true, false = np.zeros(len(self._order), bool), self.trusted[self._frame_at]
        true[places], false[places] = counts, False
        scores = self.scores[self._order]
        cuts = np.flatnonzero(np.diff(scores, append=-np.inf))
        objects = np.sum(~self.crowd) or np.nan
        return Tradeoff(
            np.r_[np.nextafter(scores[:1], np.inf) if len(scores) else 1.0, scores[cuts]],
            np.r_[0, true.cumsum()[cuts]] / objects,
            np.r_[0, false.cumsum()[cuts]] / max(self.trusted.sum(), 1),
        )

    @cached_property
    def outcome(self) -> Outcome:
        pairs = self.pairs[self.published[self.pairs.box]]
        boxes, matched = match(pairs, IOUS[-1:], self.crowd[None], self.crowd)
        took = matched[0, 0] != UNMATCHED
        finders, false_alarms = np.full(len(self.crowd), UNMATCHED), self.published.copy()
        finders[matched[0, 0, took]], false_alarms[boxes[took]] = boxes[took], False
        found = finders != UNMATCHED
        return Outcome(found & ~self.crowd, ~found & ~self.crowd, false_alarms, finders)


def ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else float("nan")


def draws(frames: int, seed: int = 0) -> NDArray[np.int32]:
    """Returns (samples, frames): how often each frame occurs in each bootstrap sample."""
    random = np.random.default_rng(seed)
    count = 1000 if frames <= 1000 else 200
    drawn = random.integers(frames, size=(count, frames)) + frames * np.arange(count)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.int32).reshape(drawn.shape)


def _in_bands(areas: Floats) -> Flags:
    """(bands, N). A bound belongs to both of its bands, as in COCO."""
    return (areas >= BANDS[:, :1]) & (areas <= BANDS[:, 1:])
