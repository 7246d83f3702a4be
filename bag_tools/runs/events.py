"""Events: one for each confirmed track, or where nothing is tracked, for each hazard."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bag_tools.files import as_text, atomic
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import NO_TRACK, STEP
from ovood_ros.tracking.names import agreed

COLUMNS = (
    "event",
    "verdict",
    "source",
    "time",
    "start_s",
    "end_s",
    "frames",
    "kind",
    "name",
    "label",
    "peak_score",
    "peak_frame",
    "track_id",
    "x1",
    "y1",
    "x2",
    "y2",
)


@dataclass(slots=True)
class Event:
    number: int
    """From 1, in the order in which events begin, source by source."""
    source: str
    track_id: int
    start_ns: int
    end_ns: int
    """Record times of the first and the last frame that published it with its id."""
    frames: int = 0
    votes: Counter[str] = field(default_factory=Counter)
    """How many frames gave it each name."""
    peak_score: float = -1.0
    peak_index: int = 0
    """The frame of the peak score. The fields below are that frame's too."""
    name: str = ""
    label: str = ""
    box_xyxy: tuple[float, ...] = ()

    @property
    def named(self) -> str:
        """The name that most of its frames agree on, in the form of `Detections.names`."""
        return agreed(list(self.votes.elements()))


def find_events(records: Iterable[FrameRecord]) -> list[Event]:
    events: list[Event] = []
    for source, frames in itertools.groupby(records, lambda record: record.source):
        tracks: dict[int, Event] = {}
        for record in frames:
            if not len(record.result.candidates):
                continue
            hazards = record.result.hazards
            for row, track in enumerate(hazards.track_ids.tolist()):
                if track == NO_TRACK and record.tracked:
                    continue
                if record.name or track == NO_TRACK or track not in tracks:
                    tracks[track] = Event(len(events) + 1, source, track, record.time_ns, 0)
                    events.append(tracks[track])
                event = tracks[track]
                event.frames, event.end_ns = event.frames + 1, record.time_ns
                event.votes[hazards.names[row]] += 1
                if (score := float(hazards.scores[row])) > event.peak_score:
                    event.peak_score, event.label = score, hazards.labels[row]
                    event.peak_index, event.name = record.index, record.name
                    event.box_xyxy = tuple(hazards.boxes_xyxy[row].tolist())
    return events


def write_events(path: Path, events: Iterable[Event]) -> None:
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        table.writerows(map(_row, events))


def _row(event: Event) -> list[object]:
    minutes, seconds = divmod(event.start_ns // 10**9, 60)
    times = [f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"]
    times += [f"{time_ns / 1e9:.2f}" for time_ns in (event.start_ns, event.end_ns)]
    names = event.named.split(STEP)
    return [
        event.number,
        "",
        as_text(event.source),
        *(["", "", ""] if event.name else times),
        event.frames,
        as_text(names[0]),
        as_text(names[-1]),
        as_text(event.label),
        f"{event.peak_score:.4f}",
        as_text(event.name) or event.peak_index,
        "" if event.track_id == NO_TRACK else event.track_id,
        *map(round, event.box_xyxy),
    ]
