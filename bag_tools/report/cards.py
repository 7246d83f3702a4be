"""What the galleries show, and why each case went wrong."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bag_tools.datasets import Kind, Sample
from bag_tools.report.footage import Footage
from bag_tools.report.objects import (
    NEAR_SHARE,
    Facts,
    Sighting,
    event_facts,
    score_text,
    size_text,
)
from bag_tools.report.scenes import Mark, Rectangle, Scene, View, marks_of
from bag_tools.runs.events import Event
from bag_tools.runs.verdicts.journal import Decision, event_key
from bag_tools.scoring.frame import LOOSE_IOU, STEPS, Judged
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import Ranking
from ovood_ros.detections import Fate, Floats
from ovood_ros.geometry.boxes import iou

MAX_PICTURED = 300
MAX_PICTURED_EVENTS = 60
MAX_EVENTS = 1000
NOT_SEEN, NEAR_MISS = "Not seen", "Near miss"


@dataclass
class Card:
    key: str
    title: str
    facts: Facts
    """The first four stand under the small picture."""
    scene: Scene | None = None
    """None for a case that is only listed."""
    sample: Sample | None = None
    neighbours: Sequence[Scene] = ()
    close_up: View | None = None
    whole: View | None = None
    strip: list[View] = field(default_factory=list)
    """These three stay empty if the frames cannot be read any more."""


def _card(key: str, title: str, facts: Facts, frame: Judged, box: Floats, pictured: bool) -> Card:
    focus = Rectangle.of(box)
    facts = {**facts, "Frame": frame.sample.id, "Top left": f"x {focus.x:.0f}, y {focus.y:.0f}"}
    if not pictured:
        return Card(key, title, facts)
    marks = marks_of("truth", frame.truth.hazards_xyxy, but=focus)
    marks += marks_of("published", frame.boxes_xyxy[frame.published], but=focus)
    scene = Scene(frame.record, focus, [*marks, Mark("focus", focus)], frame.sample.id)
    return Card(key, title, facts, scene, frame.sample)


def miss_cards(ranking: Ranking, threshold: float) -> list[Card]:
    """Every missed object, the largest first."""
    cards = []
    missed = np.flatnonzero(ranking.outcome.missed)
    for count, row in enumerate(missed[np.argsort(-ranking.areas[missed], kind="stable")], 1):
        frame = ranking.frames[number := ranking.object_frame[row]]
        own = row - ranking.first_object[number]
        box, (step, score) = frame.truth.boxes_xyxy[frame.objects[own]], frame.losses[own]
        facts = {"Best score": score_text(score) if score else "none", "Box": size_text(box)}
        title = _cause(step, score, threshold)
        cards.append(_card(f"miss-{count}", title, facts, frame, box, count <= MAX_PICTURED))
    return cards


def _cause(step: str, score: float, threshold: float) -> str:
    if step not in ("detector", STEPS[Fate.BELOW_THRESHOLD]):
        return f"Lost by: {step}"
    return NEAR_MISS if score and score >= NEAR_SHARE * threshold else NOT_SEEN


def false_alarm_cards(ranking: Ranking) -> list[Card]:
    """Every false alarm, the highest scores first."""
    cards = []
    false = np.flatnonzero(ranking.outcome.false_alarms)
    for count, row in enumerate(false[np.argsort(-ranking.scores[false], kind="stable")], 1):
        frame, rank = ranking.frames[ranking.box_frame[row]], ranking.rank[row]
        box, name = frame.boxes_xyxy[rank], frame.labels[frame.published[:rank].sum()]
        facts = {"Score": score_text(frame.scores[rank]), "Name": name, "Box": size_text(box)}
        pictured = count <= MAX_PICTURED  # Finding the step decodes the frame's labels again.
        title = f"Let through by: {_responsible_step(frame, rank)}" if pictured else "False alarm"
        cards.append(_card(f"false-{count}", title, facts, frame, box, pictured))
    return cards


def _responsible_step(frame: Judged, rank: int) -> str:
    """The step that was best placed to stop a false alarm."""
    box = frame.boxes_xyxy[rank : rank + 1]
    users = frame.truth.boxes_xyxy[frame.truth.kinds == Kind.ROAD_USER]
    if (frame.overlaps[rank] > LOOSE_IOU).any():
        return "detector (a second box on an object)"
    if (iou(box, np.vstack([users, frame.road_users.boxes_xyxy])) > 0.5).any():
        return "road-user rule"
    truth = frame.sample.truth()
    if truth and truth.has_road and not Protocol("road", 0.1).in_region(box, truth)[0]:
        return "road filter (off the labelled road)"
    return "threshold"


def strongest(events: Sequence[Event]) -> list[Event]:
    return heapq.nlargest(MAX_EVENTS, events, key=lambda event: event.peak_score)


def event_cards(
    events: Sequence[Event], decisions: Mapping[str, Decision], footage: Footage
) -> list[Card]:
    cards, threshold = [], footage.run.config.threshold
    for count, event in enumerate(events, 1):
        card = Card(event_key(event.number), f"Event {event.number}", event_facts(event))
        if (decision := decisions.get(card.key)) and decision.real is not None:
            card.title += ": real" if decision.real else ": false alarm"
            if decision.carried_from:
                card.facts["Verdict from"] = Path(decision.carried_from).name
        if count <= MAX_PICTURED_EVENTS:
            sighting, where = Sighting.of(event), (event.source, event.peak_index)
            card.scene = sighting.scene(footage.record(*where), threshold)
            card.neighbours = [sighting.scene(other, threshold) for other in footage.around(*where)]
        cards.append(card)
    return cards
