"""What a comparison knows of each of its two runs before it reads their frames."""

from dataclasses import dataclass

from bag_tools.runs.event_index import EventIndex
from bag_tools.runs.events import Event, find_events
from bag_tools.runs.folder import Run
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts import Label, read_labels

EventKey = tuple[str, int]
"""A run, `A` or `B`, and the number of one of its events."""
EventBoxes = dict[EventKey, tuple[float, ...]]
"""The events in one frame, with their boxes there."""


@dataclass(frozen=True)
class Side:
    name: str
    events: list[Event]
    index: EventIndex
    labels: list[Label]

    @classmethod
    def of(cls, name: str, run: Run) -> "Side":
        events = find_events(run.records())
        return cls(name, events, EventIndex(events), read_labels(run))

    def boxes_in(self, record: FrameRecord) -> EventBoxes:
        boxes = zip(
            self.index.numbers(record), record.result.hazards.boxes_xyxy.tolist(), strict=True
        )
        return {(self.name, number): tuple(box) for number, box in boxes if number is not None}
