"""One object of a run: what is known of it, and where it is in any frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bag_tools.report.scenes import Mark, Rectangle, Scene, marks_of
from bag_tools.report.timeline import clock, frame_name
from bag_tools.runs.events import Event
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import NO_TRACK, Fate, shown_name
from ovood_ros.geometry.boxes import iou

NEAR_SHARE = 0.1
"""A box whose score reaches this share of the threshold is a near miss; a fainter one is noise."""
FOLLOW_IOU = 0.3
LOST_SHARE = 0.15
Facts = dict[str, str]
"""Words by their heading."""


@dataclass(frozen=True)
class Sighting:
    """An object in the frame that shows it best."""

    source: str
    index: int
    box_xyxy: Sequence[float]
    track_id: int = NO_TRACK

    @classmethod
    def of(cls, event: Event) -> Sighting:
        return cls(event.source, event.peak_index, event.box_xyxy, event.track_id)

    def row_in(self, record: FrameRecord, threshold: float) -> int | None:
        """Its candidate in a frame: that of its track, or else one in the same place."""
        found, own = record.result.candidates, record.index == self.index
        if record.source != self.source or not len(found) or (record.name and not own):
            return None
        if self.track_id != NO_TRACK and (tracked := found.track_ids == self.track_id).any():
            return int(tracked.argmax())
        overlaps = iou(found.boxes_xyxy, np.array([self.box_xyxy]))[:, 0]
        overlaps *= own | (found.raw_scores >= NEAR_SHARE * threshold)
        return int(overlaps.argmax()) if overlaps.max() >= FOLLOW_IOU else None

    def scene(self, record: FrameRecord, threshold: float) -> Scene:
        found, row = record.result.candidates, self.row_in(record, threshold)
        box, focus = Rectangle.of(self.box_xyxy), []
        if (record.source, record.index) == (self.source, self.index):
            same = row is not None and Rectangle.of(found.boxes_xyxy[row]) == box
            focus = [Mark("focus", box, found.masks[row] if same else None)]
        elif row is not None:
            box = Rectangle.of(found.boxes_xyxy[row])
            focus = [Mark("focus", box, found.masks[row])]
        else:  # It may have moved, so the close-up takes in more.
            box = box.at_least(LOST_SHARE * record.size_wh[0])
        others = marks_of("published", found.boxes_xyxy[found.fates == Fate.PUBLISHED], but=box)
        words = [frame_name(record)]
        if row is not None:
            words += [f"score {score_text(found.scores[row])}", metres(range_m(record, row))]
        if not record.result.trusted:
            words.append(f"not trusted: {', '.join(f.value for f in record.result.faults)}")
        return Scene(record, box, [*others, *focus], ", ".join(filter(None, words)))


def range_m(record: FrameRecord, row: int) -> float:
    """From the vehicle's origin; in a run that lacks it, from the camera. NaN if unknown."""
    for thing in record.result.objects:
        if thing.row == row and not thing.road_user:
            return thing.range_m
    return float(np.linalg.norm(record.result.candidates.positions_m[row]))


def event_facts(event: Event) -> Facts:
    span = dict.fromkeys(clock(time_ns / 1e9) for time_ns in (event.start_ns, event.end_ns))
    facts = {
        "Name": shown_name(event.label, event.named),
        "Peak score": score_text(event.peak_score),
        "Closest": metres(event.closest_m),
        "Source": event.source,
        "Image": event.name,
        "Time": "" if event.name else " to ".join(span),
        "Frames": "" if event.name else f"{event.frames:,}",
        "First seen at": metres(event.first_seen_m),
        "Width": metres(event.width_m, 2),
        "Height": metres(event.height_m, 2),
        "In the path": {True: "yes", False: "no", None: ""}[event.in_path],
        "Least time to contact": f"{event.min_ttc_s:.1f} s" * math.isfinite(event.min_ttc_s),
        "Box": size_text(event.box_xyxy),
    }
    return {heading: words for heading, words in facts.items() if words}


def score_text(score: float) -> str:
    """Rounded down, so that a near miss never reads like the threshold."""
    if 0 < score < 0.01:
        return f"{score:.2g}"
    return f"{math.floor(100 * score + 1e-4) / 100:.2f}"


def size_text(box_xyxy: Sequence[float]) -> str:
    return f"{box_xyxy[2] - box_xyxy[0]:.0f} x {box_xyxy[3] - box_xyxy[1]:.0f} px"


def metres(length_m: float, digits: int = 1) -> str:
    return f"{length_m:.{digits}f} m" if math.isfinite(length_m) else ""
