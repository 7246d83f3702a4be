"""Copies labels from other runs of the same recordings.

What a person decided in a run is never replaced. What was carried over gives way to a later
decision, wherever that was made.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bag_tools.fingerprint import alike
from bag_tools.runs.events import Event
from bag_tools.runs.folder import Run, SourceInfo
from bag_tools.runs.record import FrameRecord
from bag_tools.runs.verdicts.journal import Decision, Subject
from bag_tools.runs.verdicts.labels import SAME_IOU
from bag_tools.runs.verdicts.store import Store
from ovood_ros.detections import NO_TRACK
from ovood_ros.errors import InputError
from ovood_ros.geometry.boxes import iou

Box = Sequence[float]


@dataclass
class _Sightings:
    """Where the subjects of decisions are in one frame of the earlier run."""

    fingerprint: str
    size_wh: tuple[int, int]
    boxes: dict[str, Box] = field(default_factory=dict)

    def shows(self, record: FrameRecord, same_files: bool) -> bool:
        """Two recordings of one name can look alike, so without the same files it is strict."""
        if self.size_wh != record.size_wh or not (self.fingerprint and record.fingerprint):
            return False
        return self.fingerprint == record.fingerprint or (
            same_files and alike(self.fingerprint, record.fingerprint)
        )


class _Boxes:
    """Finds the boxes that a frame has of these events."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._tracks: dict[tuple[str, int], Event] = {}
        self._singles: dict[tuple[str, int], list[Event]] = defaultdict(list)
        for event in events:
            if event.name or event.track_id == NO_TRACK:
                self._singles[event.source, event.peak_index].append(event)
            else:
                self._tracks[event.source, event.track_id] = event

    def of(self, record: FrameRecord) -> Iterator[tuple[Event, Box]]:
        for event in self._singles.get((record.source, record.index), ()):
            yield event, event.box_xyxy
        hazards = record.result.hazards
        for track, box in zip(hazards.track_ids.tolist(), hazards.boxes_xyxy.tolist(), strict=True):
            if tracked := self._tracks.get((record.source, track)):
                yield tracked, box


def runs_beside(run: Run) -> list[Run]:
    """The finished runs in the same folder that share a recording with it."""
    own, found = run.path.resolve(), []
    for path in sorted(own.parent.glob("*")):
        try:
            if path.resolve() != own and _pairs(other := Run(path), run):
                found.append(other)
        except (InputError, OSError, KeyError, TypeError):  # Anything may lie beside a run.
            continue
    return found


def carry_over(earlier: Run, store: Store) -> int:
    """Returns how many of the store's labels it has set or taken back."""
    if not (pairs := _pairs(earlier, store.run)):
        raise InputError(f"{earlier.path} and {store.run.path} have no recording in common")
    theirs, known = Store(earlier), store.decisions().values()
    own_ns = {decision.time_ns for decision in known if not decision.carried_from}
    home = str(earlier.path.resolve())
    # A decision that was made in this run is not brought back from a copy of it.
    decisions = {
        key: decision.model_copy(update={"carried_from": decision.carried_from or home})
        for key, decision in theirs.decisions().items()
        if not (decision.carried_from and decision.time_ns in own_ns)
    }
    if set(map(_stamp, decisions.values())) <= set(map(_stamp, known)):
        return 0
    matches = list(_matches(_sightings(theirs, decisions), pairs, store, decisions))
    count = 0
    with store.changing() as ours:
        for subject, decision in matches:
            old = ours.get(subject.key)
            if old and (not old.carried_from or old.time_ns >= decision.time_ns):
                continue
            if old or decision.real is not None:
                ours[subject.key] = subject.judged(decision.real, *_stamp(decision))
                count += old is None or old.real != decision.real
    return count


def _stamp(decision: Decision) -> tuple[int, str]:
    return decision.time_ns, decision.carried_from


def _pairs(earlier: Run, run: Run) -> dict[str, tuple[str, bool]]:
    """For each of the run's sources, its name in the earlier run and whether no file changed."""

    def marks(source: SourceInfo) -> list[tuple[str, str | Path]]:
        return [(source.topic, mark) for mark in (source.signature, source.path, source.path.name)]

    known = {mark: source for source in earlier.sources for mark in marks(source) if mark[1]}
    return {
        source.name: (same[0].name, same[0].signature == source.signature)
        for source in run.sources
        if (same := [known[mark] for mark in marks(source) if mark in known])
    }


def _sightings(
    store: Store, decisions: dict[str, Decision]
) -> dict[tuple[str, str | int], _Sightings]:
    """By source and `image_id`, which outlasts a change of a folder of stills."""
    events = {d.event: key for key, d in decisions.items() if d.event is not None}
    boxes, loose = _Boxes(map(store.event, events)), defaultdict(list)
    for key, decision in decisions.items():
        if decision.event is None:
            loose[decision.source, decision.index].append((key, decision.box_xyxy))
    frames = {}
    for record in store.run.records():
        here: dict[str, Box] = {events[event.number]: box for event, box in boxes.of(record)}
        if here := here | dict(loose.get((record.source, record.index), ())):
            sightings = _Sightings(record.fingerprint, record.size_wh, here)
            frames[record.source, record.image_id] = sightings
    return frames


def _matches(
    frames: dict[tuple[str, str | int], _Sightings],
    pairs: dict[str, tuple[str, bool]],
    store: Store,
    decisions: dict[str, Decision],
) -> Iterator[tuple[Subject, Decision]]:
    """Each subject of the store's run that a decision is about.

    An event takes a verdict if it overlaps the judged object in most frames that have both, and no
    other verdict contradicts it. A decision that fits no event stays a box in its frame.
    """
    boxes = _Boxes(store.events)
    votes: Counter[tuple[int, str]] = Counter()
    places: dict[str, Subject] = {}
    for record in store.run.records():
        source, same_files = pairs.get(record.source, ("", False))
        seen = frames.get((source, record.image_id))
        if not seen or not seen.shows(record, same_files):
            continue
        for key, box in seen.boxes.items():
            if key not in places or tuple(box) == decisions[key].box_xyxy:
                place = {"source": record.source, "index": record.index, "box_xyxy": box}
                places[key] = Subject.model_validate({"origin": decisions[key].origin, **place})
        for event, box in boxes.of(record):
            overlaps = iou(np.array([box]), np.array(list(seen.boxes.values())))[0]
            for key, overlap in zip(seen.boxes, overlaps, strict=True):
                votes[event.number, key] += 1 if overlap >= SAME_IOU else -1
    by_event = defaultdict(list)
    for number, key in +votes:
        by_event[number].append(decisions[key])
        if decisions[key].origin != "drawn":
            places.pop(key, None)
    for number, about in by_event.items():
        if len({decision.real for decision in about} - {None}) < 2:
            last = max(about, key=lambda decision: (decision.real is not None, decision.time_ns))
            yield Subject.of(store.event(number)), last
    for key, subject in places.items():
        yield subject, decisions[key]
