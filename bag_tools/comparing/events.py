"""With no labels: how often each run raises an event, and the events that only one has."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from bag_tools.comparing.frames import paired_frames
from bag_tools.report.timeline import clock
from bag_tools.runs.events import Event, find_events
from bag_tools.runs.folder import Run
from bag_tools.scoring.frame import LOOSE_IOU
from ovood_ros.detections import NO_TRACK
from ovood_ros.geometry.boxes import iou


def compare_events(a: Run, b: Run) -> dict[str, Any]:
    """An event is shared if, in any of its frames, the other run published a box on it."""
    shared: set[Hashable] = set()
    spans: dict[str, list[int]] = {}
    for pair in paired_frames(a, b):
        if not (first := pair[0]).name:
            spans.setdefault(first.source, [first.time_ns, 0, 0])[1] = first.time_ns
            spans[first.source][2] += 1
        hazards = [record.result.hazards for record in pair]
        overlap = iou(hazards[0].boxes_xyxy, hazards[1].boxes_xyxy) > LOOSE_IOU
        for side, (record, found) in enumerate(zip(pair, hazards, strict=True)):
            met = found[np.flatnonzero(overlap.any(axis=1 - side))]
            for track, box in zip(met.track_ids.tolist(), met.boxes_xyxy.tolist(), strict=True):
                shared.add(_key(side, record.source, record.name, track, record.index, box))
    hours = sum((end - start) * n / max(n - 1, 1) for start, end, n in spans.values()) / 3.6e12
    outcome: dict[str, Any] = {"hours": hours}
    for side, run in enumerate((a, b)):
        events = find_events(run.records())
        timed = sum(not event.name for event in events)
        outcome["AB"[side]] = {
            "events": len(events),
            "events_per_hour": timed / hours if hours else None,
            "only": [
                _described(e)
                for e in sorted(events, key=lambda event: -event.peak_score)
                if _key(side, e.source, e.name, e.track_id, e.peak_index, e.box_xyxy) not in shared
            ],
        }
    return outcome


def _key(
    side: int, source: str, name: str, track: int, index: int, box: Sequence[float]
) -> Hashable:
    return (side, source, index, *box) if name or track == NO_TRACK else (side, source, track)


def _described(event: Event) -> dict[str, Any]:
    return {
        "source": event.source,
        "at": event.name or clock(event.start_ns / 1e9),
        "label": event.label,
        "event": event.number,
        "frames": event.frames,
        "peak_score": event.peak_score,
    }
