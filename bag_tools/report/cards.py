"""Chooses what the galleries show, and says why each case went wrong."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from bag_tools.datasets import Kind, Sample
from bag_tools.report.timeline import Timeline, clock
from bag_tools.runs.events import Event
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import LOOSE_IOU, Judged
from bag_tools.scoring.matching import Rows
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import Ranking
from ovood_ros.detections import shown_name
from ovood_ros.drawing import HAZARD, TRUTH, Colour
from ovood_ros.geometry.boxes import iou

MAX_CARDS = 24
MAX_EVENT_CARDS = 48
MAX_PER_FRAME = 2


@dataclass
class Card:
    title: str
    lines: list[str]
    record: FrameRecord | None
    sample: Sample | None
    boxes: Sequence[tuple[Any, Colour]]
    """The boxes to draw. The picture is centred on the last one."""
    picture: str = field(default="", init=False)
    """A data URI; empty if the frame cannot be read any more."""


def _worst(rows: Rows, badness: Any, frames: Rows) -> Iterator[int]:
    """Yields the worst rows, but only a few of each frame, so that one cannot fill a gallery."""
    shown: Counter[int] = Counter()
    for row in rows[np.argsort(-badness[rows], kind="stable")]:
        shown[frames[row]] += 1
        if shown[frames[row]] <= MAX_PER_FRAME:
            yield int(row)


def _card(title: str, detail: str, frame: Judged, box: Any, colour: Colour) -> Card:
    others = [(target, TRUTH) for target in frame.truth.hazards_xyxy]
    others += [(found, HAZARD) for found in frame.boxes_xyxy[frame.published]]
    return Card(
        title, [detail, frame.sample.id], frame.record, frame.sample, [*others, (box, colour)]
    )


def _size(box: Any) -> str:
    return f"{box[2] - box[0]:.0f} x {box[3] - box[1]:.0f} px"


def miss_cards(ranking: Ranking) -> list[Card]:
    """Returns cards for the missed objects, the largest first."""
    cards = []
    missed = np.flatnonzero(ranking.outcome.missed)
    for row in islice(_worst(missed, ranking.areas, ranking.object_frame), MAX_CARDS):
        frame = ranking.frames[number := ranking.object_frame[row]]
        own = row - ranking.first_object[number]
        box, (step, score) = frame.truth.boxes_xyxy[frame.objects[own]], frame.losses[own]
        detail = f"{_size(box)}, " + (f"best candidate {score:#.3g}" if score else "no candidate")
        cards.append(_card(f"Lost by: {step}", detail, frame, box, TRUTH))
    return cards


def false_alarm_cards(ranking: Ranking) -> list[Card]:
    """Returns cards for the false alarms, the highest scores first."""
    cards = []
    false = np.flatnonzero(ranking.outcome.false_alarms)
    for row in islice(_worst(false, ranking.scores, ranking.box_frame), MAX_CARDS):
        frame, rank = ranking.frames[ranking.box_frame[row]], ranking.rank[row]
        box, label = frame.boxes_xyxy[rank], frame.labels[frame.published[:rank].sum()]
        detail = ", ".join(filter(None, [f"score {frame.scores[rank]:#.3g}", label, _size(box)]))
        title = f"Let through by: {_responsible_step(frame, rank)}"
        cards.append(_card(title, detail, frame, box, HAZARD))
    return cards


def _responsible_step(frame: Judged, rank: int) -> str:
    """The step that was best placed to stop a false alarm."""
    box, truth = frame.boxes_xyxy[rank : rank + 1], frame.sample.truth()
    users = frame.truth.boxes_xyxy[frame.truth.kinds == Kind.ROAD_USER]
    if (frame.overlaps[rank] > LOOSE_IOU).any():
        return "detector (a second box on an object)"
    if (iou(box, np.vstack([users, frame.road_users.boxes_xyxy])) > 0.5).any():
        return "road-user rule"
    if truth and truth.has_road and not Protocol("road", 0.1).in_region(box, truth)[0]:
        return "road filter (off the labelled road)"
    return "threshold"


def event_cards(
    events: Sequence[Event], verdicts: Mapping[int, bool], timeline: Timeline
) -> list[Card]:
    """Returns cards for the events, the highest peak scores first."""
    cards = []
    for event in heapq.nlargest(MAX_EVENT_CARDS, events, key=lambda event: event.peak_score):
        when = event.name or f"{clock(event.start_ns / 1e9)} to {clock(event.end_ns / 1e9)}"
        verdict = {True: ": real", False: ": false alarm", None: ""}[verdicts.get(event.number)]
        what = shown_name(event.label, event.named)
        lines = [f"peak {event.peak_score:#.3g}, {what}", f"{event.source}, {when}"]
        record = timeline.peak_frame(event)
        cards.append(
            Card(f"Event {event.number}{verdict}", lines, record, None, [(event.box_xyxy, HAZARD)])
        )
    return cards
