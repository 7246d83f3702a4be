"""Events: one for each confirmed track, or where nothing is tracked, for each hazard."""

import csv
import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bag_tools.files import as_text, atomic
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import NO_TRACK, STEP, Fate
from ovood_ros.objects import VehicleObject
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
    "first_seen_m",
    "closest_m",
    "width_m",
    "height_m",
    "in_path",
    "min_ttc_s",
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
    first_seen_m: float = math.nan
    closest_m: float = math.nan
    """On the ground, from the origin of the vehicle's frame. Only frames that show it count."""
    in_path: bool | None = None
    """In any of its frames; None if none of them has a position."""
    min_ttc_s: float = math.nan
    """NaN if it never came nearer."""
    sizes_m: list[tuple[float, float]] = field(default_factory=list)
    """Its width and height in each frame that has them."""

    @property
    def width_m(self) -> float:
        return statistics.median([width for width, _ in self.sizes_m] or [math.nan])

    @property
    def height_m(self) -> float:
        return statistics.median([height for _, height in self.sizes_m] or [math.nan])

    @property
    def named(self) -> str:
        """The name that most of its frames agree on, in the form of `Detections.names`."""
        return agreed(list(self.votes.elements()))

    def measure(self, found: VehicleObject) -> None:
        """Takes in what one of its frames says in metres."""
        if math.isnan(self.first_seen_m):
            self.first_seen_m = found.range_m
        self.closest_m = _least(self.closest_m, found.range_m)
        self.min_ttc_s = _least(self.min_ttc_s, found.time_to_contact_s)
        if found.in_path is not None:
            self.in_path = self.in_path or found.in_path
        if math.isfinite(found.width_m + found.height_m):
            self.sizes_m.append((found.width_m, found.height_m))


def _least(*values: float) -> float:
    return min(filter(math.isfinite, values), default=math.nan)


def find_events(records: Iterable[FrameRecord]) -> list[Event]:
    events: list[Event] = []
    for source, frames in itertools.groupby(records, lambda record: record.source):
        tracks: dict[int, Event] = {}
        for record in frames:
            if not len(record.result.candidates):
                continue
            hazards = record.result.candidates
            objects = {found.row: found for found in record.result.objects if not found.road_user}
            for row in np.flatnonzero(hazards.fates == Fate.PUBLISHED).tolist():
                track = int(hazards.track_ids[row])
                if track == NO_TRACK and record.tracked:
                    continue
                if record.name or track == NO_TRACK or track not in tracks:
                    tracks[track] = Event(len(events) + 1, source, track, record.time_ns, 0)
                    events.append(tracks[track])
                event = tracks[track]
                event.frames, event.end_ns = event.frames + 1, record.time_ns
                event.votes[hazards.names[row]] += 1
                if row in objects:
                    event.measure(objects[row])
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
        *map(_decimal, (event.first_seen_m, event.closest_m, event.width_m, event.height_m)),
        "" if event.in_path is None else str(event.in_path).lower(),
        _decimal(event.min_ttc_s),
    ]


def _decimal(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.2f}"
