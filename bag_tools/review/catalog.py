"""Everything in a run that can be judged, from one pass over its records."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.report.footage import Footage
from bag_tools.report.objects import Facts, Sighting, event_facts, metres, score_text, size_text
from bag_tools.report.timeline import Timeline, clock
from bag_tools.review.near_misses import NearMiss, NearMisses
from bag_tools.runs.events import Event, find_events
from bag_tools.runs.folder import Run
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts.journal import Decision, Subject
from bag_tools.runs.verdicts.store import Store
from ovood_ros.detections import shown_name

_LOOSE_TITLES = {"event": "Event of another run", "near_miss": "Near miss", "drawn": "Drawn box"}


@dataclass(frozen=True)
class Item:
    subject: Subject
    found: Event | NearMiss | None = None
    """None for a box that only a label stands for."""

    @property
    def title(self) -> str:
        number = self.subject.event
        return f"Event {number}" if number else _LOOSE_TITLES[self.subject.origin]

    @property
    def sighting(self) -> Sighting:
        if isinstance(self.found, Event):
            return Sighting.of(self.found)
        return Sighting(self.subject.source, self.subject.index, self.subject.box_xyxy)

    @property
    def facts(self) -> Facts:
        if isinstance(found := self.found, Event):
            return event_facts(found)
        facts = {"Source": self.subject.source, "Box": size_text(self.subject.box_xyxy)}
        if found:
            facts = {"Peak score": score_text(found.peak_score), "Stopped by": found.step, **facts}
            facts |= {"Prompt": found.label, "Frames": f"{found.frames:,}"}
        return facts


class Catalog:
    def __init__(self, run: Run) -> None:
        self.run, self.store, self.timeline = run, Store(run), Timeline()
        self.footage = Footage(run, self.timeline)
        self.near_misses = NearMisses(run.config.threshold)
        self.store.events = events = find_events(self._records())
        items = [Item(Subject.of(event), event) for event in events]
        items += [Item(miss.subject, miss) for miss in self.near_misses.strongest()]
        self.items = {item.subject.key: item for item in items}
        self.sources = {name: number for number, name in enumerate(self.timeline.series)}

    def _records(self) -> Iterator[FrameRecord]:
        labels: dict[tuple[str, int], dict[str, Subject]] = defaultdict(dict)
        for key, decision in self.store.logged().items():
            if decision.event is None and decision.real is not None:
                labels[decision.source, decision.index][key] = decision
        for record in self.run.records():
            self.timeline.add(record)
            self.near_misses.add(record, labels.get((record.source, record.index), {}))
            yield record

    def frame(self, source: int, position: int) -> FrameRecord | None:
        """By the numbers that the page has."""
        names = list(self.sources)
        if source >= len(names) or position >= len(self.timeline.series[names[source]].at):
            return None
        return self.footage.at(names[source], position)

    def item(self, key: str) -> Item | None:
        if key in self.items:
            return self.items[key]
        decision = self.store.logged().get(key)
        return Item(decision) if decision and decision.source in self.sources else None

    def row(self, item: Item) -> dict[str, Any]:
        """What the page lists, sorts and filters by."""
        subject, found = item.subject, item.found
        series = self.timeline.series[subject.source]
        position = series.position(subject.index)
        when = f"image {subject.index}" if series.still else clock(series.at[position])
        score, name, distance_m = found.peak_score if found else None, "", math.nan
        if isinstance(found, Event):
            name, distance_m = shown_name(found.label, found.named), found.closest_m
            when = found.name or when
        elif found:
            name = found.step
        details = ["" if score is None else score_text(score), name, metres(distance_m), when]
        return {
            "key": subject.key,
            "title": item.title,
            "details": " · ".join(filter(None, details)),
            "kind": "carried" if subject.origin == "event" and not found else subject.origin,
            "source": self.sources[subject.source],
            "position": position,
            "name": name,
            "score": score,
            "distance": distance_m if math.isfinite(distance_m) else None,
            "frames": found.frames if found else 0,
        }


def state_of(decision: Decision) -> dict[str, Any]:
    carried_from = Path(decision.carried_from).name
    return {"real": decision.real, "from": carried_from, "erased": decision.erased}
