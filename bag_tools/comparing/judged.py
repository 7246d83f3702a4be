"""Holds both runs against the verdicts and drawn boxes of either."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bag_tools.comparing.events import moment
from bag_tools.comparing.frames import Pair, Place, place_of
from bag_tools.comparing.seen import Seen
from bag_tools.comparing.sides import EventBoxes, EventKey, Side
from bag_tools.runs.verdicts import Label
from bag_tools.runs.verdicts.labels import SAME_IOU
from bag_tools.scoring.frame import LOOSE_IOU
from ovood_ros.geometry.boxes import iou

Key = tuple[str, int | Label]
"""An `EventKey`, or a run and one of its labels that is on no event."""


@dataclass
class Thing:
    """An object that has a verdict. Several labels, of one run or of both, can be of one thing."""

    source: str
    at: str
    verdicts: set[bool] = field(default_factory=set)
    places: set[Place] = field(default_factory=set)
    events: set[EventKey] = field(default_factory=set)
    """Those of both runs that are on it."""

    @property
    def verdict(self) -> str:
        return "both" if len(self.verdicts) > 1 else "yes" if True in self.verdicts else "no"

    def raised_by(self, side: str) -> bool:
        return any(own == side for own, _ in self.events)

    def was(self, seen: Seen) -> bool:
        return not (seen.near.isdisjoint(self.places) and seen.tracks.isdisjoint(self.events))


class Judging:
    """Takes the frames of both runs in order, and finds the events that are on each judged box."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self._verdicts: dict[Key, bool] = {}
        self._loose: dict[tuple[str, str, int], list[Label]] = defaultdict(list)
        for side in sides:
            for label in side.labels:
                self._verdicts[side.name, label.event or label] = label.real
                if label.event is None:
                    self._loose[side.name, label.source, label.index].append(label)
        self._parts: dict[Key, Thing] = {}
        self._same = DisjointSet(self._verdicts)

    def add(self, pair: Pair, of_events: EventBoxes) -> None:
        boxes: dict[Key, tuple[float, ...]] = dict(of_events.items())
        for side, record in zip("AB", pair, strict=True):
            loose = self._loose.get((side, record.source, record.index), ())
            boxes |= {(side, label): label.box_xyxy for label in loose}
        for key in (key for key in boxes if key in self._verdicts):
            if key not in self._parts:
                at = moment(pair[0].name, pair[0].time_ns)
                self._parts[key] = Thing(pair[0].source, at, {self._verdicts[key]})
            self._parts[key].places.add(place_of(pair))
            (overlaps,) = iou(np.array([boxes[key]]), np.array(list(boxes.values())))
            for other, overlap in zip(boxes, overlaps, strict=True):
                self._relate(key, other, 1 if other == key else overlap)

    def _relate(self, key: Key, other: Key, overlap: float) -> None:
        """A loose overlap is enough, unless the other box was judged the opposite way."""
        if overlap >= SAME_IOU and other in self._verdicts:
            self._same.merge(key, other)
        opposite = self._verdicts.get(other) == (not self._verdicts[key])
        side, number = other
        if isinstance(number, int) and (overlap >= SAME_IOU if opposite else overlap > LOOSE_IOU):
            self._parts[key].events.add((side, number))

    def things(self) -> list[Thing]:
        """In the order of their first frames."""
        merged: dict[Key, Thing] = {}
        for key, part in self._parts.items():
            whole = merged.setdefault(self._same[key], Thing(part.source, part.at))
            whole.verdicts |= part.verdicts
            whole.places |= part.places
            whole.events |= part.events
        return list(merged.values())


def verdicts_by_event(things: Sequence[Thing]) -> dict[EventKey, str]:
    return {event: thing.verdict for thing in things for event in thing.events}


def verdict_outcome(things: Sequence[Thing], sides: Sequence[Side], seen: Seen) -> dict[str, Any]:
    """Counts what each run raises of the judged things: of all, and of those that no fit saw."""
    judged = verdicts_by_event(things)
    clear = [thing for thing in things if thing.verdict != "both"]
    changed = [thing for thing in clear if thing.raised_by("A") != thing.raised_by("B")]
    changed.sort(key=lambda thing: thing.raised_by("B") == (thing.verdict == "yes"))
    return {
        "all": _counts(clear),
        "unseen": _counts([thing for thing in clear if not thing.was(seen)]),
        "contradictory": len(things) - len(clear),
        "unjudged_events": {
            side.name: sum((side.name, event.number) not in judged for event in side.events)
            for side in sides
        },
        "changed": [
            {
                "source": thing.source,
                "at": thing.at,
                "verdict": thing.verdict,
                "raised_by": "A" if thing.raised_by("A") else "B",
                "seen": thing.was(seen),
            }
            for thing in changed
        ],
    }


def _counts(things: Sequence[Thing]) -> dict[str, dict[str, int]]:
    return {
        kind: {"judged": len(own), **{side: sum(t.raised_by(side) for t in own) for side in "AB"}}
        for kind, verdict in (("hazards", "yes"), ("false_alarms", "no"))
        for own in [[thing for thing in things if thing.verdict == verdict]]
    }
