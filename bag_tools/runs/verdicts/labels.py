"""A run's labels, in the forms that scoring, fitting and exporting take."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bag_tools.runs.events import Event
from bag_tools.runs.folder import Run
from bag_tools.runs.verdicts.journal import Origin
from bag_tools.runs.verdicts.store import Store
from ovood_ros.detections import Floats, Pixels
from ovood_ros.errors import InputError
from ovood_ros.geometry.boxes import iou

SAME_IOU = 0.5
"""From this overlap on, two boxes in a frame show the same object."""


@dataclass(frozen=True)
class Label:
    source: str
    index: int
    """Of the frame; for an event, the frame of its peak score."""
    box_xyxy: tuple[float, ...]
    real: bool
    """True for a hazard, False for a false alarm."""
    origin: Origin
    event: int | None = None
    """Its number in this run. A verdict that was carried over has none if its event is gone."""
    carried_from: str = ""
    """The folder of the run in which it was given, if that is another."""


@dataclass(frozen=True)
class Example:
    """A frame with labels. Nothing is known about the rest of the frame."""

    rgb: Pixels
    hazards_xyxy: Floats
    false_alarms_xyxy: Floats
    source: str
    index: int = 0


def read_verdicts(run: Run) -> list[tuple[Event, bool]]:
    """The events that have a verdict: True for a real hazard."""
    store = Store(run)
    verdicts = {d.event: d.real for d in store.decisions().values() if d.event is not None}
    return [(store.event(n), real) for n, real in sorted(verdicts.items()) if real is not None]


def read_labels(run: Run) -> list[Label]:
    """Every judged event, judged near miss and drawn box, in the order of the run's frames."""
    order = {source.name: number for number, source in enumerate(run.sources)}
    labels = [
        Label(d.source, d.index, d.box_xyxy, d.real, d.origin, d.event, d.carried_from)
        for d in Store(run).decisions().values()
        if d.real is not None and d.source in order
    ]
    return sorted(labels, key=lambda label: (order[label.source], label.index))


def verdict_examples(run: Run) -> Iterator[Example]:
    """Each frame that has labels. Where a drawn box covers a judged one, the drawn one counts."""
    by_frame: dict[tuple[str, int], list[Label]] = defaultdict(list)
    for label in read_labels(run):
        by_frame[label.source, label.index].append(label)
    judged = [record for record in run.records() if (record.source, record.index) in by_frame]
    for record, rgb in run.pictures(judged):
        labels = by_frame.pop((record.source, record.index))
        boxes = np.array([label.box_xyxy for label in labels], np.float32)
        drawn, real = np.array([(label.origin == "drawn", label.real) for label in labels]).T
        kept = drawn | ~(iou(boxes, boxes[drawn]) >= SAME_IOU).any(axis=1)
        hazards, false_alarms = boxes[kept & real], boxes[kept & ~real]
        yield Example(rgb, hazards, false_alarms, record.source, record.index)
    if by_frame:
        source, index = next(iter(by_frame))
        raise InputError(f"frame {index} of {source}, which has a verdict, is gone or has changed")
