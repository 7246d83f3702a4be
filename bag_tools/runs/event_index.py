"""Tells which event each published box of a run belongs to."""

from collections.abc import Hashable, Iterable, Sequence

from bag_tools.runs.events import Event
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import NO_TRACK


class EventIndex:
    def __init__(self, events: Iterable[Event]) -> None:
        self._numbers = {
            _key(e.source, e.name, e.track_id, e.peak_index, e.box_xyxy): e.number for e in events
        }

    def number(self, record: FrameRecord, track_id: int, box_xyxy: Sequence[float]) -> int | None:
        return self._numbers.get(_key(record.source, record.name, track_id, record.index, box_xyxy))

    def numbers(self, record: FrameRecord) -> list[int | None]:
        """For each row of the frame's `hazards`; None for a box that is not confirmed."""
        hazards = record.result.hazards
        return [
            self.number(record, track, box)
            for track, box in zip(
                hazards.track_ids.tolist(), hazards.boxes_xyxy.tolist(), strict=True
            )
        ]


def _key(source: str, name: str, track: int, index: int, box: Sequence[float]) -> Hashable:
    return (source, index, *box) if name or track == NO_TRACK else (source, track)
