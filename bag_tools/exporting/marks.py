"""A frame's boxes, once the verdicts and the drawn boxes are laid over the detector's."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bag_tools.runs.event_index import EventIndex
from bag_tools.runs.events import Event, find_events
from bag_tools.runs.folder import Run
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts import Label, read_labels
from bag_tools.runs.verdicts.labels import SAME_IOU
from ovood_ros.detections import NO_TRACK, shown_name
from ovood_ros.geometry.boxes import iou
from ovood_ros.objects import VehicleObject


@dataclass(frozen=True)
class Mark:
    box_xyxy: tuple[float, ...]
    real: bool | None
    """None if nobody has judged it."""
    event: int | None = None
    track_id: int = NO_TRACK
    name: str = ""
    score: float | None = None
    """None for a box that the detector did not publish."""

    def shows_the_same(self, other: "Mark") -> bool:
        return bool(iou(np.array([self.box_xyxy]), np.array([other.box_xyxy]))[0, 0] >= SAME_IOU)


class Marks:
    def __init__(self, run: Run) -> None:
        self.labels, self.events = read_labels(run), find_events(run.records())
        self.index = EventIndex(self.events)
        self.verdicts = {label.event: label.real for label in self.labels if label.event}
        """By the event's number."""
        self._by_frame: dict[tuple[str, int], list[Label]] = defaultdict(list)
        for label in self.labels:
            self._by_frame[label.source, label.index].append(label)
        self._real_tracks: dict[str, list[Event]] = defaultdict(list)
        for event in self.events:
            if event.frames > 1 and self.verdicts.get(event.number):
                self._real_tracks[event.source].append(event)

    def of(self, record: FrameRecord) -> list[Mark]:
        hazards = record.result.hazards
        marks = [
            Mark(
                tuple(hazards.boxes_xyxy[row].tolist()),
                self.verdicts.get(event) if event else None,
                event,
                int(hazards.track_ids[row]),
                shown_name(hazards.labels[row], hazards.names[row]),
                float(hazards.scores[row]),
            )
            for row, event in enumerate(self.index.numbers(record))
        ]
        labels = self._labels_in(record)
        return _with_labels(marks, labels) if labels else marks

    def of_object(self, record: FrameRecord, found: VehicleObject) -> bool | None:
        """Its event's verdict, which also holds in a frame where its track has no box."""
        if found.road_user:
            return None
        box = record.result.candidates.boxes_xyxy[found.row].tolist() if found.row >= 0 else ()
        return self.verdicts.get(self.index.number(record, found.track_id, box) or 0)

    def reviewed(self, record: FrameRecord) -> bool:
        """A person has judged or drawn in this frame, and no hazard is known to lack its box."""
        labels = self._labels_in(record)
        if not labels or any(label.origin == "drawn" for label in labels):
            return bool(labels)
        shown = self.index.numbers(record)
        return not any(
            event.start_ns < record.time_ns < event.end_ns and event.number not in shown
            for event in self._real_tracks[record.source]
        )

    def _labels_in(self, record: FrameRecord) -> list[Label]:
        return self._by_frame.get((record.source, record.index), [])


def _with_labels(marks: list[Mark], labels: list[Label]) -> list[Mark]:
    """A drawn box outranks an event's verdict, which outranks any other label on that object."""
    drawn = [Mark(label.box_xyxy, True) for label in labels if label.origin == "drawn"]
    judged = [mark for mark in marks if mark.real is not None]
    others = [Mark(o.box_xyxy, o.real) for o in labels if o.origin != "drawn" and not o.event]
    unjudged = [mark for mark in marks if mark.real is None]
    kept = drawn
    for rank in (judged, others, unjudged):
        kept = kept + [mark for mark in rank if not any(map(mark.shows_the_same, kept))]
    return kept
