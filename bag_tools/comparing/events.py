"""With no labels: how often each run raises an event, and the events that only one has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bag_tools.comparing.frames import Pair
from bag_tools.comparing.seen import Seen
from bag_tools.comparing.sides import EventBoxes, EventKey, Side
from bag_tools.report.timeline import clock
from bag_tools.runs.events import Event
from bag_tools.scoring.frame import LOOSE_IOU
from ovood_ros.geometry.boxes import iou


class EventTally:
    """An event is shared if, in any of its frames, the other run published a box on it."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self._sides = sides
        self._shared: set[EventKey] = set()
        self._spans: dict[str, list[int]] = {}

    def add(self, pair: Pair, boxes: EventBoxes) -> None:
        if not (first := pair[0]).name:
            self._spans.setdefault(first.source, [first.time_ns, 0, 0])[1] = first.time_ns
            self._spans[first.source][2] += 1
        for key, box in boxes.items():
            others = pair[key[0] == "A"].result.hazards
            if (
                key not in self._shared
                and (iou(np.array([box]), others.boxes_xyxy) > LOOSE_IOU).any()
            ):
                self._shared.add(key)

    def outcome(self, seen: Seen, verdicts: dict[EventKey, str]) -> dict[str, Any]:
        spans = self._spans.values()
        hours = sum((end - start) * n / max(n - 1, 1) for start, end, n in spans) / 3.6e12
        outcome: dict[str, Any] = {"hours": hours}
        for side in self._sides:
            timed = sum(not event.name for event in side.events)
            outcome[side.name] = {
                "events": len(side.events),
                "events_per_hour": timed / hours if hours else None,
                "only": [
                    _described(event, verdicts.get(key, ""), key in seen.tracks)
                    for event in sorted(side.events, key=lambda event: -event.peak_score)
                    if (key := (side.name, event.number)) not in self._shared
                ],
            }
        return outcome


def moment(name: str, time_ns: int) -> str:
    """Where to find a frame: a still's name, or else its time."""
    return name or clock(time_ns / 1e9)


def _described(event: Event, verdict: str, seen: bool) -> dict[str, Any]:
    return {
        "source": event.source,
        "at": moment(event.name, event.start_ns),
        "label": event.label,
        "verdict": verdict,
        "seen": seen,
        "event": event.number,
        "frames": event.frames,
        "peak_score": event.peak_score,
    }
