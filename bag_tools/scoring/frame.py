"""Pairs one frame's detections with its labels, and computes their overlaps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bag_tools.datasets import Kind, Sample, Truth
from bag_tools.datasets.truth import Flags
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.protocol import Protocol
from ovood_ros.detections import NO_TRACK, Detections, Fate, Floats, shown_name
from ovood_ros.frames import Result
from ovood_ros.geometry.boxes import areas, intersections, iou
from ovood_ros.geometry.vehicle import Mount

LOOSE_IOU = 0.1
"""A box that overlaps an object by more than this has found it, as in the paper."""
STEPS = {
    Fate.PUBLISHED: "detector: one box for several objects",
    Fate.BELOW_THRESHOLD: "threshold",
    Fate.OFF_ROAD: "road filter",
    Fate.ROAD_USER: "road-user rule",
    Fate.BACKGROUND: "background prompt",
    Fate.IGNORED: "ignore polygon",
    Fate.UNCONFIRMED: "tracker",
}
_NO_RESULT = Result()


class Track(NamedTuple):
    """A labelled object that is followed through a recording."""

    source: str
    id: int | str


@dataclass(frozen=True, slots=True)
class Judged:
    """A frame to score: D boxes, best first, and G labelled hazards or regions to ignore."""

    sample: Sample
    truth: Truth
    """The labels after the protocol has been applied, road users included."""
    record: FrameRecord | None
    """The frame's record without its result, or None if the frame is absent."""
    status: str
    """`ok`, `untrusted`, `failed` or `absent`."""
    boxes_xyxy: Floats
    scores: Floats
    published: Flags
    labels: list[str]
    """What to call each of the published boxes."""
    road_users: Detections
    objects: NDArray[np.intp]
    """(G,) rows of `truth`."""
    overlaps: Floats
    """(D, G) IoU; for a region to ignore, the share of the box that lies in it."""
    losses: list[tuple[str, float]]
    """For each of G, in case it is missed: the step that lost it, and its score before that
    step."""
    confirmed: Flags
    """For each of the published boxes, whether its track is confirmed."""
    ranges_m: Floats
    """For each of the published boxes, the run's own distance to it; NaN if unknown."""

    @property
    def tracks(self) -> dict[int, Track]:
        """The labels' tracks, by row of G. A still or an absent frame has none."""
        record, ids = self.record, self.truth.tracks
        if not ids or record is None or record.name:
            return {}
        rows = enumerate(self.objects.tolist())
        return {row: Track(record.source, id) for row, o in rows if (id := ids[o]) is not None}

    @property
    def seen(self) -> str:
        return self.record.seen if self.record else ""


def judge(sample: Sample, truth: Truth, record: FrameRecord | None, protocol: Protocol) -> Judged:
    """Applies the protocol to a frame's boxes and labels, and computes their overlaps."""
    result = record.result if record else _NO_RESULT
    if record:
        sample.check_size(truth, record.size_wh, f"frame {record.image_id} of {record.source}")
    found, users = result.candidates, result.road_users
    boxes = found.boxes_xyxy.astype(np.float64)
    allowed = protocol.in_region(boxes, truth)
    published = found.fates == int(Fate.PUBLISHED)
    rows = np.flatnonzero(allowed & (published | (found.scores > 0)))
    rows = rows[np.argsort(-found.scores[rows], kind="stable")]
    truth = protocol.applied_to(truth)
    objects = np.flatnonzero(truth.kinds == int(Kind.HAZARD))
    targets, crowd = truth.boxes_xyxy[objects], truth.crowd[objects]
    overlaps = iou(boxes, targets)
    if crowd.any():
        overlaps[:, crowd] = (
            intersections(boxes, targets[crowd]) / np.maximum(areas(boxes), 1e-9)[:, None]
        )
    status = record.status if record else "absent"
    if status in ("absent", "failed"):
        losses = [(f"frame {status}", 0.0)] * len(objects)
    else:
        near = overlaps.T > LOOSE_IOU
        losses = [_loss(*pair, allowed, result) for pair in zip(targets, near, strict=True)]
    shown = rows[published[rows]]
    return Judged(
        sample,
        truth,
        replace(record, result=_NO_RESULT) if record else None,
        status,
        found.boxes_xyxy[rows],
        found.scores[rows],
        published[rows],
        [shown_name(found.labels[row], found.names[row]) for row in shown],
        users,
        objects,
        overlaps[rows],
        losses,
        found.track_ids[shown] != NO_TRACK,
        _ranges_m(found.positions_m[shown], record.mount if record else None),
    )


def _ranges_m(positions_m: Floats, mount: Mount | None) -> Floats:
    """On the ground, from the vehicle's origin. An older run has no mount: from its camera."""
    if mount is None:
        return np.hypot(positions_m[:, 0], positions_m[:, 2])
    x, y, _ = (positions_m @ mount.rotation.T + mount.position_m).T
    return np.asarray(np.hypot(x, y))


def _loss(target_xyxy: Any, near: Flags, allowed: Flags, result: Result) -> tuple[str, float]:
    """Returns the step that lost the strongest candidate on the object, and its raw score."""
    found, users = result.candidates, result.road_users
    if near.any():
        row = np.where(near, found.raw_scores, -np.inf).argmax()
        step = STEPS[found.fates[row]] if allowed[row] else "ground-truth region"
        return step, float(found.raw_scores[row])
    if len(users) and (iou(users.boxes_xyxy, target_xyxy[None]) > LOOSE_IOU).any():
        return STEPS[Fate.ROAD_USER], 0.0
    return "detector", 0.0
